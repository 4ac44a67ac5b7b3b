"""Where heavy work runs: in this process, in several, or on a Dask cluster."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from multiprocessing import Pipe
from typing import Any

from latticedb.blas import one_blas_thread
from latticedb.errors import InputError, LatticeDBError
from latticedb.options import check_counts

_CONNECT_SECONDS = 10  # a scheduler that runs answers at once; a wrong address should fail soon


@dataclass(frozen=True)
class Workers:
    """A joblib backend: `jobs` local processes, a Dask `scheduler`, or else this process."""

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        check_counts(1, jobs=self.jobs)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Within this, `joblib.Parallel()` uses these workers."""
        with self.connected() as in_use, in_use():
            yield

    @contextmanager
    def connected(self) -> Iterator[Callable[[], AbstractContextManager[object]]]:
        """Connect to the workers, and yield a context manager within which joblib uses them.

        This is `running` in two steps, for generators. A generator may stay connected while it
        yields. But joblib's settings belong to the thread, so it must leave them before each yield,
        or they would apply to its caller's code too.
        """
        if self.scheduler:
            from joblib import parallel_config

            with _cluster(self.scheduler) as backend:
                yield partial(parallel_config, backend, n_jobs=-1)
        elif self.jobs:
            from joblib import Parallel, delayed, parallel_config

            reader, _ = _parent_pipe()
            in_use = partial(
                parallel_config,
                "loky",
                n_jobs=self.jobs,
                initializer=_end_with_parent,
                initargs=(reader,),
            )
            try:
                # A pool that has been idle starts new workers, and watches them only from its next
                # result on. Without this trivial task, the death of one could go unnoticed.
                with in_use():
                    Parallel()([delayed(os.getpid)()])
                yield in_use
            except BrokenExecutor as error:
                raise LatticeDBError(
                    "A worker process was killed, perhaps because memory ran out. "
                    "Try again with fewer jobs."
                ) from error
        else:
            yield one_blas_thread


def jobs_in_use() -> int:
    """How many workers `joblib.Parallel()` would use now.

    Nobody can have configured joblib without importing it, which a small command need not pay for.
    """
    if "joblib" not in sys.modules:
        return 1
    from joblib import effective_n_jobs

    return int(effective_n_jobs(None))


def _cluster(address: str) -> AbstractContextManager[object]:
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask: install LatticeDB with its `cluster` extra.")
    from latticedb.database.cluster import cluster_backend

    return cluster_backend(address, _CONNECT_SECONDS)


@cache
def _parent_pipe() -> tuple[Any, Any]:
    """The reading and writing ends of a pipe by which workers notice that this process ended.

    Nobody writes to it. Only this process holds the writing end, which the operating system closes
    however the process ends, even by SIGKILL.
    """
    return Pipe(duplex=False)


def _end_with_parent(parent_pipe: Any) -> None:
    """Start a thread that ends this worker when its parent ends. Each new worker runs it."""

    def watch() -> None:
        with suppress(EOFError):
            parent_pipe.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
