"""Running a request's work in a thread, with progress, notices and cancellation.

All requests share one `Database`. Its `progress` and `notify` callbacks are the functions here,
which find the calling request's `Job` through a context variable.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from fastapi import Request
from fastapi.responses import StreamingResponse

from latticedb.errors import LatticeDBError
from latticedb.wording import controls_named, worded

T = TypeVar("T")
_SEARCHING = threading.Lock()
_REPORT_SECONDS = 0.2  # between two reports: often enough for a bar to look alive


class CancelledError(LatticeDBError):
    """Raised inside a job that nobody waits for any more."""


@dataclass
class Job:
    """One request's work. `stage` is its latest progress, as (name, done, total)."""

    stage: tuple[str, int, int | None] | None = None
    notices: list[str] = field(default_factory=list)
    cancelled: threading.Event = field(default_factory=threading.Event)


_job: ContextVar[Job | None] = ContextVar("job", default=None)


def progress(stage: str, done: int, total: int | None) -> None:
    """The served database's `progress`. It is also where a cancelled job stops."""
    if job := _job.get():
        if job.cancelled.is_set():
            raise CancelledError("The work was cancelled.")
        job.stage = stage, int(done), None if total is None else int(total)


def notify(message: str) -> None:
    """The served database's `notify`."""
    if job := _job.get():
        job.notices.append(worded(message))


@contextmanager
def collecting_notices(job: Job | None = None) -> Iterator[list[str]]:
    """Yield a list that collects the notices of the work done within the block."""
    job = job or Job()
    before = _job.set(job)
    try:
        yield job.notices
    finally:
        _job.reset(before)


@contextmanager
def one_sheet_at_a_time() -> Iterator[None]:
    """Wait until no other search is running, since that of a large sheet takes gigabytes."""
    while not _SEARCHING.acquire(timeout=_REPORT_SECONDS):
        progress("Waiting for another search", 0, None)
    try:
        yield
    finally:
        _SEARCHING.release()


async def run_cancellable(request: Request, work: Callable[[Job], T]) -> T:
    """Run the work in a thread, and return its result. Closing the connection cancels it."""
    job = Job()
    running = _start(job, work)
    try:
        while not running.done():
            await asyncio.wait([running], timeout=_REPORT_SECONDS)
            if await request.is_disconnected():
                job.cancelled.set()
        return running.result()
    finally:
        job.cancelled.set()


def run_streaming(request: Request, work: Callable[[Job], Any]) -> StreamingResponse:
    """Lines of JSON: any number with a `stage`, then one with the `result` or an `error`.

    Closing the connection cancels the work.
    """

    def last_line(job: Job) -> dict[str, Any]:
        try:
            return {"result": work(job)}
        except LatticeDBError as error:
            return {"error": str(error), "options": controls_named(str(error))}

    async def lines() -> AsyncIterator[bytes]:
        job = Job()
        running = _start(job, last_line)
        try:
            while not await request.is_disconnected():
                await asyncio.wait([running], timeout=_REPORT_SECONDS)
                if running.done():
                    yield msgspec.json.encode(running.result()) + b"\n"
                    return
                yield msgspec.json.encode({"stage": job.stage}) + b"\n"
        finally:
            job.cancelled.set()

    return StreamingResponse(lines(), media_type="application/x-ndjson")


def _start(job: Job, work: Callable[[Job], T]) -> asyncio.Future[T]:
    """Each job has a thread of its own: in a shared pool, waiting jobs would hold up the rest."""

    def run() -> T:
        with collecting_notices(job):
            return work(job)

    thread = ThreadPoolExecutor(1)
    future = thread.submit(copy_context().run, run)
    thread.shutdown(wait=False)
    return asyncio.wrap_future(future)
