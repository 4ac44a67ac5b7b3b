"""How the cost of a review grows with its marks, and that of viewing with the pages in view.

Each figure is CPU time within this one run, so read the ratios between the rows.
"""

import gc
import io
import tempfile
import time
import tracemalloc
from pathlib import Path

import pikepdf
from fastapi.testclient import TestClient

import latticedb
from latticedb.database.reviews import Mark, Verdict, apply_marks
from latticedb.demo.plan import draw_plan
from latticedb.spotting.boxes import Hit
from latticedb.web.app import explorer

MARKS = 1_250, 5_000, 20_000
VIEWERS = 1, 3, 8
VIEWS = 48
_TOKEN = "benchmark"


def time_review(count: int) -> None:
    corners = [(40 * (number % 100), 40 * (number // 100)) for number in range(count)]
    hits = [Hit("lamp", x, y, x + 30, y + 30) for x, y in corners]
    marks = [Mark(Verdict.COUNTED, hit.box, hit.label) for hit in hits]
    gc.collect()
    gc.freeze()  # A full collection of the imported modules would be charged to one row.
    start = time.process_time()
    apply_marks(hits, marks)
    seconds = time.process_time() - start
    tracemalloc.start()
    apply_marks(hits, marks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"{count:>6,} marks: {seconds:.3f} s, {peak / 1e6:,.0f} MB")


def time_views(http: TestClient, viewers: int) -> None:
    """Each viewer has a page of their own, and they take turns to ask for a part of it."""
    plan = pikepdf.open(io.BytesIO(draw_plan()[0]))
    document = pikepdf.new()
    document.pages.extend([plan.pages[0]] * viewers)
    document.save(file := io.BytesIO())
    [digest] = http.post("/page/sheets", files={"files": ("set.pdf", file.getvalue())}).json()

    def view(turn: int) -> None:
        asked = {"digest": digest, "index": turn % viewers, "box": "200,200,500,500", "scale": 0.5}
        http.get("/page/region", params=asked).raise_for_status()

    for turn in range(viewers):
        view(turn)
    start = time.process_time()
    for turn in range(VIEWS):
        view(turn)
    print(f"{viewers} viewers: {1000 * (time.process_time() - start) / VIEWS:.1f} ms a view")


def main() -> None:
    for count in MARKS:
        time_review(count)
    with tempfile.TemporaryDirectory() as folder, latticedb.connect(Path(folder) / "s.db") as db:
        headers = {"Authorization": f"Bearer {_TOKEN}"}
        http = TestClient(explorer(db, _TOKEN), "http://127.0.0.1", headers=headers)
        for viewers in VIEWERS:
            time_views(http, viewers)


if __name__ == "__main__":
    main()
