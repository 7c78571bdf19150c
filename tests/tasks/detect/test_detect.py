import numpy as np
import pytest
import soundfile
import soxr

import sparsekit
from sparsekit import Dictionary, SparsekitError
from sparsekit.learn.spectra import learn_spectra
from sparsekit.solvers import masking
from sparsekit.tasks.detect import detector as detect
from sparsekit.tasks.detect.timeline import Event, Timeline

RATE = 16000


def read(path):
    audio = soundfile.read(path, dtype="float32")[0]
    return audio * (0.05 / audio.std())


def placed(audio, spans, seconds):
    track = np.zeros(seconds * RATE, np.float32)
    for start, end in np.rint(np.multiply(spans, RATE)).astype(int):
        track[start:end] = audio[: end - start]
    return track


def spans(events, label):
    return [(start, end) for start, end, text in events if text == label]


def dictionary(audio):
    return Dictionary(None, RATE, learn_spectra([audio], RATE))


def calls(pitch, seconds):
    time = np.arange(seconds * RATE) / RATE
    return np.float32(0.04 * np.sin(2 * np.pi * pitch * time + 30 * np.sin(2 * np.pi * 8 * time)))


@pytest.fixture(scope="module")
def noise(samples):
    return np.resize(read(samples / "noise.flac"), 12 * RATE)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_speech_in_noise_is_found_across_stretches(samples, noise, rate, monkeypatch):
    monkeypatch.setattr(detect, "_SPEECH_STRETCH_FRAMES", 1)
    truth = [(1, 2.5), (5, 6.5), (9.5, 11)]
    speech = placed(read(samples / "mixture-english.flac")[RATE // 2 :], truth, 12)
    audio = soxr.resample(speech + noise / 3, RATE, rate)
    np.testing.assert_allclose(
        spans(sparsekit.detect(np.c_[audio, -audio], rate), "speech"), truth, atol=0.25
    )


def test_a_quiet_call_is_found_and_another_is_not(noise, monkeypatch):
    monkeypatch.setattr(masking, "_STRETCH_SECONDS", 6)
    truth = [(0, 0.5), (5.5, 6.5), (11, 12)]
    audio = placed(calls(3000, 1), truth, 12) + placed(calls(1500, 1), [(3, 4)], 12) + noise
    events = sparsekit.detect(audio, RATE, {"wren": dictionary(calls(3000, 2))})
    np.testing.assert_allclose(spans(events, "wren"), truth, atol=0.1)
    assert events[0].start == 0 and events[-1].end == 12


def test_who_sounds_and_where_they_overlap(noise):
    audio = placed(calls(3000, 3), [(1, 4)], 12) + placed(calls(1500, 3), [(3, 6), (6.5, 8)], 12) + noise / 10
    birds = {"high": dictionary(calls(3000, 1)), "low": dictionary(calls(1500, 1))}
    events = sparsekit.detect(audio, RATE, birds)
    assert [event.label for event in events] == ["high", "overlap", "low", "low"]
    np.testing.assert_allclose([event[:2] for event in events], [(1, 4), (3, 4), (3, 6), (6.5, 8)], atol=0.12)
    joined = sparsekit.detect(audio, RATE, birds, min_gap=0.6, min_duration=4)
    np.testing.assert_allclose([event[:2] for event in joined], [(3, 8)], atol=0.12)


def test_talkers_who_take_turns(samples):
    truth = {"english": [(1, 2.5), (7, 8.5)], "russian": [(4, 5.5), (9.5, 11)]}
    audio = sum(
        placed(read(samples / f"mixture-{name}.flac")[RATE // 2 :], truth[name], 12) for name in truth
    )
    events = sparsekit.detect(
        audio, RATE, {name: dictionary(read(samples / f"{name}.flac")) for name in truth}
    )
    for name, own in truth.items():
        found, wanted = (placed(np.ones(12 * RATE), each, 12) for each in (spans(events, name), own))
        assert 2 * (found @ wanted) / (found.sum() + wanted.sum()) > 0.75


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("audio", [np.zeros(0), np.zeros((RATE, 3)), np.ones(1)])
@pytest.mark.parametrize("rate", [8000, 384000])
def test_nothing_is_found_in_nothing(audio, rate):
    assert sparsekit.detect(audio, rate) == []
    assert sparsekit.detect(audio, rate, {"wren": dictionary(calls(3000, 1))}) == []


@pytest.mark.parametrize("options", [{"threshold": 1}, {"min_gap": -1}, {"min_duration": np.nan}])
def test_wrong_choices_are_refused(options):
    with pytest.raises(SparsekitError):
        sparsekit.detect(np.zeros(10), RATE, **options)


def test_an_overlap_spans_what_sounds_together_and_scores_as_the_second_surest():
    timeline = Timeline(0.1, 0.1, None)
    for event in [
        (0, 3, "a", 0.9, 100, 500),
        (1, 5, "b", 0.6, 300, 900),
        (2, 4, "c", 0.7, 50, 200),
        (5, 6, "a"),
    ]:
        timeline.add(Event(*event))
    timeline.advance(np.inf)
    overlaps = [list(each.as_dict().values()) for each in timeline.events if each.label == "overlap"]
    assert overlaps == [[1, 4, "overlap", 0.7, 50, 900]]
