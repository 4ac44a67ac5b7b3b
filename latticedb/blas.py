"""Keeping BLAS, the library behind NumPy's matrix products, to one thread while we work.

Our matrices are small, and we share out work on threads and processes of our own. BLAS threads
spin while they wait for each other, which on a busy machine makes training and classifying four to
nine times as costly.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from threading import Lock
from typing import Any

THREADS_VARIABLE = "OPENBLAS_NUM_THREADS"
"""If this is set, BLAS has the number of threads that somebody chose, and is left alone."""

# The limit holds for the whole process. So the first thread in sets it, and the last out lifts it.
_lock = Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Within this, or a function that it decorates, BLAS uses one thread."""
    global _holders
    with _lock:
        if not _holders and THREADS_VARIABLE not in os.environ:
            _limit.enter_context(_controller(len(sys.modules)).limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@lru_cache(maxsize=1)
def _controller(imported_modules: int) -> Any:
    """Finding the loaded libraries takes milliseconds, so it is redone only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
