"""The child process that holds a snapshot and answers the requests of `embedded`.

Requests and answers are pickles on standard input and output, and the process ends when its input
closes. It starts quickly, because the store and pandas are imported only to make a snapshot.
"""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from latticedb.query.snapshot import Snapshot

_BYTES_PER_ELEMENT = 1200
"""kglite takes about 1,000 bytes for each row of a match, and a query may visit every edge."""


def _serve(memory: int) -> None:
    held = None  # the folder of the snapshot that is in memory
    snapshot = None
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        path, head, folder, request = pickle.load(sys.stdin.buffer)
        try:
            if folder != held:
                held = None
                snapshot = None  # frees its memory for the next
                snapshot = Snapshot.load(folder)
            if snapshot is None:
                from latticedb.query.copying import copy

                newer, folder, snapshot = copy(path, pickle.loads(head), folder)
                head = pickle.dumps(newer)
            held = folder
            _send(pickle.dumps(None))  # the snapshot is ready, so the query's time starts
            with _memory_capped(max(memory, _BYTES_PER_ELEMENT * snapshot.size)):
                answer = pickle.dumps((head, snapshot.run(request)))
        except Exception as error:
            answer = pickle.dumps(error)
        _send(answer)


def _send(message: bytes) -> None:
    sys.stdout.buffer.write(message)
    sys.stdout.buffer.flush()


@contextmanager
def _memory_capped(max_memory: int) -> Iterator[None]:
    """Allow so many bytes over what is held by now, and at most half of the machine's memory.

    The cap is lifted afterwards, since the next snapshot may need more.
    """
    if sys.platform != "linux":
        yield
        return
    import resource

    page = resource.getpagesize()
    held = int(Path("/proc/self/statm").read_text().split()[5]) * page
    cap = held + min(max_memory, os.sysconf("SC_PHYS_PAGES") * page // 2)
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY or cap < soft:
        resource.setrlimit(resource.RLIMIT_DATA, (cap, hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
