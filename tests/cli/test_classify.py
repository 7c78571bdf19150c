from pathlib import Path

import numpy as np
import pytest
import soundfile as sf

import sparsekit
from sparsekit import SparsekitError
from sparsekit.io.stored.classifiers import load_classifier
from sparsekit.tasks.classify import net
from sparsekit.tasks.classify.fine_tuning import fine_tuned
from sparsekit.tasks.classify.mel import log_mel, mel_filters, patches_in
from sparsekit.tasks.classify.pooling import Featuriser
from sparsekit.tasks.classify.softmax import assign_folds

RATE, LABELS = 8000, ("fall", "hiss $x_", "rise")
STORED = Path(__file__).parent.parent / "data" / "classifier-v1.npz"


def sound(label, seed, rate=RATE):
    """Half a second. A rise and a fall have the same spectrum, and differ only in time."""
    rng, times = np.random.default_rng(seed), np.arange(rate // 2) / rate
    if label == LABELS[1]:
        return rng.normal(0, 0.1, len(times))
    sweep = np.sin(2 * np.pi * (rng.uniform(300, 600) + rng.uniform(1500, 2500) * times) * times)
    return 0.3 * sweep[:: 1 if label == "rise" else -1] + rng.normal(0, 0.003, len(times))


@pytest.fixture(autouse=True)
def folders(tmp_path):
    for label in LABELS:
        (tmp_path / "sounds" / label / "deeper").mkdir(parents=True)
        for seed in range(5):
            sf.write(
                tmp_path / "sounds" / label / ("deeper" * (seed == 0)) / f"{seed}.wav",
                sound(label, seed),
                RATE,
            )


@pytest.mark.parametrize(
    "options", ["--plot c.png", "--solver lars --layers 2 --unlabelled sounds/rise", "--method exemplar"]
)
def test_new_sounds_get_their_labels_at_any_rate_and_gain(cli, options):
    learned = cli(
        "learn-classes", "sounds", "-o", "m.npz", "--atoms", 48, *options.split(), "--json"
    ).records[0]
    assert (tuple(learned["labels"]), learned["validated"]) == (LABELS, 15) and learned["accuracy"] > 0.9
    assert Path("c.png").exists() == ("plot" in options)
    for index, (rate, gain) in enumerate([(RATE, 1e-20), (RATE, 100), (44100, 1)]):
        sf.write(f"{index}.wav", np.outer(sound(LABELS[index], 99, rate), [gain, -gain]), rate, "FLOAT")
    records = cli("classify", "0.wav", "1.wav", "2.wav", "-m", "m.npz", "--json", "-j", 1).records
    assert tuple(record["label"] for record in records) == LABELS
    assert all(sum(record["probabilities"].values()) == pytest.approx(1) for record in records)


def test_the_same_bytes_on_any_number_of_cores_and_however_folders_are_named(cli):
    cli("learn-classes", "sounds", "-o", "a.npz", "--atoms", 16, "-j", 1)
    cli("learn-classes", *(f"sounds/{label}" for label in LABELS), "-o", "b.npz", "--atoms", 16, "-j", 3)
    assert Path("a.npz").read_bytes() == Path("b.npz").read_bytes()


def test_windows_silence_and_doubt_with_a_file_of_the_first_version(cli):
    sf.write("in.wav", np.r_[sound("rise", 7), np.zeros(RATE // 2), sound(LABELS[1], 8), np.zeros(80)], RATE)
    lines = [
        line.split("\t")[:4]
        for line in cli("classify", "in.wav", "-m", STORED, "--window", 0.5).stdout.splitlines()
    ]
    assert [line[1:] for line in lines] == [
        ["0.000", "0.500", "rise"],
        ["0.500", "1.000", "-"],
        ["1.000", "1.510", LABELS[1]],
    ]
    (record,) = cli("classify", "in.wav", "-m", STORED, "--min-probability", 1, "--json").records
    assert record["label"] is None and 0 < record["probability"] < 1
    model = load_classifier(STORED)
    assert sparsekit.classify(np.zeros(0), RATE, model).label is None
    assert sparsekit.classify([0.5], RATE, model).label in LABELS
    assert [w.end for w in sparsekit.classify(np.ones(25 * RATE), RATE, model, window=12).windows] == [12, 25]


def test_a_noise_dictionary_lets_exemplars_hear_through_the_noise():
    def hiss(seed):
        return 10 * sound(LABELS[1], seed)

    labels = LABELS * 4
    clips = [sound(label, seed) for seed, label in enumerate(labels)]
    noise = sparsekit.learn_dict([hiss(seed) for seed in range(50, 70)], RATE, frame=8, iterations=0)
    plain, ready = (
        sparsekit.learn_classes(clips, labels, RATE, method="exemplar", noise=n) for n in (None, noise)
    )
    noisy = sound("rise", 98) + 0.2 * hiss(99)
    odds = [sparsekit.classify(noisy, RATE, model).probabilities["rise"] for model in (plain, ready)]
    assert odds[0] < odds[1]


def test_fine_tuning_moves_the_codes_towards_the_labels_it_is_given():
    rng = np.random.default_rng(0)
    classes = np.arange(24) % 2
    examples = [
        log_mel(sound(LABELS[2 * kind], i) + rng.normal(0, 0.5, RATE // 2), RATE, mel_filters(RATE))
        for i, kind in enumerate(classes)
    ]
    settings = net.NetSettings(n_atoms=32, fine_tune=0)
    stack, weights, *_ = net.learn_net(
        examples, classes, np.arange(24), cut=patches_in, views=2, settings=settings
    ).net
    weights = weights / np.abs(weights).max()

    def logits(stack):
        return Featuriser(stack, patches_in).features(examples) @ weights

    def margin(stack):
        return np.mean(np.diff(logits(stack))[:, 0] * (2 * classes - 1))

    tuned, reversed_ = (
        fine_tuned(Featuriser(stack, patches_in), examples, targets, np.zeros((24, 2), np.float32), weights)
        for targets in (classes, 1 - classes)
    )
    assert margin(tuned) > margin(reversed_)


def test_folds_keep_sources_together_and_never_empty_a_class():
    classes, sources = np.array([0, 0, 0, 0, 1, 1, 1, 2]), np.array([0, 0, 1, 1, 2, 2, 2, 3])
    assert assign_folds(classes, sources).tolist() == [0, 0, 1, 1, 0, 1, 2, -1]


def test_one_example_of_each_class_is_enough():
    model = sparsekit.learn_classes([sound("rise", 0), sound("fall", 0)], ["up", "down"], RATE, n_atoms=16)
    assert model.accuracy is None and sparsekit.classify(sound("fall", 0), RATE, model).label == "down"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("sounds/rise", 1, "has no label"),
        (".", 1, "from 2 to 256 labels, not 1"),
        ("sounds --method exemplar --layers 2", 2, "takes no layers"),
        ("sounds --noise-dictionary dct:8", 2, "takes no noise"),
        ("sounds --plot c.bmp", 2, ".png"),
    ],
)
def test_refusals_leave_no_file(cli, arguments, status, message):
    assert message in cli("learn-classes", *arguments.split(), "-o", "m.npz", status=status).stderr
    assert not Path("m.npz").exists()


@pytest.mark.parametrize("name", [name for name in np.load(STORED) if name not in ("kind", "version")])
def test_a_damaged_file_is_refused(tmp_path, name):
    arrays = dict(np.load(STORED))
    arrays[name] = arrays[name][1:] if arrays[name].ndim else np.array(-1)
    np.savez(tmp_path / "m.npz", **arrays)
    with pytest.raises(SparsekitError, match=r"m\.npz"):
        load_classifier(tmp_path / "m.npz")


@pytest.mark.parametrize("method", ["net", "exemplar"])
def test_a_strange_sound_gets_no_confident_label(tmp_path, method):
    kinds = ["fall", "rise"] * 6
    model = sparsekit.learn_classes(
        [sound(kind, seed) for seed, kind in enumerate(kinds)], kinds, RATE, n_atoms=48, method=method
    )
    sparsekit.save_classifier(model, tmp_path / "m.npz")
    beeps = np.sin(np.arange(RATE) * 0.9) * (np.arange(RATE) % 900 < 300)
    strange = [sparsekit.classify(each, RATE, tmp_path / "m.npz") for each in (beeps, sound(LABELS[1], 0))]
    assert max(each.probability for each in strange) < 0.3 and np.isclose(
        sum(strange[0].probabilities.values()), 1
    )
    assert sparsekit.classify(sound("rise", 99), RATE, tmp_path / "m.npz").probability > 0.8


def test_a_label_with_one_file_is_not_validated():
    clips = [np.tile(sound("fall", 0), 40), sound("rise", 1), sound("rise", 2)]
    model = sparsekit.learn_classes(clips, ["fall", "rise", "rise"], RATE, n_atoms=16)
    assert model.confusion.sum(axis=1).tolist() == [0, 2]


def fitted_to_noise(monkeypatch, losses, **settings):
    """A net whose calibrations give a sharpness of 1, and then these losses in turn."""
    results = iter([(1.0, 0.0), *((1.0, loss) for loss in losses)])
    if losses:
        monkeypatch.setattr(net, "calibrate", lambda *_: next(results))
    rng = np.random.default_rng(0)
    examples = [log_mel(rng.normal(size=RATE // 2), RATE, mel_filters(RATE)) for _ in range(40)]
    choices = net.NetSettings(n_atoms=16, **settings)
    fitted = net.learn_net(
        examples, np.arange(40) % 2, np.arange(40), cut=patches_in, views=1, settings=choices
    )
    return fitted, examples


def test_fine_tuning_keeps_only_rounds_that_help(monkeypatch):
    assert fitted_to_noise(monkeypatch, [1.0, 0.8, 0.9], fine_tune=5)[0].losses == [1.0, 0.8]


def test_labels_that_cannot_be_learned_get_even_odds_even_for_their_own_examples(monkeypatch):
    ((stack, weights, biases, _), *_), examples = fitted_to_noise(monkeypatch, [])
    logits = Featuriser(stack, patches_in).features(examples) @ weights + biases
    assert np.abs(np.diff(logits)).mean() < 1.5


def test_a_file_of_the_second_version_opens_with_its_centres():
    model = load_classifier(STORED.with_name("classifier-v2.npz"))
    assert model.model.net.centres.directions.shape == (len(model.model.net.weights), len(LABELS))
    assert tuple(sparsekit.classify(sound(label, 77), RATE, model).label for label in LABELS) == LABELS
