"""The decorator that every numba kernel uses."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast math but the promise that no value is NaN or infinite.
_VECTORISABLE = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile on first use and keep the result on disk. Kernels are serial: see `threads.ordered_map`."""
    return numba.njit(cache=True, nogil=True, fastmath=_VECTORISABLE, error_model="numpy")(function)
