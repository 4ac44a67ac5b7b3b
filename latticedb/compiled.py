"""The one way in which a function becomes machine code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads can share work."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A step of a kernel's inner loop. It may not allocate, and so counts no references."""
    compiler = numba.njit(forceinline=True, _nrt=False, error_model="numpy")
    return cast(Function, compiler(function))
