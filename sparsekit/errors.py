"""The one error type that users are meant to see, and the way that warnings reach them."""

from collections.abc import Callable

# A task passes each warning to one of these. A command adds it to the input's record, and Python issues it.
type Warn = Callable[[str], None]


class SparsekitError(ValueError):
    """Bad input. The message is one line that gives the cause, the bad value and the remedy."""
