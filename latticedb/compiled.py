"""The one way in which a function becomes machine code."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads can share work."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A step of a kernel's inner loop. It may not allocate, and so counts no references."""
    compiler = numba.njit(forceinline=True, _nrt=False, error_model="numpy")
    return cast(Function, compiler(function))


@intrinsic
def _pointer(typing_context: Any, array: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return (numba.types.CPointer(array.dtype)(array), emit) if array.layout == "C" else None


flat: Callable[[NDArray[Any]], NDArray[Any]] = _pointer
"""In a kernel: a contiguous array under one index, without the test for a negative one.

That test costs a third of an inner loop. The array must outlive the result, as arguments do.
"""
