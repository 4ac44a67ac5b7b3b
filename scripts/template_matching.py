"""The baseline for spotting: normalised cross-correlation, in colour.

An example is tried at the size at which it is given, in its eight axis-aligned poses. The
correlation is OpenCV's TM_CCOEFF_NORMED. It is computed here so that all the poses share one
Fourier transform of each tile of the sheet, and so that blank tiles are skipped.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, reduce
from itertools import product

import cv2
import numpy as np

from latticedb.arrays import Pixels
from latticedb.spotting.boxes import Box, Hit, overlaps, sides
from latticedb.spotting.evaluation import score_hits
from latticedb.spotting.raster.colours import Tones, with_channels

THRESHOLDS = np.arange(0.5, 1, 0.025).tolist()
_WORKING_SIZE = 48  # pixels along an example; a larger one is reduced, and the sheet with it
_SMALLEST_SIDE = 12  # reduced pixels that an example keeps along its shorter side
_BLUR = 0.7  # pixels; makes up for where a copy falls on the grid
_MOST_PEAKS = 10_000  # on a sheet: many times as many as any has symbols
_TILE = 256  # pixels a side, or more for large examples
_BLANK = 1.0  # standard deviation in grey levels, below which a window shows nothing
_SAME_POSE = 0.98  # correlation from which two poses of a symmetric example are one
_SAME_PLACE_IOU = 0.3  # intersection over union, from which the lower of two peaks is dropped

Boxes = Mapping[str, Sequence[Hit]]


def correlation_peaks(sheet: Pixels, examples: Iterable[tuple[str, Pixels]]) -> list[Hit]:
    """The highest peak at each place. Its confidence is the correlation."""
    by_factor = defaultdict(list)
    for label, image in examples:
        long, short = sorted(image.shape[:2], reverse=True)
        by_factor[max(1, min(long // _WORKING_SIZE, short // _SMALLEST_SIDE))].append(
            (label, image)
        )
    peaks: list[Hit] = []
    for factor, own in by_factor.items():
        poses = [
            (label, with_channels(pose))
            for label, image in own
            for pose in _poses(_reduced(_with_channels_of(sheet, image), factor))
        ]
        for label, box, correlation in _peaks(with_channels(_reduced(sheet, factor)), poses):
            peaks.append(Hit(label, *Box(*(factor * side for side in box)), correlation))
    return _non_maximum_suppression(peaks)


def above(peaks: Boxes, threshold: float) -> dict[str, list[Hit]]:
    return {name: [hit for hit in on if hit.confidence > threshold] for name, on in peaks.items()}


def best_threshold(peaks: Boxes, truth: Boxes) -> float:
    """In hindsight, which favours the baseline."""
    return float(max(THRESHOLDS, key=lambda least: score_hits(above(peaks, least), truth).total.f1))


def _reduced(image: Pixels, factor: int) -> Pixels:
    small = cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(small, (0, 0), _BLUR))


def _poses(image: Pixels) -> list[Pixels]:
    poses: list[Pixels] = []
    for side in (image, image[:, ::-1]):
        for turns in range(4):
            pose = np.rot90(side, turns).copy()
            alike = (other for other in poses if other.shape == pose.shape)
            if all(np.corrcoef(pose.ravel(), one.ravel())[0, 1] < _SAME_POSE for one in alike):
                poses.append(pose)
    return poses


def _with_channels_of(sheet: Pixels, image: Pixels) -> Pixels:
    if image.ndim == sheet.ndim:
        return image
    change = cv2.COLOR_RGB2GRAY if image.ndim == 3 else cv2.COLOR_GRAY2RGB
    return np.asarray(cv2.cvtColor(image, change))


def _peaks(sheet: Pixels, poses: Sequence[tuple[str, Pixels]]) -> Iterator[tuple[str, Box, float]]:
    """The best pose at each local maximum of the correlation."""
    margin = max(max(pose.shape[:2]) for _, pose in poses) // 2 + 1
    side = cv2.getOptimalDFTSize(max(_TILE, 8 * margin))
    step = side - 2 * margin
    padded = np.pad(sheet, ((margin, side), (margin, side), (0, 0)), mode="edge")
    kernels = [(pose.shape[:2], _kernel_spectra(pose, side)) for _, pose in poses]
    for top, left in product(range(0, sheet.shape[0], step), range(0, sheet.shape[1], step)):
        tile = padded[top : top + side, left : left + side]
        if np.ptp(tile, axis=(0, 1)).max() <= 2 * _BLANK:
            continue
        scores = np.stack([*_correlations(tile, kernels)])
        best = scores.max(axis=0)
        is_top = (best > THRESHOLDS[0]) & (best == cv2.dilate(best, np.ones((7, 7), np.uint8)))
        for y, x in np.argwhere(is_top[margin:-margin, margin:-margin]).tolist():
            here = scores[:, y + margin, x + margin]
            label, pose = poses[here.argmax()]
            height, width = pose.shape[:2]
            x0 = left + x - width // 2
            y0 = top + y - height // 2
            yield label, Box(x0, y0, x0 + width, y0 + height), float(here.max())


def _kernel_spectra(pose: Pixels, side: int) -> list[Tones]:
    """The spectrum of each channel of a pose, with zero mean and unit norm, centred on (0, 0)."""
    height, width = pose.shape[:2]
    centred = pose - pose.mean(axis=(0, 1))
    kernel = np.pad(centred, ((0, side - height), (0, side - width), (0, 0)))
    kernel = np.roll(kernel, (-(height // 2), -(width // 2)), axis=(0, 1))
    return _spectra((kernel / np.linalg.norm(centred)).astype(np.float32))


def _spectra(image: Tones) -> list[Tones]:
    return [np.asarray(cv2.dft(channel), np.float32) for channel in cv2.split(image)]


def _correlations(
    tile: Pixels, kernels: Sequence[tuple[tuple[int, ...], list[Tones]]]
) -> Iterator[Tones]:
    """For each kernel's shape and spectra, its correlation with the window around each pixel."""
    centred = (tile - tile.mean(axis=(0, 1))).astype(np.float32)
    spectra = _spectra(centred)
    channels = cv2.split(centred)
    squares = (centred**2).sum(axis=2)

    @cache
    def norms(height: int, width: int) -> Tones:
        variances = cv2.blur(squares, (width, height))
        for channel in channels:
            variances -= cv2.blur(channel, (width, height)) ** 2
        return np.asarray(np.sqrt(np.maximum(variances, _BLANK**2) * (height * width)))

    for shape, own in kernels:
        products = (
            cv2.mulSpectrums(*pair, 0, conjB=True) for pair in zip(spectra, own, strict=True)
        )
        sums = cv2.idft(reduce(np.add, products), flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)
        yield np.asarray(sums / norms(*shape))


def _non_maximum_suppression(peaks: Sequence[Hit]) -> list[Hit]:
    ordered = sorted(peaks, key=lambda hit: -hit.confidence)[:_MOST_PEAKS]
    boxes = sides([hit.box for hit in ordered])
    left = np.arange(len(ordered))
    kept = []
    while len(left):
        kept.append(ordered[left[0]])
        left = left[overlaps(boxes[left[0]], boxes[left])[0] < _SAME_PLACE_IOU]
    return kept
