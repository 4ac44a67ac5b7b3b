"""Where heavy work runs: in this process, in several, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from latticedb.errors import InputError
from latticedb.options import check_counts

_CONNECT_SECONDS = 10  # a scheduler that runs answers at once; a wrong address should fail soon


@dataclass(frozen=True)
class Workers:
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
        """`running` in two steps, for a generator: it may stay connected while it yields, but
        joblib's settings belong to the thread, and would hold in its caller's loop too."""
        from joblib import parallel_config

        if self.scheduler:
            with _cluster(self.scheduler) as client:
                yield partial(parallel_config, "dask", n_jobs=self.jobs or -1, client=client)
        else:
            yield partial(parallel_config, n_jobs=self.jobs) if self.jobs else nullcontext


@contextmanager
def _cluster(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask: install LatticeDB with its `cluster` extra."
        ) from error
    try:
        client = Client(address, set_as_default=False, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: check the address, and that it runs."
        ) from error
    with closing(client):
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The Dask scheduler at {address} has no worker: start one."
            ) from error
        yield client
