"""What a finding rests on: the frame at its full depth, and its annotated picture."""

import hashlib
import io
import os
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
from sqlalchemy import Connection, select

from gridpatrol.imaging.frame import Frame, printable
from gridpatrol.inspection import Inspection
from gridpatrol.records.database import Records, Row, add, rows
from gridpatrol.records.overlay import annotate, jpeg
from gridpatrol.records.schema import evidence

FOLDER = "evidence"
PICTURE = "annotated.jpg"
RAW_TYPES = ("tiff", "png", "jpg")


def collect(inspection: Inspection, at: datetime) -> dict[str, Any]:
    """A row of the table, with both files in it."""
    (raw_type, raw), picture = _encode(inspection.frame), jpeg(annotate(inspection))
    return {
        "id": hashlib.sha256(raw + picture).hexdigest()[:24],
        "at": at,
        "source": printable(inspection.frame.source),
        "raw_type": raw_type,
        "size": len(raw) + len(picture),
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
    plain = name.isalnum() and suffix in (PICTURE, *RAW_TYPES)
    return records.folder / FOLDER / f"{name}.{suffix}" if records.folder and plain else None


def _files(records: Records, row: Row) -> dict[str, Path]:
    places = {"raw": path(records, row["id"], row["raw_type"]), "picture": path(records, row["id"], PICTURE)}
    return {column: place for column, place in places.items() if place}


def store(records: Records, connection: Connection, row: Row) -> None:
    """The files are whole on the disk before the row that names them."""
    files = _files(records, row)
    for column, file in files.items():
        if row[column] is None:
            continue
        file.parent.mkdir(exist_ok=True)
        draft = file.with_suffix(".draft")
        try:
            with draft.open("wb") as stream:
                stream.write(row[column])
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    add(connection, evidence, [dict(row) | dict.fromkeys(files)])


def filled(records: Records, row: Row) -> dict[str, Any]:
    """The row with its files read in. One that somebody deleted is None."""
    return dict(row) | {column: file.read_bytes() for column, file in _files(records, row).items() if file.is_file()}


def load(records: Records, connection: Connection, name: str | None) -> dict[str, Any] | None:
    found = rows(connection, select(evidence).where(evidence.c.id == name))
    return filled(records, found[0]) if found else None
