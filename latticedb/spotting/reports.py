"""What spotting delivers: tables of boxes and counts, a marked-up sheet, and COCO JSON."""

import colorsys
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from latticedb.arrays import Grey
from latticedb.draw.labels import FONT_FILE
from latticedb.images.cleaning import reduced
from latticedb.spotting.boxes import Hit

BOX_COLUMNS = ("sheet", "label", "x0", "y0", "x1", "y1", "confidence")
COUNT_COLUMNS = ("sheet", "label", "count")

MARKED_SIDE = 8000
"""In pixels. A larger sheet is halved until its marked-up copy has no longer side."""


@dataclass(frozen=True)
class Spotted:
    """The symbols found on one sheet, or the reason why it could not be read."""

    sheet: str
    width: int
    height: int
    hits: tuple[Hit, ...]
    error: str | None = None


def count_hits(hits: Iterable[Hit]) -> dict[str, int]:
    """How many there are of each class, in order of class."""
    return dict(sorted(Counter(hit.label for hit in hits).items()))


def box_rows(sheets: Iterable[Spotted]) -> list[tuple[object, ...]]:
    """A row of BOX_COLUMNS for each hit."""
    return [(one.sheet, hit.label, *hit.box, hit.confidence) for one in sheets for hit in one.hits]


def count_rows(sheets: Iterable[Spotted]) -> list[tuple[object, ...]]:
    """A row of COUNT_COLUMNS for each class found on each sheet."""
    return [(one.sheet, *pair) for one in sheets for pair in count_hits(one.hits).items()]


def coco(sheets: Sequence[Spotted], classes: Iterable[str] = ()) -> dict[str, Any]:
    """A COCO data set. Give all `classes` to keep category ids the same from run to run."""
    placed = [(image, hit) for image, sheet in enumerate(sheets, 1) for hit in sheet.hits]
    names = sorted({*classes, *(hit.label for _, hit in placed)})
    ids = {name: number for number, name in enumerate(names, 1)}
    return {
        "info": {"description": "Symbols found by LatticeDB"},
        "images": [
            {"id": number, "file_name": sheet.sheet, "width": sheet.width, "height": sheet.height}
            for number, sheet in enumerate(sheets, 1)
        ],
        "categories": [{"id": number, "name": name} for name, number in ids.items()],
        "annotations": [
            {
                "id": number,
                "image_id": image,
                "category_id": ids[hit.label],
                "bbox": [hit.x0, hit.y0, hit.x1 - hit.x0, hit.y1 - hit.y0],
                "area": (hit.x1 - hit.x0) * (hit.y1 - hit.y0),
                "iscrowd": 0,
                "score": hit.confidence,
            }
            for number, (image, hit) in enumerate(placed, 1)
        ],
    }


def marked_up(sheet: Grey, hits: Sequence[Hit]) -> NDArray[np.uint8]:
    """An RGB copy with each hit boxed and named, in a colour that its class always has."""
    small = reduced(sheet, MARKED_SIDE)
    zoom = small.shape[1] / sheet.shape[1]
    image = Image.fromarray(small).convert("RGB")
    usual = zoom * np.median([max(hit.x1 - hit.x0, hit.y1 - hit.y0) for hit in hits] or [0])
    height = int(np.clip(usual / 5, 12, 48))
    font = ImageFont.truetype(FONT_FILE, height)
    pen, line = ImageDraw.Draw(image), max(2, height // 8)
    for hit in hits:
        x0, y0, x1, y1 = np.multiply(hit.box, zoom) + np.multiply([-2, -2, 2, 2], line)
        colour = _colour(hit.label)
        pen.rectangle((x0, y0, x1, y1), outline=colour, width=line)
        wide, high = pen.textbbox((0, 0), hit.label, font)[2] + 2 * line, 1.25 * height
        x, y = max(0, min(x0, image.width - wide)), min(y1, image.height - high)
        pen.rectangle((x, y, x + wide, y + high), fill=colour)
        pen.text((x + line, y), hit.label, "white", font)
    return np.asarray(image)


def _colour(label: str) -> tuple[int, ...]:
    """Dark enough for white lettering."""
    hue = zlib.crc32(label.encode()) % 360 / 360
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.95, 0.68))
