"""Take noise out of a recording. `stream.Denoising` is the way in."""

DEFAULT_ATTENUATION = 50.0  # dB: less leaves loud noise audible in pauses, and more gains nothing
METHODS = ("spectra", "omp")  # of using a dictionary
SHORTEST_DELAY = 1  # second
