"""Sheets with their hits marked: as pictures, and as annotations on the original pages."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from latticedb.arrays import Floats, Grey
from latticedb.content import Content
from latticedb.draw.palette import DOUBTFUL, NEUTRAL, Colour, class_colours
from latticedb.formats.pdf_annotations import AnnotatedPage, Annotation, annotated_pdf
from latticedb.images.cleaning import reduced
from latticedb.messages import Notify, to_stderr
from latticedb.spotting.boxes import Hit, covered, sides
from latticedb.spotting.reports import Spotted, count_hits

MARKED_SIDE = 8000
"""In pixels. A larger sheet is halved until its marked-up copy has no longer side."""

_LABEL_HEIGHTS = 11, 40  # least and greatest height of a label, in pixels
_LABELS_A_SYMBOL = 4  # the usual symbol is this many times as tall as a label
_LINE_SPACING = 1.2  # the height of a label's box over that of its letters
_LABEL_OPACITY = 40  # of 255, so that the drawing shows through the box


def hit_colours(content: Content, hits: Iterable[Hit] = ()) -> dict[str, Colour]:
    """A colour for each of the classifier's classes, and then for those that only a review has."""
    learnt = [example.label for example in content.examples]
    return class_colours([*learnt, *sorted({hit.label for hit in hits})])


def marked_up(sheet: Grey, hits: Sequence[Hit], colours: Mapping[str, Colour]) -> NDArray[np.uint8]:
    """An RGB copy with each hit boxed and named, in its class's colour.

    A label stands on the side where it covers least, and ink shows through it.
    """
    from latticedb.draw.labels import FONT_FILE  # which loads matplotlib

    small = reduced(sheet, MARKED_SIDE)
    zoom = small.shape[1] / sheet.shape[1]
    image = Image.fromarray(small).convert("RGB")
    usual = zoom * np.median([max(hit.x1 - hit.x0, hit.y1 - hit.y0) for hit in hits] or [0])
    height = int(np.clip(usual / _LABELS_A_SYMBOL, *_LABEL_HEIGHTS))
    font = ImageFont.truetype(FONT_FILE, height)
    canvas = ImageDraw.Draw(image, "RGBA")
    line = max(2, height // 8)
    frames = sides([hit.box for hit in hits]) * zoom + np.multiply([-1, -1, 1, 1], line + 1)
    taken = frames
    for hit, frame in zip(hits, frames, strict=True):
        colour = _colour(hit, colours)
        name = _name(hit)
        canvas.rectangle(frame.tolist(), outline=colour, width=line)
        width = canvas.textlength(name, font) + 2
        label_box = _freest_box(frame, width, _LINE_SPACING * height, taken, small)
        taken = np.vstack([taken, label_box])
        canvas.rectangle(label_box.tolist(), fill=(*colour, _LABEL_OPACITY))
        canvas.text((label_box[0] + 1, label_box[1]), name, colour, font)
    return np.asarray(image)


def marked_pdf(
    sheets: Sequence[tuple[Path | bytes, int, Spotted]],
    colours: Mapping[str, Colour],
    notify: Notify = to_stderr,
) -> bytes:
    """One PDF of these sheets: each a file or its bytes, a page counted from 0, and its hits."""
    from latticedb.spotting.totals_panel import totals_panel  # which loads matplotlib

    totals = count_hits(hit for *_, one in sheets for hit in one.hits) if len(sheets) > 1 else None
    pages = (
        AnnotatedPage(
            source,
            index,
            (one.width, one.height),
            _annotations(one, colours),
            totals_panel(source, index, one, totals, colours),
        )
        for source, index, one in sheets
    )
    return annotated_pdf(pages, notify)


def _annotations(sheet: Spotted, colours: Mapping[str, Colour]) -> list[Annotation]:
    """Areas come first, so that a click on a hit within one picks the hit."""
    shape = sheet.height, sheet.width
    outlines = [(box, "Left out", "Nothing in this area is counted.") for box in sheet.excluded]
    outlines += [(area.box, "Area", area.name) for area in sheet.areas]
    annotations = [
        Annotation(inside, NEUTRAL, subject, note, is_dashed=subject == "Left out")
        for box, subject, note in outlines
        if (inside := box.within(shape)).x0 < inside.x1 and inside.y0 < inside.y1
    ]
    for hit in sheet.hits:
        note = f"{_name(hit)} ({hit.confidence:.2f}) {hit.text}".strip()
        annotations.append(Annotation(hit.box, _colour(hit, colours), _name(hit), note))
    return annotations


def _freest_box(frame: Floats, width: float, height: float, taken: Floats, sheet: Grey) -> Floats:
    """The box for a label beside the frame that covers least of what is `taken`, then of ink."""
    x0, y0, x1, y1 = frame
    corners = [(x, y) for y in (y1 + 1, y0 - height - 1) for x in (x0, x1 - width)]
    corners += [(x, y) for x in (x1 + 1, x0 - width - 1) for y in (y0, y1 - height)]
    starts = np.minimum(corners, np.subtract(sheet.shape[::-1], (width, height))).clip(min=0)

    def cost(label_box: Floats) -> tuple[float, float]:
        left, top, right, bottom = label_box.astype(int)
        return covered(label_box, taken).sum(), -sheet[top : bottom + 1, left : right + 1].mean()

    return np.asarray(min(np.hstack([starts, np.add(starts, (width, height))]), key=cost))


def _name(hit: Hit) -> str:
    return hit.label if hit.counted else f"{hit.label}?"


def _colour(hit: Hit, colours: Mapping[str, Colour]) -> Colour:
    return colours[hit.label] if hit.counted else DOUBTFUL
