"""The one way in which a function becomes machine code.

Loading Numba takes half a second, and compiling takes some seconds more, once. So a kernel runs as
the plain Python that it is, until it has been given enough work to repay that.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, wraps
from threading import RLock
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

PLAIN_STEPS = 200_000
"""Turns of a kernel's inner loop that a process runs in Python: about a tenth of a second."""

_plain = ContextVar("plain", default=False)
_listeners: list[Callable[[str], object]] = []
_translations: dict[Callable[..., Any], Callable[[], Any]] = {}
"""For each kernel, step and instruction: how to make what Numba runs in its place."""
_lock = RLock()


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads can share work."""
    return tiered(lambda *_: sys.maxsize)(function)


def tiered(steps: Callable[..., float]) -> Callable[[Function], Function]:
    """A kernel that starts in Python. `steps` estimates the work of a call from its arguments."""

    def decorate(function: Function) -> Function:
        spent = 0.0

        @wraps(function)
        def call(*arguments: Any) -> Any:
            nonlocal spent
            if _plain.get():  # within another kernel
                return function(*arguments)
            if spent < PLAIN_STEPS:
                spent += steps(*arguments)
            if spent < PLAIN_STEPS:
                return _run_plainly(function, arguments)
            with _lock:
                run = _translations[call]()
            return run(*arguments)

        _translations[call] = cache(lambda: _cached(_jit(function, nogil=True)))
        return cast(Function, call)

    return decorate


def inlined(function: Function) -> Function:
    """A step of a kernel's inner loop. It may not allocate, and so counts no references."""
    _translations[function] = cache(lambda: _jit(function, forceinline=True, _nrt=False))
    return function


def instruction(definition: Callable[[Any, Any], Any]) -> Callable[[Function], Function]:
    """In machine code, the function of one argument is replaced by what `definition` emits."""

    def decorate(function: Function) -> Function:
        _translations[function] = cache(lambda: _intrinsic(definition))
        return function

    return decorate


def _pointer(typing_context: Any, array: Any) -> Any:
    import numba

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return (numba.types.CPointer(array.dtype)(array), emit) if array.layout == "C" else None


@instruction(_pointer)
def flat(array: Any) -> Any:
    """A contiguous array under one index. Machine code spares the test for a negative one.

    The array must outlive the result, as a kernel's arguments do.
    """
    return array.ravel()


@contextmanager
def announcing(tell: Callable[[str], object]) -> Iterator[None]:
    """Within this, say once that a kernel is being compiled: the pause would look like a hang."""
    _listeners.append(tell)
    try:
        yield
    finally:
        with suppress(ValueError):
            _listeners.remove(tell)


def _run_plainly(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    before = _plain.set(True)
    try:
        with np.errstate(all="ignore"):  # words wrap round, as they do in machine code
            return function(*arguments)
    finally:
        _plain.reset(before)


def _jit(function: Callable[..., Any], **options: Any) -> Any:
    """A copy for Numba, in whose scope the functions that it calls are translated too."""
    import numba

    _listen()
    scope = dict(function.__globals__)
    for name in function.__code__.co_names:
        if isinstance(called := scope.get(name), FunctionType) and called in _translations:
            scope[name] = _translations[called]()
    copy = FunctionType(function.__code__, scope, argdefs=function.__defaults__)
    return numba.njit(error_model="numpy", **options)(copy)


def _cached(compiled: Any) -> Any:
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return compiled


def _intrinsic(definition: Callable[[Any, Any], Any]) -> Any:
    from numba.extending import intrinsic

    return intrinsic(definition)


@cache
def _listen() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, _: object) -> None:
            while _listeners:
                _listeners.pop()("Compiling for this machine, which is needed only the first time…")

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announcer())
