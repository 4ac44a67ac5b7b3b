"""Tiered just-in-time compilation with Numba: the one way in which a function becomes machine code.

Loading Numba takes a seventh of a second in each process, and compiling a kernel takes up to four
seconds, once. So a kernel first runs as plain Python, until it has done enough work to repay those
costs. Its time in Python is kept on disk, so that a job which is run again and again is compiled in
the end, however small each run is.

There are four decorators:

- `tiered` marks a kernel that starts in Python.
- `kernel` marks one that is compiled as soon as Python calls it.
- `inlined` marks a helper that is compiled into the kernels that call it.
- `instruction` marks a Python function that has a hand-written LLVM equivalent.

Both tiers must agree to the last bit. NumPy rounds `x ** 2` and `np.exp(x)` differently from
machine code, so a tiered kernel uses `squared(x)` and `math.exp(x)`.
"""

import atexit
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, cached_property, wraps
from hashlib import blake2b
from inspect import signature, unwrap
from pathlib import Path
from threading import RLock
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

LOADING_SECONDS = 0.15
"""A process loads Numba only after its kernels, all together, have run this long in Python."""
REPAID_SHARE = 0.5
"""A kernel is compiled once it has cost this share of compiling. More work usually follows."""
_STEP_SECONDS = 0.5e-6  # one turn of a kernel's inner loop, in Python

# The time that all kernels have run in Python. It has no lock, because a lost update only delays
# the loading of Numba a little.
_process_seconds = 0.0
# This is true while a kernel runs in Python, so that the kernels it calls do so too.
_in_python_tier = ContextVar("plain", default=False)
_listeners: list[Callable[[str], object]] = []
_translations: dict[Callable[..., Any], Callable[[], Any]] = {}
"""For each decorated function, a factory for the version that Numba runs in its place."""
_lock = RLock()


def _register(function: Callable[..., Any], translate: Callable[[], Any]) -> None:
    _translations[function] = cache(translate)
    # Read the source now, on import: by the time of compiling, an upgrade may have replaced it.
    _source_digest(unwrap(function).__code__.co_filename)


@cache
def _source_digest(filename: str) -> bytes:
    return blake2b(Path(filename).read_bytes()).digest()


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads can share work.

    This is for work that is always too much for Python. Other kernels are `tiered`.
    """
    return tiered(steps=lambda: sys.maxsize)(function)


def tiered(
    *, steps: Callable[..., float], compile_seconds: float = 0.6
) -> Callable[[Function], Function]:
    """A kernel that starts in Python. Compiling it takes about `compile_seconds` of CPU time.

    `steps` says roughly how many turns of its inner loop a call will take, so that a large call is
    never begun in Python. Its parameters name those arguments of the kernel that it needs.
    """

    def decorate(function: Function) -> Function:
        parameters = list(signature(function).parameters)
        needed = [parameters.index(name) for name in signature(steps).parameters]
        budget = _CompileBudget(function, compile_seconds)

        @wraps(function)
        def call(*arguments: Any) -> Any:
            if _in_python_tier.get():  # within another kernel
                return function(*arguments)
            if not budget.is_repaid:
                budget.expect(_STEP_SECONDS * float(steps(*(arguments[at] for at in needed))))
            if budget.is_repaid:
                with _lock:
                    machine_code = _translations[call]()
                return machine_code(*arguments)
            start = time.thread_time()
            try:
                return _in_python(function, arguments)
            finally:
                budget.charge(time.thread_time() - start)

        _register(call, lambda: _dispatcher(function))
        return cast(Function, call)

    return decorate


class _CompileBudget:
    """The time that one kernel has cost in Python, which decides when it becomes machine code."""

    def __init__(self, function: Callable[..., Any], compile_seconds: float) -> None:
        self._function = function
        self._compile_seconds = compile_seconds
        self._seconds = 0.0

    @property
    def is_repaid(self) -> bool:
        return self._is_repaid_with(0.0)

    def expect(self, seconds: float) -> None:
        """Switch to machine code now, if a call of this length in Python would repay compiling."""
        if self._is_repaid_with(seconds):
            self.charge(self._compile_seconds)
            self._save()  # at once, for worker processes and for a server that never exits

    def charge(self, seconds: float) -> None:
        global _process_seconds
        _process_seconds += seconds
        self._seconds += seconds

    def _is_repaid_with(self, seconds: float) -> bool:
        if _process_seconds + seconds < LOADING_SECONDS:
            return False
        total = self._earlier_seconds + self._seconds + seconds
        return total >= REPAID_SHARE * self._compile_seconds

    @cached_property
    def _file(self) -> Path:
        name = f"{self._function.__name__}_{_fingerprint(self._function)}.seconds"
        return _timings_folder() / name

    @cached_property
    def _earlier_seconds(self) -> float:
        """The time spent in Python by earlier processes. This process adds its own on exit."""
        atexit.register(self._save)
        try:
            return float(self._file.read_text(encoding="ascii"))
        except (OSError, ValueError):
            return 0.0

    def _save(self) -> None:
        if not self._seconds or self._earlier_seconds >= self._compile_seconds:
            return
        with suppress(OSError):  # With no record, the next process only starts in Python again.
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(str(self._earlier_seconds + self._seconds), encoding="ascii")


@cache
def _timings_folder() -> Path:
    """Return the folder of Numba's cache, so that clearing the cache clears the timings too."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen).absolute()
    package = Path(__file__).parent
    if os.access(package, os.W_OK):
        return package / "__pycache__"
    from platformdirs import user_cache_path

    return user_cache_path("numba", appauthor=False) / "latticedb"


