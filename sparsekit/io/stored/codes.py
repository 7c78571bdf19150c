"""Code files, and files of activations. Both are written and read a piece at a time."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.errors import SparsekitError, Warn
from sparsekit.io.audio.form import AudioForm
from sparsekit.io.audio.writer import pack_form, unpack_form
from sparsekit.io.outputs import Target
from sparsekit.io.stored.npz import Archive, Spool, write_npz
from sparsekit.limits import HIGHEST_RATE, MOST_CHANNELS
from sparsekit.models.code import TURNS, Code, Piece, piece_count, piece_span
from sparsekit.models.layouts import FramedAtoms, Layout, MdctUnion, ShiftedAtoms
from sparsekit.models.packing import pack, unpack
from sparsekit.models.shelf import Shelf

KIND, VERSION = "code", 2
_MOST_BASES, _LONGEST_HOP = 12, 1 << 18
# Far above what `encode` writes, and low enough that a damaged file cannot ask for all the memory.
_MOST_PIECE_SAMPLES, _MOST_SLOTS, _LARGEST_VALUE = 1 << 27, 1 << 32, 1e35


def save_code(
    path: Target, code: Code, form: AudioForm | None = None, warn: Warn = lambda message: None
) -> int:
    """Write a code, with the sample format and tags that its audio is to have. Gives the size in bytes."""
    layout = code.layout
    form = form or AudioForm(code.rate, code.channels, "FLOAT" if code.dtype == "float32" else "DOUBLE")
    table = Spool("<u4", (3,))
    streams = {"packed": Spool("<u4")} if code.step else {"positions": Spool("<u4"), "values": Spool("<f4")}
    for piece in code.pieces:
        parts = [pack(piece, code.step)] if code.step else [piece.positions, piece.values]
        for stream, part in zip(streams.values(), parts, strict=True):
            stream.append(part)
        table.append([len(piece.values), len(parts[0]), piece.turn])
    hops = layout.hops if isinstance(layout, MdctUnion) else ()
    arrays: dict[str, ArrayLike] = {
        "sizes": np.array([code.rate, code.channels, code.length, layout.span, *hops], "<i8"),
        "form": pack_form(form, warn),
        **({"atoms": layout.atoms} if not isinstance(layout, MdctUnion) else {}),
        **({"shift_invariant": 1} if isinstance(layout, ShiftedAtoms) else {}),
        **({"step": np.float64(code.step)} if code.step else {}),
        **({"offsets": np.array(code.offsets)} if code.offsets else {}),
    }
    # Version 2 only adds these, so a code without them opens in any release.
    version = VERSION if arrays.keys() & {"offsets", "shift_invariant"} else 1
    return write_npz(path, KIND, version, {**arrays, "pieces": table, **streams})


def header_bytes(form: AudioForm | None, offsets: int) -> int:
    """The most that a quantised code's file holds beside its pieces, with so many offsets."""
    empty = Code(1, 1, 0, MdctUnion((4,) * _MOST_BASES, 8), [], step=1.0, offsets=(1.0,) * offsets)
    return save_code(os.devnull, empty, form)


def load_code(path: str | Path) -> tuple[Code, AudioForm]:
    with Archive(path) as archive:
        return read_code(archive)


def read_code(archive: Archive) -> tuple[Code, AudioForm]:
    archive.require(KIND, VERSION)
    sizes = archive.member("sizes").expect("iu", (None,))
    _check(archive, 4 <= len(sizes) <= 4 + _MOST_BASES, "sizes")
    rate, channels, length, span, *hops = sizes.read().tolist()
    _check(archive, 1 <= rate <= HIGHEST_RATE and 1 <= channels <= MOST_CHANNELS and length >= 0, "sizes")
    layout = _read_layout(archive, span, tuple(hops))
    _check(
        archive, channels * span <= _MOST_PIECE_SAMPLES and channels * layout.slots <= _MOST_SLOTS, "sizes"
    )
    step = archive.number("step", 1e-45, _LARGEST_VALUE) if "packed" in archive else 0.0
    try:
        form = unpack_form(archive.array("form", "u", (None,)), length)
    except SparsekitError:
        form = None
    _check(
        archive, form is not None and (form.rate, form.channels) == (rate, channels), "sample format and tags"
    )
    assert form
    pieces = Shelf(_read_pieces(archive, layout, channels, length, step))
    offsets = archive.array("offsets", "f", (channels,)).tolist() if "offsets" in archive else []
    _check(archive, all(abs(offset) <= _LARGEST_VALUE for offset in offsets), "offsets")
    return Code(rate, channels, length, layout, pieces, step, form.dtype, tuple(offsets)), form


def _check(archive: Archive, sound: bool | np.bool_, what: str) -> None:
    if not sound:
        raise archive.error(f"its {what} are out of range, so it is damaged: encode the audio again")


def _read_layout(archive: Archive, span: int, hops: tuple[int, ...]) -> Layout:
    if hops:
        falling = list(hops) == sorted(set(hops), reverse=True)
        powers = all(2 <= hop <= _LONGEST_HOP and hop.bit_count() == 1 for hop in hops)
        _check(archive, falling and powers and span > 0 and span % hops[0] == 0, "MDCT sizes")
        return MdctUnion(hops, span)
    atoms = archive.array("atoms", "f", (None, None))
    _check(archive, atoms.size > 0 and np.abs(atoms).max() <= 1.001, "atoms")
    layout = (ShiftedAtoms if "shift_invariant" in archive else FramedAtoms)(atoms.astype(np.float32), span)
    _check(archive, span > 0 and span % (layout.reach or layout.size) == 0, "sizes")
    return layout


def _read_pieces(
    archive: Archive, layout: Layout, channels: int, length: int, step: float
) -> Iterator[Piece]:
    table = archive.member("pieces").expect("u", (piece_count(layout, length), 3))
    names = {"packed": "u"} if step else {"positions": "u", "values": "f"}
    streams = [archive.member(name).expect(kind, (None,)) for name, kind in names.items()]
    for index in range(len(table)):
        count, words, turn = table.take(1)[0].tolist()
        # Each packed atom has a sign, which takes a whole bit.
        fits = count <= 32 * (words + 2) if step else count == words
        _check(archive, fits and turn < (TURNS if channels == 2 else 1), "pieces")
        parts = [stream.take(words) for stream in streams]
        with np.errstate(over="ignore"):
            positions, values = unpack(parts[0].astype(np.uint32), count, step) if step else parts
        positions = positions.astype(np.int64)
        rising = (np.diff(positions, prepend=-1, append=channels * layout.slots) > 0).all()
        owned = piece_span(layout, length, index)
        _check(archive, rising and (layout.owners(positions % layout.slots) < owned).all(), "positions")
        _check(archive, (np.abs(values) <= np.float64(_LARGEST_VALUE)).all(), "values")
        yield Piece(positions, values.astype(np.float32), turn)


def save_activations(path: Target, columns: int, pieces: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
    """Write `times` and `activations`, a row for each frame."""
    times, activations = Spool("<f8"), Spool("<f4", (columns,))
    for centres, rows in pieces:
        times.append(centres)
        activations.append(rows)
    write_npz(path, "activations", 1, {"times": times, "activations": activations}, compress=True)
