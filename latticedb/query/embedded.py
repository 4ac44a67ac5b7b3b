"""A user's query on the embedded store, in a process of its own, which keeps the snapshot.

kglite holds every intermediate row in memory, and aborts when there is none left. That must end
the query, not the explorer or the notebook that asked. The standard pools will not do:
multiprocessing runs the user's script again, and loky restarts a worker whose memory grows.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from latticedb.errors import LimitError
from latticedb.query.values import CANCEL_POLL_SECONDS, Records, Request, cancelled, cancelling
from latticedb.store.protocol import Head

_MEMORY_SHARE = 0.5
_TURN = threading.Lock()


def run_embedded(path: Path, head: Head, request: Request) -> tuple[Head, Records]:
    """The answer, and the head of the snapshot that gave it."""
    with _turn(request.cancel):
        worker = _worker(os.getpid())
        try:
            with cancelling(request.cancel, worker.kill):
                answer = worker.ask(path, head, request._replace(cancel=None))
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            _dismiss_worker()
            answer = MemoryError()
        except BaseException:  # after Ctrl-C, the query would run on
            _dismiss_worker()
            raise
    if isinstance(answer, MemoryError):
        raise LimitError(
            "The query ran out of memory, or its engine crashed: filter earlier, carry properties "
            "rather than nodes through WITH, or use Neo4j."
        )
    if isinstance(answer, Exception):
        raise answer
    return answer


@contextmanager
def _turn(cancel: threading.Event | None) -> Iterator[None]:
    """One query at a time. Cancelling one that waits must not end the one that runs."""
    while not _TURN.acquire(timeout=CANCEL_POLL_SECONDS):
        if cancel and cancel.is_set():
            raise cancelled()
    try:
        yield
    finally:
        _TURN.release()


class _Worker(subprocess.Popen[bytes]):
    def ask(self, *question: object) -> tuple[Head, Records] | Exception:
        assert self.stdin and self.stdout
        pickle.dump(question, self.stdin)
        self.stdin.flush()
        answer: tuple[Head, Records] | Exception = pickle.load(self.stdout)
        return answer

    def end(self) -> None:
        self.kill()
        self.communicate()


@cache
def _worker(owner: int) -> _Worker:
    """A forked process must not share its parent's. Signals from the terminal do not reach it."""
    worker = _Worker(
        [sys.executable, "-P", "-m", __name__, str(_MEMORY_SHARE)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # an abort prints a backtrace
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        start_new_session=True,
    )
    atexit.register(worker.end)
    return worker


def _dismiss_worker() -> None:
    worker = _worker(os.getpid())
    _worker.cache_clear()
    atexit.unregister(worker.end)
    worker.end()


def _cap_memory(share: float) -> None:
    """Allow this share of the machine's memory, over what is held or merely reserved by now."""
    if sys.platform == "linux":
        import resource

        held = int(Path("/proc/self/statm").read_text().split()[5])
        most = int(held + share * os.sysconf("SC_PHYS_PAGES")) * resource.getpagesize()
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if hard == resource.RLIM_INFINITY or most < hard:
            resource.setrlimit(resource.RLIMIT_DATA, (most, hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _serve() -> None:
    """Until the asking process is gone."""
    from latticedb.query.snapshot import snapshot

    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        path, head, request = pickle.load(sys.stdin.buffer)
        try:
            copy = snapshot(path, head)
            _cap_memory(float(sys.argv[1]))
            answer = pickle.dumps((copy.head, copy.run(request)))
        except Exception as error:
            answer = pickle.dumps(error)
        sys.stdout.buffer.write(answer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
