"""Random changes of exposure, colour, focus and noise. None of them moves a box."""

import cv2
import numpy as np

from gridpatrol.imaging.frame import Array


def relight(picture: Array, rng: np.random.Generator, strength: float) -> Array:
    if not strength:
        return picture
    picture = _thermal(picture, rng, strength) if picture.ndim == 2 else _colour(picture, rng, strength)
    height, width = picture.shape[:2]
    if rng.random() < 0.2 * strength:
        factor = rng.uniform(0.4, 0.9)
        small = cv2.resize(picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)
        picture = cv2.resize(small, (width, height), interpolation=cv2.INTER_LINEAR)
    elif rng.random() < 0.15 * strength:
        picture = cv2.addWeighted(picture, 1.8, cv2.GaussianBlur(picture, (5, 5), 0), -0.8, 0)
    if rng.random() < 0.3 * strength:
        noise = rng.integers(0, 256, picture.shape, np.uint8)
        amount = rng.uniform(0.01, 0.09)
        picture = cv2.addWeighted(picture, 1, noise, amount, -127.5 * amount)
    if rng.random() < 0.15 * strength:
        encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))])[1]
        picture = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))
    return picture


def _thermal(grey: Array, rng: np.random.Generator, strength: float) -> Array:
    """Vary a thermogram's tone curve, as another sky, gain or palette would, and add uneven warmth.

    Hot spots are added too, so that the model still recognises equipment that has a fault.
    """
    height, width = grey.shape
    if rng.random() < 0.3 * strength:
        warmth = cv2.resize(rng.integers(0, 256, (3, 4), np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)
        share = rng.uniform(0.05, 0.25)
        grey = cv2.addWeighted(grey, 1 - share, warmth, share, 0)
    knots = np.concatenate([[0], np.cumsum(np.exp(rng.normal(0, 0.5 * strength, 5)))])
    curve = np.interp(np.arange(256), np.linspace(0, 255, 6), knots / knots[-1])
    curve = (curve - 0.5) * np.exp(rng.normal(0, 0.12 * strength)) + 0.5 + rng.normal(0, 0.05 * strength)
    grey = cv2.LUT(grey, (curve.clip(0, 1) * 255).astype(np.uint8))
    if rng.random() < 0.25 * strength:
        heat = np.zeros_like(grey)
        for x, y in rng.integers(0, (width, height), (int(rng.integers(1, 6)), 2)).tolist():
            cv2.circle(heat, (x, y), int(rng.integers(2, 8)), (200,), -1)
        grey = cv2.add(grey, cv2.blur(heat, (5, 5)))
    return 255 - grey if rng.random() < 0.06 * strength else grey


def _colour(photo: Array, rng: np.random.Generator, strength: float) -> Array:
    grey = np.tile([0.114, 0.587, 0.299], (3, 1))
    mixing = grey + (np.eye(3) - grey) * np.exp(rng.normal(0, 0.3 * strength))
    photo = cv2.transform(photo, mixing * np.exp(rng.normal(0, 0.05 * strength, (3, 1))))
    curve = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.2 * strength)) * np.exp(rng.normal(0, 0.18 * strength))
    return cv2.LUT(photo, ((curve + rng.normal(0, 0.03 * strength)).clip(0, 1) * 255).astype(np.uint8))
