"""The one check that nothing of a recording is lost in silence, whatever its format.

Audio can go missing in four ways. A decoder rejects some of it, the timestamps jump over some of it, it ends
before the length that the file states, or a second file follows the first and is never reached.
"""

from sparsekit.errors import Warn

# Timestamps are rounded, and codecs pad, by less than this many seconds.
SLACK = 0.06
_END_SLACK = 0.15
_SAME_PLACE = 0.5  # seconds, within which signs of damage are one
_MOST_NAMED = 5


class Losses:
    """Hears of trouble while a track is decoded, and then tells of it. Times are in seconds."""

    def __init__(self) -> None:
        self._places: list[float] = []
        self._latest, self._filled = -_SAME_PLACE, 0.0

    def damage(self, time: float, filled: float = 0) -> None:
        """`filled` is how much silence stands in for it."""
        if time >= self._latest + _SAME_PLACE:
            self._places.append(time)
        self._latest, self._filled = time + filled, self._filled + filled

    def tell(self, length: float, stated: float | None, has_sequel: bool, warn: Warn) -> None:
        places = self._places
        if has_sequel:
            warn(f"a second recording follows at {length:.2f} s, unread: join files with ffmpeg, not cat")
        is_short = stated is not None and length < stated - _END_SLACK
        breaks_off = bool(places) and places[-1] > length - SLACK
        if inner := places[:-1] if breaks_off else places:
            named = ", ".join(f"{time:.2f}" for time in inner[:_MOST_NAMED])
            more = f" and {len(inner) - _MOST_NAMED} more places" if len(inner) > _MOST_NAMED else ""
            effect = (
                f"{self._filled:.2f} s are missing, and now silent"
                if self._filled
                else "sound may be missing"
            )
            warn(f"it is damaged or joined at {named} s{more}, where {effect}")
        if is_short:
            warn(f"it is cut short: read the {length:.2f} s that are left of {stated:.2f} s")
        elif breaks_off and not has_sequel:
            warn(f"it is cut short or damaged at its end: read {length:.2f} s")
