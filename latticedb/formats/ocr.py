"""Optical character recognition (OCR) with Tesseract, a program that may not be installed."""

import io
import os
import shutil
import subprocess
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from PIL import Image

from latticedb.arrays import Grey
from latticedb.errors import InputError
from latticedb.formats.phrases import joined

_TIMEOUT_SECONDS = 120  # a legend of a hundred rows takes a few
_ONE_BLOCK = "6"  # Tesseract's page segmentation mode for a single block of text


class Reading(NamedTuple):
    text: str
    confidence: float
    """As Tesseract reports it, from 0 to 100."""


def has_tesseract() -> bool:
    return shutil.which("tesseract") is not None


def read_texts(pictures: Sequence[Grey]) -> list[Reading]:
    """Recognise the text in each picture, which shows a few upright lines.

    The pictures are sent as the pages of one TIFF file, so that Tesseract starts only once. A
    picture's confidence is the mean over its words.
    """
    first, *rest = map(Image.fromarray, pictures)
    tiff = io.BytesIO()
    first.save(tiff, "TIFF", save_all=True, append_images=rest, dpi=(300, 300))
    try:
        table = subprocess.run(
            ["tesseract", "stdin", "stdout", "--psm", _ONE_BLOCK, "tsv"],
            input=tiff.getvalue(),
            capture_output=True,
            check=True,
            timeout=_TIMEOUT_SECONDS,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # its threads slow down small pictures
        ).stdout.decode(errors="replace")
    except (subprocess.SubprocessError, OSError) as error:
        raise InputError("Tesseract failed. Check that its English data is installed.") from error
    words: list[list[Reading]] = [[] for _ in pictures]
    for line in table.splitlines()[1:]:
        _, page, *_, confidence, text = line.split("\t")
        if text.strip():
            words[int(page) - 1].append(Reading(text.strip(), float(confidence)))
    return list(map(_whole_reading, words))


def _whole_reading(words: Sequence[Reading]) -> Reading:
    confidences = [word.confidence for word in words]
    return Reading(joined(word.text for word in words), fmean(confidences or [0]))
