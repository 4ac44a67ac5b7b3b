"""Ink and its colour: how much of it lies on a pixel, whether it has a hue, and its name.

Ink is measured by the light that it *absorbs*: how much darker than the paper it makes each of red,
green and blue. Its amount is the greatest of the three, and its chroma the greatest less the least.
"""

from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from latticedb.arrays import Floats, Grey, Pixels
from latticedb.formats.colour import each_pixel_converted

Tones: TypeAlias = NDArray[np.float32]
"""Amounts of ink, from 0 on paper to 1."""

_FRINGE = 0.04  # the chroma that JPEG and scanners give to grey ink
_CHROMA_GAIN = 2.5  # lets a muted colour, such as teal or brown, count as wholly coloured
_BLACK = 0.8  # the amount of colourless ink from which it is black, and not grey
_EXTREMES = 0.02, 99.98  # percentiles for darkest and lightest, since ink may be very sparse
_SAMPLED_ROWS = 400  # that stand for the sheet in its statistics
_NO_INK = 1e-6  # stands in for an amount of 0, so that bare paper can be divided by its amount
# Each name holds for hues up to so many degrees. The borders lie between CAD's usual pens.
_HUES = {18: "red", 45: "orange", 72: "yellow", 160: "green", 195: "cyan", 258: "blue"}
_HUES |= {287: "purple", 340: "magenta", 361: "red"}
# Red is at both ends of the circle of hues. So these are the distinct names, and for each range of
# hues the index of its name.
_NAMES, _NAME_OF_HUE = np.unique([*_HUES.values()], return_inverse=True)


class Ink(NamedTuple):
    """The ink on some pixels, and the part of it that has a hue."""

    whole: Tones
    coloured: Tones

    @property
    def colourless(self) -> Tones:
        return self.whole - self.coloured


def absorbed(pixels: Pixels, paper: NDArray[np.generic], is_dark: bool) -> list[Tones]:
    """For each channel, how far each pixel lies from the paper, as a share of the way to black.

    On dark paper it is the way to white. The last axis of `pixels` and of `paper` is the channel.
    """
    channels = []
    for at in range(pixels.shape[-1]):
        level = paper[..., at].astype(np.float32)
        # The way from the paper to black, or to white. It is never 0, since it is a divisor.
        span = np.minimum(level - 255, -1) if is_dark else np.maximum(level, 1)
        # Here and in `ink_of`, working in place keeps the patches in the processor's cache.
        channel = pixels[..., at].astype(np.float32)
        np.subtract(level, channel, out=channel)
        channel /= span
        channels.append(channel.clip(0, np.inf, out=channel))
    return channels


def ink_of(channels: list[Tones]) -> Ink:
    """The amount of ink and its coloured part, from the channels that `absorbed` gives."""
    if len(channels) == 1:
        return Ink(channels[0], np.zeros_like(channels[0]))
    red, green, blue = channels
    whole = np.maximum(red, green)
    np.maximum(whole, blue, out=whole)
    least = np.minimum(red, green)
    np.minimum(least, blue, out=least)
    chroma = np.subtract(whole, least, out=least)
    chroma -= _FRINGE
    chroma *= _CHROMA_GAIN
    chroma.clip(0, np.inf, out=chroma)
    return Ink(whole, np.minimum(whole, chroma, out=chroma))


def with_channels(pixels: Pixels) -> Pixels:
    """A grey image gets an axis for its one channel."""
    return pixels if pixels.ndim == 3 else pixels[..., None]


def has_dark_paper(sheet: Grey) -> bool:
    """Whether the ink is lighter than the paper, as on a screenshot or a negative."""
    rows = sheet[:: max(1, len(sheet) // _SAMPLED_ROWS)]
    low, middle, high = np.percentile(rows, [_EXTREMES[0], 50, _EXTREMES[1]])
    # Most pixels are paper, so the median is the paper's grey. The ink is the farther extreme.
    return bool(middle - low < high - middle)


def coloured_only(sheet: Pixels, paper: Pixels, is_dark: bool) -> Grey:
    """The sheet's coloured ink, dark on white, without whatever is black or grey."""
    return each_pixel_converted(
        sheet, paper, lambda colours: 255 - 255 * ink_of(absorbed(colours, paper, is_dark)).coloured
    )


def tints(channels: Floats, is_dark: bool) -> Floats:
    """Each row of absorbed channels as a point about (0, 0, 0), which is black or grey.

    A pure hue lies at a distance near 1. A line's tint does not depend on how thin it is.
    """
    shares = channels / np.maximum(channels.max(axis=-1, keepdims=True), _NO_INK)
    away = np.broadcast_to(shares - shares.mean(axis=-1, keepdims=True), (*shares.shape[:-1], 3))
    # On light paper, ink shows the colours that it does not absorb. On dark paper, those it adds.
    return np.asarray(away if is_dark else -away)


def colour_name(channels: Floats, is_dark: bool) -> str:
    """The commonest colour of some inked pixels, given as one row of absorbed channels each."""
    ink = ink_of(list(channels.T.astype(np.float32)))
    if ink.coloured.sum() <= ink.colourless.sum():
        # Thin lines reach their pen's full strength in few places.
        is_full = ink.whole.max(initial=0) >= _BLACK
        return ("white" if is_dark else "black") if is_full else "grey"
    shown = (channels if is_dark else 1 - channels).astype(np.float32)
    hues = cv2.cvtColor(np.ascontiguousarray(shown[None]), cv2.COLOR_RGB2HSV)[0, :, 0]
    amounts = np.bincount(_NAME_OF_HUE[np.searchsorted([*_HUES], hues)], ink.coloured)
    return str(_NAMES[amounts.argmax()])
