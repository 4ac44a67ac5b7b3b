"""What a click in the explorer costs the server, on mushroom and on its first 100 rows.

    python -m scripts.benchmark_explorer DATA

DATA is laid out as docs/data.md says.
"""

import argparse
import random
import secrets
import statistics
import tempfile
import threading
import time
from pathlib import Path

import httpx
import pandas as pd

import latticedb
from latticedb.web.app import explorer
from latticedb.web.server import Server, listen, url_of
from scripts.lattice_cases import quiet

CLICKS = 200


def clicks(http: httpx.Client, name: str) -> list[float]:
    """CPU seconds for each step of random descents, after one that loads the lattice."""
    rng, seconds = random.Random(0), []
    focus: list[str] = []
    for _ in range(1 + CLICKS):
        start = time.process_time()
        http.post(f"/page/diagram?lattice={name}", json={"focus": focus}).raise_for_status()
        concept = http.post(f"/page/concept?lattice={name}", json={"intent": focus}).json()
        seconds.append(time.process_time() - start)
        below = [cover for cover in concept["successors"]["largest"] if cover["support"]]
        focus = concept["intent"] + rng.choice(below)["change"] if below else []
    return seconds[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the benchmark data folder")
    table = pd.read_csv(parser.parse_args().data / "tables" / "mushroom.csv", dtype=str)
    with (
        tempfile.TemporaryDirectory() as folder,
        latticedb.connect(Path(folder, "store.db"), notify=quiet) as db,
    ):
        listener, token = listen(0), secrets.token_urlsafe()
        threading.Thread(
            target=Server(explorer(db, token)).run, args=([listener],), daemon=True
        ).start()
        http = httpx.Client(base_url=url_of(listener), timeout=None, trust_env=False)
        http.headers["Authorization"] = f"Bearer {token}"
        for name, rows in {"part": table[:100], "whole": table}.items():
            info = db.build(name, rows, scale="nominal")
            seconds = clicks(http, name)
            print(
                f"{info.objects:,} objects, {info.concepts:,} concepts: median "
                f"{1000 * statistics.median(seconds):.0f} ms, slowest {1000 * max(seconds):.0f} ms"
            )


if __name__ == "__main__":
    main()
