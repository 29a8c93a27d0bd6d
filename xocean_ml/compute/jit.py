"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba

# Not "nnan" or "ninf": missing values must survive a kernel. The NumPy error model lets divisions vectorise.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "nsz", "arcp"}}


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return numba.njit(**options)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a serial, cached function that releases the GIL. The block runner supplies the threads."""
    return _cached(function, _OPTIONS)


def summing_kernel(function: Callable[..., Any]) -> Any:
    """Like `kernel`, but free to reorder sums so that they vectorise."""
    return _cached(function, _OPTIONS | {"fastmath": {"contract", "nsz", "arcp", "reassoc"}})


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a helper into each kernel that calls it, so that the caller's loop still vectorises."""
    return numba.njit(inline="always", error_model="numpy")(function)
