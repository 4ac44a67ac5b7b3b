"""The one way in which a function becomes machine code."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads can share work."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A step of a kernel's inner loop. It may not allocate, and so counts no references."""
    options: dict[str, Any] = {"forceinline": True, "_nrt": False, "error_model": "numpy"}
    return cast(Function, numba.njit(**options)(function))


def announcing(tell: Callable[[str], object]) -> AbstractContextManager[object]:
    """Within this, say once that a kernel is being compiled: the pause would look like a hang."""

    class Announcer(event.Listener):
        told = False

        def on_start(self, _: object) -> None:
            if not self.told:
                self.told = True
                tell("Compiling for this machine, which is needed only the first time…")

        def on_end(self, _: object) -> None:
            pass

    return cast(
        AbstractContextManager[object], event.install_listener("numba:compile", Announcer())
    )


def instruction(definition: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
    """A function of one argument that exists only in kernels, defined by the code it emits."""
    return cast(Callable[[Any], Any], intrinsic(definition))


@instruction
def flat(typing_context: Any, array: Any) -> Any:
    """In a kernel: a contiguous array under one index, without the test for a negative one.

    The array must outlive the result, as a kernel's arguments do.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return (numba.types.CPointer(array.dtype)(array), emit) if array.layout == "C" else None
