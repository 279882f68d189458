"""The thermal paper's segmentation, for pictures without temperatures.

Automatic gain always paints something white, so these spots say where the picture is hottest, and never how hot.
"""

import cv2
import numpy as np

from gridpatrol.geometry import window
from gridpatrol.hot_spot import HotSpot
from gridpatrol.imaging import palettes, tone
from gridpatrol.imaging.frame import Array, quantiles, sample

# The hot end of the iron palette, pale yellow and white, as lowest and highest H (0 to 180), S and V.
DEFECT_COLOURS = (((20, 0, 235), (45, 130, 255)), ((0, 0, 235), (180, 40, 255)))
IRON_LIKE = ("iron", "inferno", "hot")
MIN_SHARE = 0.0001
MAX_SPOTS = 8


def colour_spots(picture: Array) -> list[HotSpot]:
    """Merge like pixels, threshold in HSV, close, split by OTSU, and keep the equipment that holds a defect."""
    merged = cv2.medianBlur(_in_iron(picture), 3)
    hsv = cv2.cvtColor(merged, cv2.COLOR_BGR2HSV)
    defects = np.bitwise_or.reduce([cv2.inRange(hsv, np.array(low), np.array(high)) for low, high in DEFECT_COLOURS])
    side = max(picture.shape[:2]) // 128 * 2 + 3
    defects = cv2.morphologyEx(defects, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_RECT, (side, side)))
    grey = cv2.cvtColor(merged, cv2.COLOR_BGR2GRAY)
    _, bodies, body_sizes, _ = cv2.connectedComponentsWithStats(tone.foreground(grey))
    _, regions, sizes, _ = cv2.connectedComponentsWithStats(defects)
    smooth = cv2.blur(grey, (5, 5))
    spots = []
    for region in np.argsort(-sizes[1:, cv2.CC_STAT_AREA], kind="stable")[:MAX_SPOTS] + 1:
        x, y, width, height, pixels = sizes[region].tolist()
        box = x, y, x + width, y + height
        right, down = cv2.minMaxLoc(smooth[window(box)], (regions[window(box)] == region).astype(np.uint8))[3]
        body = bodies[y + down, x + right]
        if body and pixels >= max(MIN_SHARE * grey.size, 4):
            left, top, across, tall, _ = body_sizes[body].tolist()
            spots.append(HotSpot(box, (x + right, y + down), None, body=(left, top, left + across, top + tall)))
    return spots


def _in_iron(picture: Array) -> Array:
    """Repaint other palettes, grey and raw counts, so that one set of thresholds serves."""
    if picture.ndim == 3 and palettes.recognise(picture) in IRON_LIKE:
        return picture
    values = tone.heat(picture)
    low, high = (0, 255) if picture.dtype == np.uint8 else quantiles(sample(values), 0, 1)
    grey = ((values - low) * (255 / max(high - low, 1e-6))).clip(0, 255).astype(np.uint8)
    return palettes.known()["iron"].paint(grey)
