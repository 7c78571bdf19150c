"""Take noise out of a recording. `stream.Denoising` is the way in."""

DEFAULT_ATTENUATION = 40.0  # dB
METHODS = ("spectra", "omp")  # of using a dictionary
SHORTEST_DELAY = 1  # second
