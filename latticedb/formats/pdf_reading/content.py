"""What a PDF page holds besides its pixels, read in one call to the worker process."""

from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from latticedb.arrays import Pixels
from latticedb.formats.bounded import allow_pixels
from latticedb.formats.pdf_reading.objects import page_objects
from latticedb.formats.pdf_reading.rendering import pixel_matrix, with_document
from latticedb.formats.pdf_reading.strokes import all_strokes, raster_fraction, visible_strokes
from latticedb.formats.pdf_reading.text import drawn_annotations, page_phrases
from latticedb.formats.phrases import Phrase
from latticedb.formats.strokes import Strokes


class PageContent(NamedTuple):
    phrases: list[Phrase]
    annotations: int
    """How many annotations a viewer draws on the page, such as stamps. We do not draw them."""
    strokes: Strokes
    pictured: float
    """The area of the page's raster images, as a fraction of the page's."""


def pdf_content(pdf: Path | bytes, index: int, pixels: Pixels) -> PageContent:
    """The content that can be seen on a page, counted from 0. `pixels` is that page."""
    height, width = pixels.shape[:2]
    content = with_document(pdf, partial(_read_page, index=index, width=width, height=height))
    return content._replace(strokes=visible_strokes(content.strokes, pixels))


def _read_page(document: Any, index: int, width: int, height: int) -> PageContent:
    allow_pixels(width * height)
    with closing(document[index]) as page:
        objects = page_objects(page, pixel_matrix(page, width, height))
        strokes = all_strokes(objects)
        annotations = drawn_annotations(page)
        phrases = page_phrases(page, objects, width, height)
    return PageContent(phrases, annotations, strokes, raster_fraction(objects, width, height))
