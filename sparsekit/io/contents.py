"""What a file holds, whichever kind it is, as a few named facts."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparsekit.errors import SparsekitError
from sparsekit.io import kinds
from sparsekit.io.audio.form import AudioForm
from sparsekit.io.audio.reader import AudioFile
from sparsekit.io.audio.tags import with_id3
from sparsekit.io.places import seekable
from sparsekit.io.stored import classifiers, codes, deep_coders, dictionaries, recognisers
from sparsekit.io.stored.npz import Archive
from sparsekit.models.classifier import Classifier, Exemplars
from sparsekit.models.code import Code
from sparsekit.models.dictionary import Dictionary
from sparsekit.models.layouts import MdctUnion, ShiftedAtoms
from sparsekit.tasks.classify import mel
from sparsekit.transforms.blocks import energy, stretches
from sparsekit.transforms.offset import without_offset

type Facts = dict[str, Any]


class Model(NamedTuple):
    """A model's dictionary, with the frequency of each column in Hz."""

    atoms: np.ndarray
    frequencies: np.ndarray


class Contents(NamedTuple):
    facts: Facts
    item: AudioFile | Code | Dictionary | Model | None


@contextmanager
def read_contents(
    path: Path, raw: AudioForm | None, track: int | None, atoms_in: str | None, warn: Callable[[str], None]
) -> Iterator[Contents]:
    """`path` may also name a built-in dictionary, or be "speech" for the model that ships."""
    named = kinds.kind_of_name(path)
    if named == kinds.BUILT_IN:
        yield _dictionary(dictionaries.load_dictionary(path, allow_complex=True))
        return
    # A pipe's copy lasts until the caller has drawn it.
    with seekable(deep_coders.SPEECH_MODEL if named else path) as source, source.open("rb") as file:
        kind = kinds.AUDIO if raw else kinds.kind_of_file(file, path)
        try:
            if kind == kinds.AUDIO:
                yield _recording(AudioFile(source, raw=raw, track=track, warn=warn))
            elif kind == kinds.MATRIX:
                yield _dictionary(dictionaries.load_dictionary(source, atoms_in=atoms_in, allow_complex=True))
            else:
                facts, item = _stored(archive := Archive(path, file))
                yield Contents({**facts, "format_version": archive.version}, item)
        except SparsekitError as error:
            raise SparsekitError(str(error).replace(str(source), str(path))) from None


def load_measurable(subject: dictionaries.AnyDictionary, atoms_in: str | None = None) -> Dictionary:
    """All that -d takes, and also complex atoms, a deep coder, `speech`, or a code with a dictionary."""
    if not isinstance(subject, str | Path):
        return dictionaries.as_dictionary(subject)
    path = deep_coders.SPEECH_MODEL if kinds.kind_of_name(subject) == kinds.SPEECH else Path(subject)
    if path.is_file():
        with path.open("rb") as file:
            kind = kinds.kind_of_file(file, path)
            if kind == deep_coders.KIND:
                return Dictionary(deep_coders.read_deep_coder(Archive(path, file)).atoms, method="deep")
            if kind == codes.KIND and "atoms" in (archive := Archive(path, file)):
                return dictionaries.from_archive(archive)
    return dictionaries.load_dictionary(subject, atoms_in=atoms_in, allow_complex=True)


def _stored(archive: Archive) -> Contents:
    if archive.kind == codes.KIND:
        return _code(*codes.read_code(archive))
    if archive.kind == dictionaries.KIND:
        return _dictionary(
            dictionaries.from_archive(archive.require(dictionaries.KIND, dictionaries.VERSION))
        )
    if archive.kind == classifiers.KIND:
        return _classifier(classifiers.read_classifier(archive))
    if archive.kind == recognisers.KIND:
        return _recogniser(archive)
    return _deep_coder(archive) if archive.kind == deep_coders.KIND else _arrays(archive)


