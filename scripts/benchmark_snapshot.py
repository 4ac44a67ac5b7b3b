"""The cost of a first and of a second `latticedb query` on the embedded store. Not for Windows.

Usage: python scripts/benchmark_snapshot.py STORE NAME
"""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

COUNT = "MATCH (c:Concept {lattice: $lattice}) RETURN count(c)"


def measure(store: str, name: str, cache: str) -> tuple[float, float]:
    """CPU seconds of the command and its worker, and the megabytes of the larger."""
    command = [sys.executable, "-m", "latticedb", "--store", store, "query", name, COUNT]
    process = subprocess.Popen(command, env=os.environ | {"LATTICEDB_CACHE": cache})
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The query failed.")
    per_megabyte = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / per_megabyte


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        first, second = (measure(*sys.argv[1:], folder) for _ in range(2))
    for label, (seconds, megabytes) in ("first", first), ("second", second):
        print(f"{label}: {seconds:.1f} CPU s ({seconds / first[0]:.2f}), {megabytes:.0f} MB")
