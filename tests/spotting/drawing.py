"""Small sheets drawn for the tests, and spotters trained on one image a class."""

from functools import cache

import cv2
import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from latticedb.classify.training import train
from latticedb.demo.symbols import draw_symbol
from latticedb.formats.samples import Pictures
from latticedb.options import TrainOptions
from latticedb.spotting.boxes import Hit
from latticedb.spotting.evaluation import score_hits
from latticedb.spotting.spotter import Spotter

NAMES = ("diode", "door", "gate-valve", "lamp", "pump", "transformer")


def learn(examples, **options):
    """Train a classifier on a mapping from each class to its one image."""
    names = tuple(examples)
    return train(Pictures(names, names, tuple(examples.values())), TrainOptions(**options))


@cache
def library_content():
    return learn({name: draw_symbol(name) for name in NAMES})


@cache
def library_spotter():
    return Spotter(library_content())


def blank(height, width):
    return np.full((height, width), 255, np.uint8)


def put(sheet, image, label, x, y):
    """Draw the image with its top left corner here, and give its true box."""
    window = sheet[y : y + image.shape[0], x : x + image.shape[1]]
    np.minimum(window, image, out=window)
    left, top, width, height = cv2.boundingRect((image < 128).view(np.uint8))
    return Hit(label, x + left, y + top, x + left + width, y + top + height)


def written(sheet, text, x, y, size, family="DejaVu Sans"):
    """A copy of the sheet with text on it, whose size is in pixels."""
    image = Image.fromarray(sheet)
    font = ImageFont.truetype(font_manager.findfont(family), size)
    ImageDraw.Draw(image).multiline_text((x, y), text, 0, font, spacing=size // 2)
    return np.array(image)


def tally(hits, truth):
    """How many are right, found and true."""
    total = score_hits({"": hits}, {"": truth}).total
    return total.right, total.found, total.true


def all_right(hits, truth):
    """Assert that every true symbol has its hit, and that there is no other hit."""
    assert tally(hits, truth) == (len(truth),) * 3, [
        (hit.label, *hit.box, hit.confidence) for hit in hits
    ]
