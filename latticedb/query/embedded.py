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
from hashlib import sha256
from pathlib import Path

from latticedb.errors import LimitError
from latticedb.query.translator.dialect import translate
from latticedb.query.values import (
    CANCEL_POLL_SECONDS,
    QueryRequest,
    Records,
    cancelled,
    cancelling,
    timed_out,
)
from latticedb.store import snapshots
from latticedb.store.protocol import Head, Transaction
from latticedb.store.rows import stored_checksum
from latticedb.store.sqlite import SqliteStore, SqliteTransaction

_GRAPH_VERSION = 2  # raise it when `copying` or a new kglite writes another graph
_QUERY_BYTES = 2_000_000_000
"""The bytes that one query may take besides the snapshot, unless the lattice is very large."""
_GRACE_SECONDS = 1.0  # for a worker to report its own timeout, and so keep its snapshot
_WORKER_LOCK = threading.Lock()


def run_embedded(store: SqliteStore, head: Head, request: QueryRequest) -> tuple[Head, Records]:
    """The answer, and the head of the snapshot that gave it."""
    translate(request.tokens, request.parameters, list_like_text=False)  # refuse before any wait
    with _worker_locked(request.cancel):
        head, folder = store.read(head, lambda lattice: (lattice.head, folder_for(lattice)))
        # The head stays pickled unless the worker needs it, since its module is slow to import.
        question = store.path, pickle.dumps(head), folder, request._replace(cancel=None)
        worker = _worker(os.getpid())
        try:
            with cancelling(request.cancel, worker.kill):
                answer = worker.ask(question, request.timeout)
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
    pickled_head, records = answer
    return pickle.loads(pickled_head), records


def folder_for(lattice: Transaction) -> Path:
    """The snapshot's folder, named by all that the snapshot depends on.

    Once a backup is restored, a head's counts can repeat for other rows. So a partial lattice is
    also known by its concepts, and one of format 1, which has no checksum, by its content.
    """
    assert isinstance(lattice, SqliteTransaction)
    head = lattice.head
    state: list[object] = [_GRAPH_VERSION, head]
    if head.checksum is None:
        state.append(stored_checksum(head, *lattice.content_rows()))
    if not head.complete:
        state += lattice.run("SELECT group_concat(id || seal) FROM concept WHERE lattice = ?")
    return snapshots.folder_of(head.key, sha256(repr(state).encode()).hexdigest()[:32])


@contextmanager
def _worker_locked(cancel: threading.Event | None) -> Iterator[None]:
    """One query at a time. Cancelling one that waits must not end the one that runs."""
    while not _WORKER_LOCK.acquire(timeout=CANCEL_POLL_SECONDS):
        if cancel and cancel.is_set():
            raise cancelled()
    try:
        yield
    finally:
        _WORKER_LOCK.release()


class _QueryProcess(subprocess.Popen[bytes]):
    """The child process that runs `latticedb.query.worker`."""

    def ask(self, question: object, timeout: float) -> tuple[bytes, Records] | Exception:
        """Send a request and wait for its answer, or for the exception that it raised.

        The worker replies twice: when its snapshot is ready, and with the answer. The time limit
        runs between the two. kglite does not always check the clock, so a worker that overruns is
        killed.
        """
        assert self.stdin and self.stdout
        pickle.dump(question, self.stdin)
        self.stdin.flush()
        failure: Exception | None = pickle.load(self.stdout)
        if failure is not None:
            return failure
        overran = threading.Event()

        def stop() -> None:
            overran.set()
            self.kill()

        timer = threading.Timer(timeout + _GRACE_SECONDS, stop)
        timer.start()
        try:
            answer: tuple[bytes, Records] | Exception = pickle.load(self.stdout)
        finally:
            timer.cancel()
            timer.join()
            if overran.is_set():
                raise timed_out(timeout)
        return answer

    def end(self) -> None:
        self.kill()
        self.communicate()


@cache
def _worker(owner: int) -> _QueryProcess:
    """The worker of the process whose id is `owner`, started on first use.

    The id is the cache's key, so that a forked process does not share its parent's worker. The
    worker has a session of its own, so signals from the terminal do not reach it.
    """
    worker = _QueryProcess(
        [sys.executable, "-P", "-m", "latticedb.query.worker", str(_QUERY_BYTES)],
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
