"""What cameras and scanners make of a drawing that is black on white."""

import cv2
import numpy as np


def grey(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def lit(image, light):
    """Ink and paper under a light that is a function of x and y, each from 0 to 1."""
    y, x = np.mgrid[0 : 1 : image.shape[0] * 1j, 0 : 1 : image.shape[1] * 1j]
    return grey((30 + 0.85 * image) * light(x, y))


def ramp(x, y):
    return 0.35 + 0.65 * x


def vignette(x, y):
    return 1 - 1.1 * ((x - 0.4) ** 2 + (y - 0.5) ** 2)


def shadow(x, y):
    return np.where(x + 0.3 * y > 0.7, 0.55, 1)


def grainy(image, deviation):
    return grey(image + np.random.default_rng(0).normal(0, deviation, image.shape))


def speckled(image, share):
    return np.where(np.random.default_rng(0).random(image.shape) < share, 255 - image, image)


def padded(image, margin):
    return np.pad(image, margin, constant_values=255)


def tight(image):
    x, y, width, height = cv2.boundingRect(255 - image)
    return image[y : y + height, x : x + width]


def dusty(image):
    page = padded(image, 300)
    for centre in [(20, 40), (700, 90), (380, 690)]:
        cv2.circle(page, centre, 2, 0, -1)
    return page


def as_jpeg(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 20])[1], 0)


SCANS = {
    "white on black": lambda image: 255 - image,
    "cut to its bounds": tight,
    "cut to its bounds, white on black": lambda image: 255 - tight(image),
    "faint": lambda image: grey(200 + 0.16 * image),
    "lit from one side": lambda image: lit(image, ramp),
    "white on black, lit from one side": lambda image: lit(255 - image, ramp),
    "vignetted": lambda image: lit(image, vignette),
    "half in shadow": lambda image: lit(image, shadow),
    "grainy": lambda image: grainy(40 + 0.7 * image, 15),
    "small on a grainy page": lambda image: grainy(lit(padded(image, 220), ramp), 5),
    "small on a blackboard": lambda image: grainy(30 + 0.6 * (255 - padded(image, 150)), 10),
    "speckled": lambda image: speckled(image, 0.03),
    "on a dusty page": dusty,
    "as a poor JPEG": as_jpeg,
}
