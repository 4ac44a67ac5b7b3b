"""The baseline for spotting: OpenCV's normalised cross-correlation over scales and rotations."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

import cv2
import numpy as np

from latticedb.arrays import Grey
from latticedb.formats.images import read_image
from latticedb.formats.samples import Pictures
from latticedb.spotting.boxes import Box, Hit
from latticedb.spotting.overlaps import apart
from latticedb.vision.cleaning import coverage
from latticedb.vision.noise import turned

SCALES = (0.85, 1.0, 1.2, 1.45)
THRESHOLDS = np.arange(0.5, 0.96, 0.025)
_WORKING_SIZE = 32
_PER_CLASS = 2


class TemplateMatcher:
    """Sheets and examples are reduced until the usual example is 32 pixels long, and blurred a
    little, which makes up for the steps between scales and between angles."""

    def __init__(self, examples: Pictures, angles: Iterable[float]) -> None:
        classes = defaultdict(list)
        for label, source in zip(examples.labels, examples.images, strict=True):
            classes[str(label)].append(255 - coverage(read_image(source)))
        images = [(label, image) for label, own in classes.items() for image in own[:_PER_CLASS]]
        usual = np.median([max(image.shape) for _, image in images])
        self._zoom = min(1.0, _WORKING_SIZE / float(usual))
        self._templates = [
            (label, self._reduced(_trimmed(turned(image, angle, scale))))
            for (label, image), angle, scale in product(images, angles, SCALES)
        ]

    def spot(self, sheet: Grey) -> list[Hit]:
        """The peaks above the least threshold that no higher peak overlaps."""
        small, peaks = self._reduced(sheet), []
        for label, template in self._templates:
            scores = cv2.matchTemplate(small, template, cv2.TM_CCOEFF_NORMED)
            tops = (scores > THRESHOLDS[0]) & (scores == cv2.dilate(scores, np.ones((9, 9))))
            height, width = template.shape
            for y, x in np.argwhere(tops).tolist():
                box = Box(*(round(side / self._zoom) for side in (x, y, x + width, y + height)))
                peaks.append(Hit(label, *box, float(scores[y, x])))
        return apart(sorted(peaks, key=lambda hit: -hit.confidence))

    def _reduced(self, image: Grey) -> Grey:
        small = cv2.resize(image, None, fx=self._zoom, fy=self._zoom, interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.GaussianBlur(small, (0, 0), 0.8))


def above(hits: Sequence[Hit], threshold: float) -> list[Hit]:
    return [hit for hit in hits if hit.confidence > threshold]


def _trimmed(image: Grey) -> Grey:
    x, y, width, height = cv2.boundingRect((image < 200).view(np.uint8))
    return image[y : y + height, x : x + width]
