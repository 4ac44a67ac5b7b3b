"""How well `discover` counts a drawing's symbols with no example, and what it costs.

Each true class is paired with the discovered class that counts it best, among the first 40. The
figure is the mean F1 of those pairs, weighted by the true counts. A hit is right at an intersection
over union of 0.5. Beside it stands `spot` with one example boxed by a person for each class.
"""

import argparse
import resource
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import cv2
import pikepdf

import latticedb
from latticedb.database.discovering import find_classes
from latticedb.formats.images import png_bytes
from latticedb.spotting.box_tables import boxes_by_sheet, read_boxes
from latticedb.spotting.boxes import Hit
from latticedb.spotting.evaluation import score_hits
from latticedb.spotting.reports import Spotted
from latticedb.spotting.sheets import list_sheets
from scripts.measuring import cpu_seconds

VECTOR = ("kicad", "odrive", "lettered", "factory")
PICTURES = ("feedwater", "garage", "firealarm", "printed", "doors")
_A0 = 3370, 2384  # points

Hits = dict[str, list[Hit]]


def connect(folder: Path) -> latticedb.Database:
    return latticedb.connect(folder / "store.db", notify=lambda _: None)


def listed(folder: Path, table: str) -> Hits:
    """The boxes of a set's table, by the short name of each sheet."""
    if not (folder / table).exists():
        return {}
    boxes = read_boxes(folder / table, "ignored" if table == "ignore.csv" else None)
    paired = boxes_by_sheet(boxes, list_sheets([folder / "sheets"]))
    return {sheet.short_name: hits for sheet, hits in paired.items()}


def best_matches(hits: Hits, truth: Hits, ignored: Hits) -> dict[str, tuple[float, int]]:
    """For each true class, the best F1 of any found class, and its own count."""

    def by_class(boxes: Hits) -> dict[str, Hits]:
        classes: dict[str, Hits] = defaultdict(lambda: defaultdict(list))
        for sheet, own in boxes.items():
            for hit in own:
                if not any(zone.box.holds_centre(hit.box) for zone in ignored.get(sheet, ())):
                    classes[hit.label][sheet].append(replace(hit, label=""))
        return classes

    found = by_class(hits).values()
    return {
        label: (
            max((score_hits(one, true).total.f1 for one in found), default=0.0),
            sum(map(len, true.values())),
        )
        for label, true in sorted(by_class(truth).items())
    }


def weighted(matches: dict[str, tuple[float, int]]) -> float:
    return sum(f1 * count for f1, count in matches.values()) / sum(n for _, n in matches.values())


def measure(folder: Path, scratch: Path, as_png: bool, baseline: bool) -> None:
    sheets = list_sheets([folder / "sheets"])
    source = folder / "sheets"
    if as_png:
        source = scratch / "sheets"
        source.mkdir()
        for number, sheet in enumerate(sheets):
            (source / f"{number:03}.png").write_bytes(png_bytes(sheet.open().colours))
    truth, ignored = listed(folder, "boxes.csv"), listed(folder, "ignore.csv")

    def matches(spotted: Iterable[Spotted]) -> dict[str, tuple[float, int]]:
        pairs = zip(sheets, spotted, strict=False)
        hits = {sheet.short_name: [h for h in one.hits if h.counted] for sheet, one in pairs}
        return best_matches(hits, truth, ignored)

    with connect(scratch) as db:
        start = cpu_seconds()
        classes, spotted = find_classes(db._client, "found", source)
        seconds = (cpu_seconds() - start) / len(sheets)
        found = matches(spotted.values())
        line = f"{folder.name:10} F1 {weighted(found):.3f}"
        line += f", {len(classes)} classes, {seconds:.1f} s a sheet"
        if baseline:
            db.train("boxed", folder / "sheets", boxes=folder / "legend.csv")
            line += f"; with boxed examples {weighted(matches(db.spot('boxed', source))):.3f}"
    print(line)
    print("   ", ", ".join(f"{label} {f1:.2f} ({count})" for label, (f1, count) in found.items()))


def cost(data: Path, scratch: Path, pages: int) -> None:
    """Time and memory for A0 pages, each tiled with a plan and two schematics at their own size."""
    files = [
        *sorted(data.glob("drawings/kicad/sheets/*.pdf")),
        data / "drawings/lettered/sheets/lettered.pdf",
    ]
    originals = [pikepdf.open(file) for file in files]
    document = pikepdf.new()
    for _ in range(pages):
        page = document.add_blank_page(page_size=_A0)
        left = 0.0
        for original in originals:
            width, height = (float(side) for side in original.pages[0].mediabox[2:])
            for row in range(int(_A0[1] // height)):
                place = pikepdf.Rectangle(left, row * height, left + width, (row + 1) * height)
                page.add_overlay(original.pages[0], place)
            left += width
    document.save(scratch / "a0.pdf")
    with connect(scratch) as db:
        start = cpu_seconds()
        classes = db.discover("found", scratch / "a0.pdf")
        seconds = (cpu_seconds() - start) / pages
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{pages} A0: {len(classes)} classes, {seconds:.1f} s a sheet, {peak:.2f} GB at most")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=VECTOR + PICTURES, default=VECTOR + PICTURES)
    parser.add_argument("--png", action="store_true", help="Search the sheets as PNG files.")
    parser.add_argument("--baseline", action="store_true", help="Also spot with boxed examples.")
    parser.add_argument("--a0", type=int, metavar="PAGES", help="Measure only time and memory.")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for name in [None] if arguments.a0 else arguments.sets:
        with tempfile.TemporaryDirectory() as scratch:
            if name is None:
                cost(arguments.data, Path(scratch), arguments.a0)
            else:
                folder = arguments.data / "drawings" / name
                measure(folder, Path(scratch), arguments.png, arguments.baseline)


if __name__ == "__main__":
    main()
