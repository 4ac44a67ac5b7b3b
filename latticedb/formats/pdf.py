"""The pages of a PDF file, rendered one at a time."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, BinaryIO

import numpy as np

from latticedb.arrays import Grey
from latticedb.errors import InputError
from latticedb.formats.limits import check_pixels

DPI = 300
# Sizes are rounded up to whole pixels: a hair less keeps a scanned page at its own size.
_SCALE = DPI / 72 * (1 - 1e-6)
# PDFium must not be entered by two threads at once, even for different documents.
_PDFIUM = threading.Lock()


def count_pdf_pages(file: BinaryIO) -> int:
    with _opened(file) as document:
        return len(document)


def pdf_page(file: BinaryIO, index: int) -> Grey:
    with _opened(file) as document, closing(document[index]) as page:
        width, height = page.get_size()
        check_pixels(width * _SCALE, height * _SCALE)
        with closing(page.render(scale=_SCALE, grayscale=True)) as bitmap:
            return np.array(bitmap.to_numpy()).reshape(bitmap.height, bitmap.width)


@contextmanager
def _opened(file: BinaryIO) -> Iterator[Any]:
    import pypdfium2

    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(file)) as document:
            yield document
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{error} Save the PDF again, without a password.") from error
