"""The baseline for spotting: OpenCV's normalised cross-correlation over scales and rotations."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import cv2
import numpy as np

from latticedb.arrays import Grey
from latticedb.formats.images import read_image
from latticedb.formats.samples import Pictures
from latticedb.images.cleaning import coverage
from latticedb.images.copies import turned
from latticedb.spotting.boxes import Box, Hit
from latticedb.spotting.examples import origin_of
from latticedb.spotting.overlaps import apart
from latticedb.spotting.scoring import score_hits

SCALES = (0.85, 1.0, 1.2, 1.45)
"""For examples whose size on the sheet is not known."""
_THRESHOLDS = np.arange(0.5, 1, 0.02)  # correlations, among which each class gets its best
_MARGIN = 2  # reduced pixels of paper around a template
_WORKING_SIZE = 32  # pixels along the usual example; the time grows with its square
_SMALLEST_SIDE = 8  # reduced pixels that every example keeps along its shorter side
_MOST_PEAKS = 1500  # of a class on a sheet: many times as many as any has symbols
_SAME = 0.97  # correlation from which two poses of a class are one
_WORTH = 0.3
"""Hits raise the total F1 while their precision is over half of it."""

Boxes = Mapping[str, Sequence[Hit]]


class TemplateMatcher:
    """Sheets and examples are reduced until the usual example is 32 pixels long, and blurred a
    little, which makes up for the steps between scales and between angles."""

    def __init__(
        self,
        examples: Pictures,
        angles: Iterable[float],
        scales: Iterable[float] = SCALES,
        *,
        mirror: bool = False,
        per_class: int = 2,
    ) -> None:
        self._boxed = all(isinstance(one, bytes) and origin_of(one) for one in examples.images)
        classes = defaultdict(list)
        for label, source in zip(examples.labels, examples.images, strict=True):
            classes[str(label)].append(255 - coverage(read_image(source)))
        images = [(label, image) for label, own in classes.items() for image in own[:per_class]]
        usual = np.median([max(image.shape) for _, image in images])
        least = min(min(image.shape) for _, image in images)
        self._zoom = min(1.0, max(_WORKING_SIZE / float(usual), _SMALLEST_SIDE / least))
        images += [(label, image[:, ::-1].copy()) for label, image in images if mirror]
        self._templates: list[tuple[str, Grey]] = []
        for (label, image), angle, scale in product(images, angles, scales):
            new = self._reduced(self._framed(turned(image, angle, scale)))
            if not any(label == other and _same(new, old) for other, old in self._templates):
                self._templates.append((label, new))

    def spot(self, sheet: Grey) -> list[Hit]:
        """The peaks above the least threshold that no higher peak of their class overlaps."""
        small, peaks = self._reduced(sheet), defaultdict(list)
        for label, template in self._templates:
            scores = cv2.matchTemplate(small, template, cv2.TM_CCOEFF_NORMED)
            tops = (scores > _THRESHOLDS[0]) & (
                scores == cv2.dilate(scores, np.ones((9, 9), np.uint8))
            )
            height, width = np.subtract(template.shape, 2 * _MARGIN).tolist()
            for y, x in np.argwhere(tops)[np.argsort(-scores[tops])[:_MOST_PEAKS]].tolist():
                sides = (x, y, x + width, y + height)
                box = Box(*(round((side + _MARGIN) / self._zoom) for side in sides))
                peaks[label].append(Hit(label, *box, float(scores[y, x])))
        return [hit for own in peaks.values() for hit in _highest(own, _MOST_PEAKS)]

    def _framed(self, image: Grey) -> Grey:
        x, y, width, height = cv2.boundingRect((image < 200).view(np.uint8))
        if self._boxed:  # keep the box's margins, as the true boxes do
            edge = 2 + max(image.shape) // 18
            x, y, height, width = edge, edge, *np.subtract(image.shape, 2 * edge).tolist()
        margin = round(_MARGIN / self._zoom)
        return np.pad(image[y : y + height, x : x + width], margin, constant_values=255)

    def _reduced(self, image: Grey) -> Grey:
        small = cv2.resize(image, None, fx=self._zoom, fy=self._zoom, interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.GaussianBlur(small, (0, 0), 0.8))


def _same(one: Grey, other: Grey) -> bool:
    """A symmetric symbol need not be tried twice."""
    return one.shape == other.shape and np.corrcoef(one.ravel(), other.ravel())[0, 1] > _SAME


def at_best_thresholds(peaks: Boxes, truth: Boxes) -> dict[str, list[Hit]]:
    """The hits if each class has the threshold that is best on these very sheets."""
    reports = {
        least: score_hits(
            {sheet: [hit for hit in on if hit.confidence > least] for sheet, on in peaks.items()},
            truth,
        ).classes
        for least in _THRESHOLDS.tolist()
    }
    best: dict[str, tuple[float, float]] = defaultdict(lambda: (0.0, 1.0))
    for least, classes in reports.items():
        for label, score in classes.items():
            best[label] = max(best[label], (score.right - _WORTH * score.found, least))
    return {
        sheet: _highest(hit for hit in on if hit.confidence > best[hit.label][1])
        for sheet, on in peaks.items()
    }


def _highest(hits: Iterable[Hit], most: int | None = None) -> list[Hit]:
    return apart(sorted(hits, key=lambda hit: -hit.confidence)[:most])
