"""Where heavy work runs: in this process, in several, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from joblib import parallel_config

from latticedb.errors import InputError

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError("--jobs is a number of processes: 1 or more.")

    @contextmanager
    def running(self) -> Iterator[None]:
        """Within this, `joblib.Parallel()` uses these workers."""
        with ExitStack() as stack:
            if self.scheduler:
                stack.enter_context(_cluster(self.scheduler))
                stack.enter_context(parallel_config("dask", n_jobs=self.jobs or -1))
            elif self.jobs:
                stack.enter_context(parallel_config(n_jobs=self.jobs))
            yield


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask: install LatticeDB with its `cluster` extra."
        ) from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}: check the address, and that it runs."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The Dask scheduler at {address} has no worker: start one."
            ) from error
        yield
