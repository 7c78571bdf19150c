"""`learn-words` and `transcribe` on arrays."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.api.arrays import as_recording, as_recordings
from sparsekit.errors import SparsekitError
from sparsekit.io.foreign.transcripts import read_lexicon
from sparsekit.io.stored.recognisers import load_recogniser, save_recogniser
from sparsekit.models.deep_coder import Checkpoint
from sparsekit.models.recogniser import Recogniser
from sparsekit.tasks.recognise.hearing import USUAL_RATE
from sparsekit.tasks.recognise.learning import Lesson, Settings, Transcribed
from sparsekit.tasks.recognise.transcription import Transcriber, Transcript
from sparsekit.tasks.recognise.vocabulary import Lexicon

__all__ = ["learn_words", "load_recogniser", "save_recogniser", "transcribe"]


def learn_words(
    clips: Sequence[ArrayLike],
    transcripts: Sequence[str],
    rate: int,
    *,
    lexicon: Lexicon | str | Path | None = None,
    noise: ArrayLike | Sequence[np.ndarray] = (),
    steps: int | None = None,
    prune: float = 0,
    model_rate: int = USUAL_RATE,
    seed: int = 0,
    callback: Callable[[Checkpoint], object] = lambda checkpoint: None,
    threads: int | None = None,
) -> Recogniser:
    """A recogniser, as `sparsekit learn-words` fits it. It needs torch.

    `lexicon` is a file, or each word's pronunciations as lists of phones. `callback` gets the `.step` and
    `.loss` after each step.
    """
    if len(clips) != len(transcripts) or not all(isinstance(text, str) for text in transcripts):
        raise SparsekitError(f"give one string of words for each of the {len(clips)} clips")
    given = [
        Transcribed(f"clip {index}", as_recording(clip, rate), text)
        for index, (clip, text) in enumerate(zip(clips, transcripts, strict=True))
    ]
    known = read_lexicon(Path(lexicon)) if isinstance(lexicon, str | Path) else lexicon
    lesson = Lesson(given, known, as_recordings(noise, rate), Settings(steps, prune, model_rate, seed))
    for checkpoint in lesson.run(threads):
        callback(checkpoint)
    return lesson.recogniser(checkpoint.model)


def transcribe(
    audio: ArrayLike,
    rate: int,
    model: Recogniser | str | Path,
    *,
    align: str | None = None,
    threads: int | None = None,
) -> Transcript:
    """The `.text` of a recording, and its `.words` as (word, start, end). `align` is a known text to time.

    >>> transcribe(audio, 16000, "digits.npz").text
    """
    recogniser = load_recogniser(model) if isinstance(model, str | Path) else model
    if not isinstance(recogniser, Recogniser):
        raise SparsekitError(f"give a recogniser or its file, not a {type(model).__name__}")
    return Transcriber(recogniser).transcribe(as_recording(audio, rate), align, threads)
