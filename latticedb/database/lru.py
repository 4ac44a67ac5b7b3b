"""A least-recently-used (LRU) cache whose limit is a test of all its values together."""

import threading
from collections.abc import Callable, Collection
from typing import Generic, TypeVar

Value = TypeVar("Value")


class LruCache(Generic[Value]):
    """Values by key. Threads may share it.

    After each `put`, the least recently used values are evicted for as long as `is_over_limit`
    holds for those that remain. The newest value always stays, however large it is.
    """

    def __init__(self, is_over_limit: Callable[[Collection[Value]], bool]) -> None:
        self._is_over_limit = is_over_limit
        self._values: dict[str, Value] = {}  # the least recently used comes first
        self._lock = threading.Lock()

    def __contains__(self, key: str) -> bool:
        with self._lock:
            return key in self._values

    def get(self, key: str) -> Value | None:
        """The value, which becomes the most recently used, or None if it is not held."""
        with self._lock:
            if key in self._values:
                self._values[key] = self._values.pop(key)
            return self._values.get(key)

    def put(self, key: str, value: Value) -> None:
        with self._lock:
            self._values.pop(key, None)
            self._values[key] = value
            while len(self._values) > 1 and self._is_over_limit(self._values.values()):
                del self._values[next(iter(self._values))]
