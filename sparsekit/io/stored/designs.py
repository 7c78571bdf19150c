"""A deep coder's design as the JSON text that its file holds."""

import json
from collections.abc import Callable

from sparsekit.deep.cues import LEVEL_CUES, PHASE_CUES
from sparsekit.io.stored.npz import Archive
from sparsekit.models.deep_coder import CUES, GAINS, PRESENCE, Design, Grid, Link, Step

# Far above any fitted design, and low enough that a damaged file cannot ask for all the memory.
_LARGEST_SIZE, _MOST_STEPS, _MOST_REACH, _LONGEST_STRIDE = 8192, 200, 2000, 64


def design_text(design: Design) -> str:
    grids = {name: grid._asdict() for name, grid in design.grids.items()}
    steps = [{**step._asdict(), "links": [link._asdict() for link in step.links]} for step in design.steps]
    return json.dumps({**vars(design), "grids": grids, "steps": steps}, separators=(",", ":"))


def read_design(archive: Archive, has_sound_ends: Callable[[Design], bool]) -> Design:
    text = archive.text("design")
    try:
        fields = json.loads(text)
        fields["band_widths"] = tuple(fields["band_widths"])
        fields["grids"] = {name: Grid(**grid) for name, grid in fields["grids"].items()}
        fields["steps"] = tuple(
            Step(**{**step, "links": tuple(Link(**link) for link in step["links"])})
            for step in fields["steps"]
        )
        design = Design(**fields)
        if _has_sound_sizes(design) and has_sound_ends(design) and _has_sound_steps(design):
            return design
    except AttributeError, IndexError, KeyError, RecursionError, TypeError, ValueError:
        pass
    raise archive.error("its design is damaged: fit or copy the model again")


def _has_sound_sizes(design: Design) -> bool:
    links = [link for step in design.steps for link in step.links]
    sizes = [design.frame, design.bands, design.mirrored + 1, *design.band_widths]
    sizes += [size for grid in design.grids.values() for size in (*grid, grid.places * grid.atoms)]
    sizes += [size for link in links for size in (link.times, link.spacing, link.places, link.averaged + 1)]
    return (
        all(type(size) is int and 1 <= size <= _LARGEST_SIZE for size in sizes)
        and all(link.times % 2 and link.places % 2 for link in links)
        and design.frame % 2 == 0
        and design.stride <= _LONGEST_STRIDE
        and design.mirrored % max(4, design.stride) == 0
    )


def is_for_denoising(design: Design) -> bool:
    cues, gains, presence = (design.grids[name] for name in (CUES, GAINS, PRESENCE))
    return (
        cues.stride == gains.stride == 1
        and _LONGEST_STRIDE % design.stride == 0
        and {GAINS, PRESENCE} <= {step.target for step in design.steps if step.linear}
        and cues.places * cues.atoms == design.bands * (LEVEL_CUES + PHASE_CUES * design.phase_cues)
        and gains.places * gains.atoms in (design.bands, 3 * design.bands)
        and (presence.places, presence.atoms) == (1, 2)
    )


def _has_sound_steps(design: Design) -> bool:
    """Each step hears only codes that have been made, on grids that nest with its own."""
    made = {CUES}
    for step in design.steps:
        target, sources = design.grids[step.target], [design.grids[link.source] for link in step.links]
        nested = all(
            max(target.places, each.places) % min(target.places, each.places) == 0 for each in sources
        )
        nested &= all(
            max(target.stride, each.stride) % min(target.stride, each.stride) == 0 for each in sources
        )
        fills_rows = step.target in made or any(each.stride <= target.stride for each in sources)
        if not (sources and nested and fills_rows and made >= {link.source for link in step.links}):
            return False
        made.add(step.target)
    has_code = not all(step.linear for step in design.steps)
    return has_code and len(design.steps) <= _MOST_STEPS and design.reach <= _MOST_REACH
