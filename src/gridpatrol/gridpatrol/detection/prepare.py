"""Converts a frame's pixels to the network's input. Training and inspection both use it."""

import cv2

from gridpatrol.detection.card import Input
from gridpatrol.imaging import tone
from gridpatrol.imaging.frame import Array


def resize(pixels: Array, factor: float) -> Array:
    size = max(round(pixels.shape[1] * factor), 1), max(round(pixels.shape[0] * factor), 1)
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        # Exact halving has a fast path; a general area filter is several times slower on a 4K photo.
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return pixels if size == pixels.shape[1::-1] else cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)


def prepare(pixels: Array, spec: Input) -> tuple[Array, float]:
    """An 8-bit picture scaled to fit the network's input, and the scale factor. It is grey for thermal, else BGR."""
    factor = min(spec.width / pixels.shape[1], spec.height / pixels.shape[0])
    if spec.kind == "visible":
        picture = resize(pixels, factor)
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if spec.otsu else picture
    else:
        picture = grey = tone.equalise(resize(tone.heat(pixels), factor))
    if spec.otsu:
        mask = cv2.dilate(tone.foreground(grey), cv2.getStructuringElement(cv2.MORPH_RECT, (5, 5)))
        picture = cv2.bitwise_and(picture, picture, mask=mask)
    return picture, factor


def pad(picture: Array, spec: Input) -> Array:
    """Fill the input to the right and below with black, as height x width x channels."""
    below, right = spec.height - picture.shape[0], spec.width - picture.shape[1]
    padded = cv2.copyMakeBorder(picture, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(0, 0, 0))
    return padded.reshape(spec.height, spec.width, spec.channels)
