"""Small vector plans for the tests. Lengths are in points, from the bottom left corner.

Shapes are written in PDF's operators, each of which follows its operands:

    m, l, c   move, line, Bézier curve     re       rectangle (x, y, width, height)
    S, s      stroke, close and stroke     f, b     fill, close and fill and stroke
    RG, G     colour or grey of strokes    rg, g    colour or grey of fills and text
    w         pen width                    cm       affine map
    q, Q      save and restore the state   BT, ET   begin and end text
    Tf        font and size                Td, Tj   place and show text
"""

import math

from latticedb.classify.training import train
from latticedb.formats.samples import Pictures
from latticedb.options import TrainOptions
from latticedb.spotting.boxes import Box, Hit
from latticedb.spotting.examples import cut_example
from latticedb.spotting.sheets import open_page
from latticedb.spotting.spotter import Spotter
from tests.formats.test_pdf import pdf

PIXELS = 300 / 72  # to a point
WIDTH, HEIGHT = 240, 144
PENS = {
    "red": "1 0 0",
    "green": "0 0.6 0",
    "blue": "0 0 1",
    "orange": "1 0.6 0.3",
    "black": "0 0 0",
    "grey": "0.6 0.6 0.6",
}


def circle(radius, paint="S"):
    """A circle about the origin, as four Bézier curves."""
    r = radius
    k = 0.5523 * radius  # from a quarter circle's end to its control point
    return (
        f"{r} 0 m {r} {k} {k} {r} 0 {r} c {-k} {r} {-r} {k} {-r} 0 c "
        f"{-r} {-k} {-k} {-r} 0 {-r} c {k} {-r} {r} {-k} {r} 0 c {paint} "
    )


def lettered(text):
    """A square, 12 points across, with this text in it."""
    return f"-6 -6 12 12 re S BT /F 6 Tf -4 -2.1 Td ({text}) Tj ET"


# Each of these is 12 points across.
LAMP = circle(6) + "-4.2 -4.2 m 4.2 4.2 l S -4.2 4.2 m 4.2 -4.2 l S"
SPEAKER = "-6 -2 m -2 -2 l 6 -6 l 6 6 l -2 2 l -6 2 l s -2 -2 m -2 2 l S 1 0 m 6 0 l S"


class Plan:
    """A page that is being drawn. `truth` holds the true box of each symbol on it, in pixels."""

    def __init__(self, background="", size=(WIDTH, HEIGHT)):
        self.width, self.height = size
        self.content = f"q {background} Q "
        self.truth = []

    def put(self, shape, label, x, y, pen="black", degrees=0, scale=1, radius=6):
        """Draw a shape about (x, y), and return its box, which reaches `radius` points each way.

        A shape without a label is drawn, but is no symbol. The pen's width ignores the scale.
        """
        cos, sin = (scale * part(math.radians(degrees)) for part in (math.cos, math.sin))
        style = f"{PENS[pen]} RG {PENS[pen]} rg {0.5 / scale:f} w"
        self.content += f"q {style} {cos:f} {sin:f} {-sin:f} {cos:f} {x} {y} cm {shape} Q "
        reach = radius * scale + 0.6
        sides = x - reach, self.height - y - reach, x + reach, self.height - y + reach
        hit = Hit(label, *Box.of([PIXELS * side for side in sides]), colour=pen)
        if label:
            self.truth.append(hit)
        return hit

    def page(self, shift=0):
        """The plan as an opened PDF page, moved right and up by `shift` points."""
        font = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
        entries = f"/MediaBox[0 0 {self.width} {self.height}]/Resources<<{font}>>"
        return open_page(pdf(f"1 0 0 1 {shift} {shift} cm {self.content}", entries))


def taught(page, hits, legend=None):
    """A spotter whose examples are cut from the page at these hits."""
    images = tuple(cut_example(page, hit.box, legend) for hit in hits)
    names = tuple(map(str, range(len(hits))))
    labels = tuple(hit.label for hit in hits)
    return Spotter(train(Pictures(names, labels, images), TrainOptions()))
