"""Drawing (rendering) a user's file in a child process, with limits on its time and memory.

A PDF or SVG file of a few kilobytes can ask for hours of drawing, or for all memory, in more ways
than a check could foresee. Neither PDFium nor resvg can be interrupted within one object, so the
only true bound is a process that can be ended. That also survives their crashes, and keeps two
threads from entering PDFium at once, which it does not allow.

Workers are kept for the next call. The standard pools will not do: multiprocessing runs the user's
script again, and neither it nor loky can end one task and spare the others.
"""

import atexit
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import IO, Any, NamedTuple, TypeVar, cast

import numpy as np

from latticedb import compiled
from latticedb.arrays import Pixels
from latticedb.errors import InputError, LimitError
from latticedb.formats.limits import MAX_DRAWING_SECONDS, drawing_allowance

Result = TypeVar("Result")

_MOST_WORKERS = 4  # so that a server's threads cannot each take a whole allowance of memory
_POLL_SECONDS = 0.05  # between checks of a worker, whose memory may grow fast
_PARENT_POLL_SECONDS = 0.5  # between a worker's checks that its parent is alive
# A worker ends itself after this much processor time. It is well past any allowance, so that a
# living parent always acts first.
_ORPHAN_SECONDS = 2 * MAX_DRAWING_SECONDS
# Elsewhere Numba is loaded early, since more kernels will follow. A worker runs only the two
# kernels of `pdf_reading`, so they must repay the whole cost of loading it.
_NUMBA_SECONDS = 0.5
_BAND_ROWS = 256  # of a picture, sent at a time: 10 MB of an A0 sheet
_REMEDY = "Plot it with fewer layers, hatches or effects, or save it as a PNG file."

_to_parent: IO[bytes] | None = None
"""In a worker, the pipe for its replies."""


class TooCostlyError(LimitError):
    """Drawing was given up, after it had used all the time or the memory that it was allowed."""


def run_bounded(work: Callable[[], Result], file_bytes: int) -> Result:
    """Run `work` in a worker, and return its result. It must be picklable.

    `file_bytes` is the size of the file that it reads, on which its limits depend.
    """
    with _pool(os.getpid()).worker() as worker:
        outcome = worker.run(work, file_bytes)
    if isinstance(outcome, Exception):
        raise outcome
    return cast(Result, outcome)


def allow_pixels(count: float) -> None:
    """Within bounded work, raise the limits to suit a picture of this size."""
    if _to_parent:
        _send(_to_parent, _PixelCount(count))


class _PixelCount(NamedTuple):
    """Tells the parent how large a picture the worker is about to draw."""

    amount: float


class LargeImage(NamedTuple):
    """The way for bounded work to return many pixels.

    They must own their memory, and have no views, since they are freed while they are sent.
    """

    pixels: Pixels


class _Bands(NamedTuple):
    """Announces that the pixels of a picture of this shape follow."""

    shape: tuple[int, ...]

    def from_the_bottom(self) -> list[slice]:
        tops = range(0, self.shape[0], _BAND_ROWS)
        return [slice(top, top + _BAND_ROWS) for top in reversed(tops)]


@dataclass
class _Watch:
    """What one piece of work has been allowed, and which limit it passed."""

    file_bytes: int
    pixels: float = 0
    excess: str | None = None


