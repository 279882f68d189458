"""What a finding rests on: the frame at its full depth, and its annotated picture."""

import hashlib
import io
import math
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
from sqlalchemy import Connection, select

from gridpatrol.detection.prepare import resize
from gridpatrol.imaging.files import decode_tiff
from gridpatrol.imaging.frame import Frame, Pixels, printable, quantiles, sample
from gridpatrol.imaging.radiometric import embedded_photo
from gridpatrol.inspection import Inspection
from gridpatrol.records.database import Records, Row, add, rows
from gridpatrol.records.overlay import annotate, jpeg
from gridpatrol.records.schema import evidence, findings
from gridpatrol.resources import writing_whole

FOLDER = "evidence"
PICTURE, PHOTO = "annotated.jpg", "photo.jpg"
PHOTO_SIDE = 1280
RAW_TYPES = ("tiff", "png", "jpg")


def collect(inspection: Inspection, at: datetime, beside: Pixels | None = None) -> dict[str, Any]:
    """A row of the table, with its files in it. `beside` is what the colour camera saw at the same time."""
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


def path(records: Records, name: str, suffix: str) -> Path | None:
    """Ids can come from another database, so one that is not a plain word names no file."""
    plain = name.isalnum() and suffix in (PICTURE, PHOTO, *RAW_TYPES)
    return records.folder / FOLDER / f"{name}.{suffix}" if records.folder and plain else None


def _files(records: Records, row: Row) -> dict[str, Path]:
    suffixes = {"raw": row["raw_type"], "picture": PICTURE, "photo": PHOTO}
    places = {column: path(records, row["id"], suffix) for column, suffix in suffixes.items()}
    return {column: place for column, place in places.items() if place}


def store(records: Records, connection: Connection, row: Row) -> None:
    """The files are whole on the disk before the row that names them."""
    files = _files(records, row)
    for column, file in files.items():
        if row[column] is None:
            continue
        file.parent.mkdir(exist_ok=True)
        with writing_whole(file) as stream:
            stream.write(row[column])
    add(connection, evidence, [dict(row) | dict.fromkeys(files)])


def filled(records: Records, row: Row) -> dict[str, Any]:
    """The row with its files read in. One that somebody deleted is None."""
    return dict(row) | {column: file.read_bytes() for column, file in _files(records, row).items() if file.is_file()}


def load(records: Records, connection: Connection, name: str | None) -> dict[str, Any] | None:
    found = rows(connection, select(evidence).where(evidence.c.id == name))
    return filled(records, found[0]) if found else None


def latest_photo(connection: Connection, alert: str) -> str | None:
    """Of this alert's evidence, the latest that has a colour photo."""
    shown = select(evidence.c.id).join(findings, findings.c.evidence == evidence.c.id).where(findings.c.alert == alert)
    name: str | None = connection.scalar(shown.where(evidence.c.has_photo).order_by(findings.c.at.desc()).limit(1))
    return name


def temperatures(kept: Row) -> Pixels | None:
    """The °C of a loaded row, where its frame had any."""
    if kept["raw_type"] != "tiff" or not kept["raw"]:
        return None
    pages, unit = decode_tiff(kept["raw"])
    return pages[0] if unit else None


def usual_range(celsius: Pixels) -> tuple[float, float]:
    """For a palette. It leaves out the very hottest, which would make all the equipment dark."""
    low, high = quantiles(sample(celsius), 0.005, 0.99)
    return math.floor(low), math.ceil(high + 0.25 * (high - low) + 0.01)
