"""The pictures of a report entry, made small enough that hundreds fit in one HTML file."""

import base64
from dataclasses import dataclass
from datetime import datetime

import cv2
import numpy as np

from gridpatrol.detection.prepare import resize
from gridpatrol.findings import Finding
from gridpatrol.imaging import palettes
from gridpatrol.imaging.files import decode
from gridpatrol.imaging.frame import Array
from gridpatrol.reporting.overlay import jpeg
from gridpatrol.storage import evidence
from gridpatrol.storage.database import Row

WIDTH = 560


@dataclass(frozen=True)
class Pictures:
    main: str
    scale: tuple[float, float] | None
    photo: str | None
    photo_taken: datetime


def data_url(picture: Array) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg(picture, 78)).decode()


def scale_bar() -> str:
    return data_url(palettes.known()["iron"].paint(np.tile(np.arange(256, dtype=np.uint8), (8, 1))))


def _fitted(picture: Array) -> tuple[Array, float]:
    factor = WIDTH / max(picture.shape[:2])
    return resize(picture, factor).copy(), factor


def pictures(stored: Row, finding: Finding, marked: bool, with_photo: Row) -> Pictures | None:
    """The pictures for one finding, from the evidence row `stored` and the colour photo of the row `with_photo`.

    `marked` means that the finding was made on the stored frame itself, so that its box can be drawn there.
    """
    celsius, scale = evidence.temperatures(stored), None
    if celsius is not None and marked:
        scale = low, high = evidence.usual_range(celsius)
        grey = (np.nan_to_num((celsius - low) / (high - low)).clip(0, 1) * 255).astype(np.uint8)
        main, factor = _fitted(palettes.known()["iron"].paint(grey))
        x0, y0, x1, y1 = (round(edge * factor) for edge in finding.box)
        for colour, thickness in (((0, 0, 0), 4), ((255, 255, 120), 2)):
            cv2.rectangle(main, (x0 - 3, y0 - 3), (x1 + 3, y1 + 3), colour, thickness)
        if finding.peak:
            cv2.drawMarker(
                main, [round((edge + 0.5) * factor) for edge in finding.peak], (0, 0, 0), cv2.MARKER_CROSS, 11
            )
    elif stored["picture"]:
        main = _fitted(decode(stored["picture"]))[0]
    else:
        return None
    photo = with_photo["photo"] and data_url(_fitted(decode(with_photo["photo"]))[0])
    return Pictures(data_url(main), scale, photo, with_photo["at"])
