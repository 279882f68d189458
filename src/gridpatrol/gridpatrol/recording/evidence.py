"""Makes the evidence of an inspection: the frame at its full depth, and its annotated picture."""

import hashlib
import io
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2

from gridpatrol.detection.prepare import resize
from gridpatrol.imaging.frame import Array, Frame, printable
from gridpatrol.imaging.radiometric import embedded_photo
from gridpatrol.inspection import Inspection
from gridpatrol.reporting.overlay import annotate, jpeg

PHOTO_SIDE = 1280


def collect(inspection: Inspection, at: datetime, beside: Array | None = None) -> dict[str, Any]:
    """A row for the evidence table, with the contents of its files.

    `beside` is the photo that the colour camera took at the same time.
    """
    if beside is None and inspection.frame.taken:
        beside = embedded_photo(Path(inspection.frame.source))
    photo = None if beside is None else jpeg(resize(beside, min(PHOTO_SIDE / max(beside.shape[:2]), 1)), 85)
    (raw_type, raw), picture = _encode(inspection.frame), jpeg(annotate(inspection))
    return {
        "id": hashlib.sha256(raw + picture).hexdigest()[:24],
        "at": at,
        "source": printable(inspection.frame.source),
        "raw_type": raw_type,
        "size": len(raw) + len(picture) + len(photo or b""),
        "has_photo": photo is not None,
        "photo": photo,
        "raw": raw,
        "picture": picture,
    }


def _encode(frame: Frame) -> tuple[str, bytes]:
    if frame.kind == "visible":
        return "jpg", jpeg(frame.pixels, 95)
    if frame.pixels.dtype.kind != "f":
        return "png", cv2.imencode(".png", frame.pixels)[1].tobytes()
    import tifffile

    stream, unit = io.BytesIO(), "Unit: C" if frame.has_temperatures else "Raw counts"
    tifffile.imwrite(
        stream, frame.pixels, compression="zlib", compressionargs={"level": 1}, description=unit, metadata=None
    )
    return "tiff", stream.getvalue()
