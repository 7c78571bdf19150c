"""Take noise out of a recording. `stream.Denoising` is the way in."""

DEFAULT_ATTENUATION = 50.0  # dB: less leaves loud noise audible in pauses, and more gains nothing
FILE_ATTENUATION = 40.0  # dB, with a user's own model, which must give the same sound in every release
BUILT_IN_MODELS = ("auto", "speech", "general")
METHODS = ("spectra", "omp")  # of using a dictionary
SHORTEST_DELAY = 1  # second


def default_attenuation(model: str) -> float:
    return DEFAULT_ATTENUATION if model in BUILT_IN_MODELS else FILE_ATTENUATION