class _DrawingProcess:
    """A worker, which is a child process that runs `serve`, as its parent sees it."""

    def __init__(self) -> None:
        import psutil

        command = f"from {__name__} import serve; serve({os.getpid()})"
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # The idle threads of a linear algebra library would spend the worker's time.
            env=os.environ
            | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
        )
        self._requests = cast(IO[bytes], self._child.stdin)
        self._replies = cast(IO[bytes], self._child.stdout)
        # The worker tells its id, because on Windows the child may be only a launcher.
        self._process = psutil.Process(_receive(self._replies))

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def run(self, work: Callable[[], object], file_bytes: int) -> object:
        """What the work returned or raised. This itself raises only if the worker is lost."""
        watch = _Watch(file_bytes)
        with suppress(EOFError, OSError, pickle.UnpicklingError), self._watched(watch):
            _send(self._requests, work)
            while isinstance(reply := _receive(self._replies), _PixelCount):
                watch.pixels = reply.amount
            if not watch.excess:
                return reply
        if watch.excess:
            raise TooCostlyError(
                f"Drawing it takes more than {watch.excess}, which is the limit for a file and a "
                f"page of this size. {_REMEDY}"
            )
        raise InputError(f"Drawing it crashed the renderer, or used up the memory. {_REMEDY}")

    @contextmanager
    def _watched(self, watch: _Watch) -> Iterator[None]:
        """End the worker if it passes a limit during the block.

        The limit is on processor time, which unlike wall time does not grow on a busy machine.
        """
        import psutil

        finished = threading.Event()
        seconds_before, memory_before = self._usage()

        def keep_watch() -> None:
            with suppress(psutil.NoSuchProcess):
                while not watch.excess and not finished.wait(_POLL_SECONDS):
                    seconds, memory = self._usage()
                    allowed = drawing_allowance(watch.file_bytes, watch.pixels)
                    if seconds - seconds_before > allowed.seconds:
                        watch.excess = f"{allowed.seconds:.0f} seconds of processor time"
                    elif memory - memory_before > allowed.memory:
                        watch.excess = f"{allowed.memory / 1e9:.1f} GB of memory"
                if watch.excess:
                    self._process.kill()

        watcher = threading.Thread(target=keep_watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()

    def _usage(self) -> tuple[float, int]:
        """The worker's seconds of user time, and its bytes of resident memory.

        System time is left out. It is spent on allocating memory, whose cost varies tenfold.
        """
        return self._process.cpu_times().user, self._process.memory_info().rss

    def dismiss(self) -> None:
        """Let an idle worker exit by itself, so that it saves the timings of its kernels."""
        with suppress(OSError):
            _send(self._requests, None)
        self._close()

    def kill(self) -> None:
        self._child.kill()
        self._close()

    def _close(self) -> None:
        with suppress(OSError):
            self._requests.close()
        self._replies.close()
        self._child.wait()


class _DrawingPool:
    """Lends out workers, and keeps the idle ones for the next call."""

    def __init__(self) -> None:
        self._owner = os.getpid()
        self._idle: list[_DrawingProcess] = []
        self._free_slots = threading.Semaphore(_MOST_WORKERS)
        atexit.register(self._dismiss)

    @contextmanager
    def worker(self) -> Iterator[_DrawingProcess]:
        with self._free_slots:
            worker = self._idle_worker() or _DrawingProcess()
            try:
                yield worker
            except BaseException:  # This includes Ctrl-C, after which it would go on drawing.
                worker.kill()
                raise
            self._idle.append(worker)

    def _idle_worker(self) -> _DrawingProcess | None:
        with suppress(IndexError):
            while not (worker := self._idle.pop()).is_alive:
                worker.kill()
            return worker
        return None

    def _dismiss(self) -> None:
        while self._owner == os.getpid() and self._idle:
            self._idle.pop().dismiss()


@cache
def _pool(owner: int) -> _DrawingPool:
    """Return this process's pool. `owner` is its id, so that a forked process gets a new one."""
    return _DrawingPool()


def serve(parent: int) -> None:
    """The life of a worker: do each piece of work that comes on standard input."""
    global _to_parent
    _to_parent = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Printed text must not enter the pipe.
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
    threading.Thread(target=_exit_with, args=[parent], daemon=True).start()
    compiled.LOADING_SECONDS = _NUMBA_SECONDS
    gc.disable()  # A page's letters are many small objects, which would set it off all the time.
    _send(_to_parent, os.getpid())
    while work := _receive(sys.stdin.buffer):
        if sys.platform != "win32":
            # resvg lets no other thread run, so `_exit_with` cannot end it, but this timer can.
            signal.setitimer(signal.ITIMER_VIRTUAL, _ORPHAN_SECONDS)
        _reply(_to_parent, _outcome(work))
        del work  # which may hold a whole file
        gc.collect(0)
    gc.freeze()  # so that no time goes on collecting at exit


def _outcome(work: Callable[[], object]) -> object:
    """Return what the work returns or raises, so that either can be sent to the parent."""
    try:
        return work()
    except MemoryError:
        return LimitError(f"Drawing it takes more memory than there is. {_REMEDY}")
    except Exception as error:
        return error


def _reply(pipe: IO[bytes], outcome: object) -> None:
    if isinstance(outcome, LargeImage):
        _send_picture(pipe, outcome.pixels)
    else:
        _send(pipe, outcome)


def _exit_with(parent: int) -> None:
    """End this worker if its parent is killed, since nothing would then watch it."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, protocol=5)
    pipe.flush()


def _send_picture(pipe: IO[bytes], picture: Pixels) -> None:
    """Send a picture from the bottom up, and free each band once it is sent.

    So a sheet is never in memory twice, and the parent is given the memory that was just freed,
    which on a virtual machine is several times as quick to come by as any other.
    """
    bands = _Bands(picture.shape)
    _send(pipe, bands)
    for rows in bands.from_the_bottom():
        pipe.write(picture[rows].data)
        picture.resize((rows.start, *picture.shape[1:]), refcheck=False)
    pipe.flush()


def _receive(pipe: Any) -> Any:
    """Read one message, with the pixels that follow it if it announces a picture."""
    message = pickle.load(pipe)
    if not isinstance(message, _Bands):
        return message
    picture = np.empty(message.shape, np.uint8)
    for rows in message.from_the_bottom():
        if pipe.readinto(picture[rows]) != picture[rows].nbytes:
            raise EOFError
    return LargeImage(picture)
