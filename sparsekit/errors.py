"""The one error type that users are meant to see."""


class SparsekitError(ValueError):
    """Bad input. The message is one line that gives the cause, the bad value and the remedy."""