def inlined(function: Function) -> Function:
    """Mark a helper that is compiled into the kernels that call it.

    It is compiled without reference counting, which is faster, so it must not allocate arrays.
    """
    _register(function, lambda: _inlined_function(function))
    return function


def instruction(definition: Callable[..., Any]) -> Callable[[Function], Function]:
    """Mark a function that compiled code replaces with the Numba intrinsic `definition`."""

    def decorate(function: Function) -> Function:
        _register(function, lambda: _intrinsic(definition))
        return function

    return decorate


@inlined
def squared(value: float) -> float:
    return value * value


def _pointers(typing_context: Any, given: Any) -> Any:
    import numba

    types: Any = numba.types

    def flat_type(kind: Any) -> Any:
        if isinstance(kind, types.BaseNamedTuple):
            return types.BaseTuple.from_types([*map(flat_type, kind.types)], kind.instance_class)
        if isinstance(kind, types.Array):
            if kind.layout != "C":
                raise TypeError("Only a C-contiguous array can be viewed as flat.")
            return types.CPointer(kind.dtype)
        return kind

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def flat_value(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.BaseNamedTuple):
                fields = [builder.extract_value(value, at) for at in range(len(kind.types))]
                return context.make_tuple(
                    builder, flat_type(kind), [*map(flat_value, kind.types, fields)]
                )
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            return value

        return flat_value(given, args[0])

    return flat_type(given)(given), emit


@instruction(_pointers)
def flat(given: Any) -> Any:
    """View a C-contiguous array as one-dimensional, or every array in a named tuple.

    In compiled code a flat array is a bare pointer, without a length. That saves Numba's test for a
    negative index. A helper that takes it also compiles faster, as an array is seven arguments. The
    array must outlive the result, as a kernel's arguments do.
    """
    return _ravelled(given)


def _ravelled(given: Any) -> Any:
    if isinstance(given, tuple):
        return type(given)(*map(_ravelled, given))
    return given.ravel() if isinstance(given, np.ndarray) else given


@contextmanager
def announcing(tell: Callable[[str], object]) -> Iterator[None]:
    """Within this, say once that a kernel is being compiled: the pause would look like a hang."""
    _listeners.append(tell)
    try:
        yield
    finally:
        with suppress(ValueError):
            _listeners.remove(tell)