def _recording(audio: AudioFile) -> Contents:
    length, peak, total = 0, 0.0, 0.0
    for block, _, _ in stretches(audio.blocks(), max(4096, (1 << 20) // audio.channels), 0):
        length += len(block)
        peak, total = max(peak, float(np.abs(block).max())), total + energy(without_offset(block))
    form = with_id3(audio.form)
    facts = {
        "kind": "recording",
        **_extent(form, length),
        "container": form.container,
        "subtype": form.subtype,
        "bitrate_kbps": form.bitrate,
        "sound_tracks": audio.tracks,
        "peak_dbfs": 20 * np.log10(peak) if peak else None,
        "rms_dbfs": 10 * np.log10(total / (length * form.channels)) if total else None,
        "tags": form.tags,
        "pictures": len(form.pictures),
        "chunks": [chunk.name.decode("latin-1").strip() for chunk in form.chunks],
    }
    return Contents(facts, audio)


def _extent(form: AudioForm, length: int) -> Facts:
    return {"rate": form.rate, "channels": form.channels, "samples": length, "seconds": length / form.rate}


def _code(code: Code, form: AudioForm) -> Contents:
    sizes: Counter[float] = Counter()
    highest = 0.0
    for atoms in code.atoms():
        sizes.update(dict(zip(*np.unique(code.size_classes(atoms.sizes), return_counts=True), strict=True)))
        highest = atoms.frequencies.max(initial=highest)
    layout = code.layout
    basis = "union of MDCTs"
    if not isinstance(layout, MdctUnion):
        kind = "shift-invariant atoms" if isinstance(layout, ShiftedAtoms) else "atoms"
        basis = f"{len(layout.atoms)} {kind} of {layout.size} samples"
    facts = {
        "kind": "code",
        **_extent(form, code.length),
        "subtype": form.subtype,
        "dictionary": basis,
        "coefficients": int(sizes.total()),
        "coefficients_by_size_ms": {f"{1000 * size:.3g}": int(sizes[size]) for size in sorted(sizes)},
        "highest_atom_hz": highest,
        "quantised": bool(code.step),
        "tags": with_id3(form).tags,
    }
    return Contents(facts, code)


def _dictionary(dictionary: Dictionary) -> Contents:
    facts: Facts = {"kind": "dictionary", "method": dictionary.method or None, "rate": dictionary.rate}
    if dictionary.atoms is not None:
        count, dimension = dictionary.atoms.shape
        milliseconds = 1000 * dimension / dictionary.rate if dictionary.rate else None
        facts |= {"atoms": count, "dimension": dimension, "atom_ms": milliseconds}
        facts["shift_invariant"] = dictionary.shift_invariant
    if dictionary.spectra is not None:
        names = "spectra", "spectra_frames", "spectra_bands"
        facts |= zip(names, dictionary.spectra.atoms.shape, strict=True)
    return Contents(facts, dictionary)


def _deep_coder(archive: Archive) -> Contents:
    model = deep_coders.read_deep_coder(archive)
    design = model.design
    facts = {
        "kind": archive.kind,
        "rate": model.rate,
        "atoms": len(model.atoms),
        "patch_atoms": design.grids[design.steps[0].target].atoms,
        "steps": len(design.steps),
        "parameters": sum(array.size for array in model.weights.values()),
    }
    return Contents(facts, Model(model.atoms.astype(float), design.band_centres * model.rate / design.frame))


def _recogniser(archive: Archive) -> Contents:
    model = recognisers.read_recogniser(archive)
    arrays = model.coder.weights.values()
    facts = {
        "kind": archive.kind,
        "rate": model.coder.rate,
        "parameters": sum(array.size for array in arrays),
        "parameters_not_zero": sum(map(np.count_nonzero, arrays)),
        "words": list(model.vocabulary.words),
    }
    return Contents(facts, None)


def _classifier(classifier: Classifier) -> Contents:
    facts = {name: getattr(classifier, name) for name in ("method", "rate", "accuracy")}
    facts = {"kind": classifiers.KIND, **facts, "labels": list(classifier.labels)}
    model = classifier.model
    if isinstance(model, Exemplars):
        facts["spectra"] = len(model.spectra.atoms)
        return Contents(facts, Dictionary(None, classifier.rate, model.spectra))
    facts |= {
        "solver": model.net.stack.solver,
        "atoms": [len(layer.atoms) for layer in model.net.stack.layers],
    }
    # The first view's patches span the whole spectrum. Each is drawn at its strongest moment.
    first = model.net.stack.layers[0]
    patches = (first.atoms @ np.linalg.pinv(first.whitening)).reshape(len(first.atoms), -1, mel.BANDS)
    strongest = patches[np.arange(len(patches)), np.linalg.norm(patches, axis=2).argmax(axis=1)]
    frequencies = np.linspace(0, classifier.rate / 2, len(model.filters))
    return Contents(facts, Model(strongest, np.maximum.accumulate(frequencies @ model.filters)))


def _arrays(archive: Archive) -> Contents:
    """Any other kind, such as activations: the shapes of its arrays."""
    names = [name for name in archive.names if name not in ("kind", "version")]
    sizes = {name: list(archive.member(name).shape) for name in names}
    return Contents({"kind": archive.kind, "shapes": sizes}, None)
