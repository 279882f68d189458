"""The annotated picture of an inspection."""

from collections.abc import Sequence

import cv2
import numpy as np

from gridpatrol.detection.prepare import resize
from gridpatrol.findings import Finding, Grade
from gridpatrol.geometry import Box, area
from gridpatrol.imaging import palettes, tone
from gridpatrol.imaging.frame import Array, Frame, quantiles, sample
from gridpatrol.inspection import Inspection
from gridpatrol.inspectors.defect_rules import NUMERALS
from gridpatrol.site.model import TaughtPart

Colour = tuple[int, int, int]
GRADE_COLOURS: dict[Grade, Colour] = {
    "normal": (170, 170, 170),
    "unknown": (255, 255, 255),
    "general": (255, 220, 80),
    "serious": (0, 170, 255),
    "critical": (50, 50, 255),
}
"""In BGR."""
PART_COLOUR = (150, 230, 150)
GROUP_COLOURS = (255, 220, 80), PART_COLOUR, (255, 150, 255), (120, 255, 255), (255, 170, 150)
SIDES = (768, 1920)
FONT, FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.45


def caption(finding: Finding) -> str:
    """Such as 'critical: connector 118.2 C'. It is plain ASCII, which OpenCV's and RViz's fonts need."""
    reading = f" {finding.headline}".rstrip().replace("°", "")
    return f"{finding.grade}{'?' if finding.provisional else ''}: {finding.title}{reading}".encode(
        "ascii", "replace"
    ).decode()


def annotate(inspection: Inspection) -> Array:
    """A BGR picture, scaled to a size at which its captions can be read."""
    frame = inspection.frame
    canvas, factor = _canvas(frame)
    for reading in inspection.measurements:
        _outline(canvas, reading.box, factor, PART_COLOUR, 1)
        text = f"{reading.phase or ''} {reading.value:.1f}".strip().encode("ascii", "replace").decode()
        _write(canvas, text, reading.box[0] * factor, reading.box[3] * factor, PART_COLOUR, 0.8 * FONT_SCALE)
    for part in () if inspection.measurements else inspection.detections:
        _outline(canvas, part.box, factor, PART_COLOUR, 1)
        _write(canvas, part.label, part.box[0] * factor, part.box[3] * factor, PART_COLOUR, 0.8 * FONT_SCALE)
    for spot in inspection.hot_spots:
        centre = round((spot.peak[0] + 0.5) * factor), round((spot.peak[1] + 0.5) * factor)
        cv2.drawMarker(canvas, centre, (255, 255, 0), cv2.MARKER_CROSS, 11)
    for finding in reversed([finding for finding in inspection.findings if area(finding.box)]):
        _outline(canvas, finding.box, factor, GRADE_COLOURS[finding.grade], 2)
        for name, (x, y) in finding.details.marks():
            centre = round((x + 0.5) * factor), round((y + 0.5) * factor)
            cv2.circle(canvas, centre, 6, GRADE_COLOURS[finding.grade], 1, cv2.LINE_AA)
            _write(canvas, name, centre[0] + 7, centre[1] - 3, GRADE_COLOURS[finding.grade], 0.8 * FONT_SCALE)
        _write(canvas, caption(finding), finding.box[0] * factor, finding.box[1] * factor - 2, (255, 255, 255))
    level = f"oil level {NUMERALS[inspection.oil_level]}" if inspection.oil_level else None
    if footer := f"{inspection.status}: {inspection.reason}" if inspection.reason else level:
        _write(canvas, footer.encode("ascii", "ignore").decode(), 0, canvas.shape[0], (255, 255, 255))
    return canvas


def preview(frame: Frame, parts: Sequence[TaughtPart]) -> Array:
    """A point's reference, with its parts numbered as in the file, and a colour for each group."""
    canvas, factor = _canvas(frame)
    groups = list(dict.fromkeys(part.group for part in parts if part.group))
    for number, part in enumerate(parts, 1):
        colour = GROUP_COLOURS[groups.index(part.group) % len(GROUP_COLOURS)] if part.group else (255, 255, 255)
        _outline(canvas, part.box, factor, colour, 2)
        text = f"{number} {part.phase or ''}".strip().encode("ascii", "replace").decode()
        _write(canvas, text, part.box[0] * factor, part.box[1] * factor - 2, colour)
    return canvas


def _canvas(frame: Frame) -> tuple[Array, float]:
    picture = plain_picture(frame)
    side = max(picture.shape[:2])
    factor = min(max(side, SIDES[0]), SIDES[1]) / side
    return resize(picture, factor).copy(), factor


def jpeg(picture: Array, quality: int = 90) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def plain_picture(frame: Frame) -> Array:
    if frame.status == "unreadable":
        return np.zeros((48, 768, 3), np.uint8)
    if frame.pixels.ndim == 3:
        return frame.pixels
    values = tone.heat(frame.mended)
    low, high = quantiles(sample(values), 0.01)[0], float(values.max())
    # Half the palette shows the scene, and the rest is kept for what is hottest.
    linear = cv2.convertScaleAbs((values - low).clip(0), alpha=255 / max(high - low, 1e-3))
    return palettes.known()["iron"].paint(cv2.addWeighted(tone.equalise(values), 0.45, linear, 0.55, 0))


def _outline(canvas: Array, box: Box, factor: float, colour: Colour, thickness: int) -> None:
    x0, y0, x1, y1 = (round(edge * factor) for edge in box)
    cv2.rectangle(canvas, (x0, y0), (x1, y1), colour, thickness)


def _write(canvas: Array, text: str, x: float, y: float, colour: Colour, scale: float = FONT_SCALE) -> None:
    """Text on a dark strip whose lower left corner is at x, y, moved where needed to stay in the picture."""
    (width, height), below = cv2.getTextSize(text, FONT, scale, 1)
    left, foot = max(min(round(x), canvas.shape[1] - width), 0), min(max(round(y), height + below + 2), canvas.shape[0])
    canvas[max(foot - height - below - 2, 0) : foot, left : left + width] //= 4
    cv2.putText(canvas, text, (left, foot - below), FONT, scale, colour, 1, cv2.LINE_AA)
