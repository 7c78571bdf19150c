"""Pick the dictionary among the arrays that a file holds."""

from pathlib import Path

from sparsekit.errors import SparsekitError

NUMBERS = "fciub"  # numpy's kinds of them
_USUAL_NAMES = ("atoms", "d", "dictionary")


def choose(path: str | Path, shapes: dict[str, tuple[int, ...]]) -> str:
    """The one matrix among a file's variables, or the one that is named as dictionaries are."""
    flat = [name for name, shape in shapes.items() if len(shape) == 2]
    usual = [name for name in flat if name.lower() in _USUAL_NAMES]
    names = usual or [name for name in flat if min(shapes[name]) > 1] or flat
    if len(names) != 1:
        held = f"several matrices ({', '.join(names)})" if names else "no matrix"
        raise SparsekitError(f"{path}: it holds {held}: save the dictionary alone, or name it D")
    return names[0]