def _in_python(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    before = _in_python_tier.set(True)
    try:
        with np.errstate(all="ignore"):  # words wrap round, as they do in machine code
            return function(*arguments)
    finally:
        _in_python_tier.reset(before)


def _translated(function: Callable[..., Any]) -> Callable[..., Any]:
    """Copy a function for Numba, with its decorated callees replaced by their Numba versions."""
    scope = dict(function.__globals__)
    for name in function.__code__.co_names:
        if isinstance(called := scope.get(name), FunctionType) and called in _translations:
            scope[name] = _translations[called]()
    return FunctionType(function.__code__, scope, argdefs=function.__defaults__)


@cache
def _fingerprint(function: Callable[..., Any]) -> str:
    """A digest of all that is compiled into a function: its file, its callees and its constants."""
    digest = blake2b(_source_digest(__file__), digest_size=8)
    digest.update(_source_digest(function.__code__.co_filename))
    for name in _names_in(function.__code__):
        used = function.__globals__.get(name)
        if isinstance(used, FunctionType) and used in _translations:
            digest.update(_fingerprint(unwrap(used)).encode())
        elif isinstance(used, type):
            digest.update(repr(getattr(used, "_fields", ())).encode())
        elif not (callable(used) or isinstance(used, ModuleType)):
            digest.update(repr(np.asarray(used, object).tolist()).encode())
    return digest.hexdigest()


def _names_in(code: CodeType) -> Iterator[str]:
    """The global names and attributes that the code reads, in its comprehensions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _dispatcher(function: Callable[..., Any]) -> Any:
    import numba

    _listen()
    translated = _translated(function)
    # Numba names a cache file after its function, and watches no source but that function's own.
    translated.__qualname__ += f"_{_fingerprint(function)}"
    options: dict[str, Any] = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}
    compiled = numba.njit(**options)(translated)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled._cache = _cache_class()(translated)
    return compiled


@cache
def _cache_class() -> Any:
    from numba.core.caching import FunctionCache
    from numba.core.runtime.nrt import rtsys

    class LoadingCache(FunctionCache):
        """Numba's disk cache, which here loads machine code without preparing to compile any.

        The original first imports all that Numba can compile, and SciPy with it, which is two
        thirds of the cost of loading. Machine code needs only the runtime that allocates arrays
        (unless it hashes strings, as no kernel does). The compiler imports the rest when it runs.
        """

        def load_overload(self, sig: Any, target_context: Any) -> Any:
            rtsys.initialize(target_context)
            with self._guard_against_spurious_io_errors():
                return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]

    return LoadingCache


def _inlined_function(function: Callable[..., Any]) -> Any:
    """Register a helper with Numba. A dispatcher's Python wrapper would be slow to compile."""
    from numba.extending import register_jitable

    options = {"error_model": "numpy", "forceinline": True, "_nrt": False, "no_cfunc_wrapper": True}
    return register_jitable(pipeline_class=_helper_compiler(), **options)(_translated(function))


@cache
def _helper_compiler() -> Any:
    """Numba's compiler, changed to leave a helper as LLVM code for its callers to inline.

    The original optimises each helper and makes machine code of it, which nothing ever calls. A
    nested helper goes through that again within each of its callers.
    """
    from numba.core.codegen import JITCodeLibrary
    from numba.core.compiler import Compiler

    class InlinedLibrary(JITCodeLibrary):
        def _optimize_final_module(self) -> None:
            defined = [one for one in self._final_module.functions if not one.is_declaration]
            for function in defined:
                function.linkage = "linkonce_odr"  # Several callers may each link a copy.
            self._shared_module = self._final_module.clone()
            for function in defined:
                function.linkage = "available_externally"  # LLVM makes no machine code of these.

    class HelperCompiler(Compiler):
        def __init__(self, typing_context: Any, target_context: Any, _: Any, *rest: Any) -> None:
            library = InlinedLibrary(target_context.codegen(), "inlined")  # type: ignore[no-untyped-call]
            super().__init__(typing_context, target_context, library, *rest)  # type: ignore[no-untyped-call]

    return HelperCompiler


def _intrinsic(definition: Callable[..., Any]) -> Any:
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
