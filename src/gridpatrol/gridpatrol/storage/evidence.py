"""Stores and loads what a finding rests on: the raw frame, the annotated picture and the colour photo."""

import math
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from gridpatrol.imaging.files import decode_tiff
from gridpatrol.imaging.frame import Array, quantiles, sample
from gridpatrol.resources import writing_whole
from gridpatrol.storage.database import Records, Row, add, rows
from gridpatrol.storage.schema import evidence, findings

FOLDER = "evidence"
PICTURE, PHOTO = "annotated.jpg", "photo.jpg"
RAW_TYPES = ("tiff", "png", "jpg")


def path(records: Records, name: str, suffix: str) -> Path | None:
    """The path of an evidence file, or None if the records have no folder or the name is not safe.

    Ids can come from another database, so only letters and digits are accepted in a file name.
    """
    plain = name.isalnum() and suffix in (PICTURE, PHOTO, *RAW_TYPES)
    return records.folder / FOLDER / f"{name}.{suffix}" if records.folder and plain else None


def _files(records: Records, row: Row) -> dict[str, Path]:
    suffixes = {"raw": row["raw_type"], "picture": PICTURE, "photo": PHOTO}
    places = {column: path(records, row["id"], suffix) for column, suffix in suffixes.items()}
    return {column: place for column, place in places.items() if place}


def store(records: Records, connection: Connection, row: Row) -> None:
    """Store an evidence row. Its files are written first, so that a row never refers to an incomplete file."""
    files = _files(records, row)
    for column, file in files.items():
        if row[column] is None:
            continue
        file.parent.mkdir(exist_ok=True)
        with writing_whole(file) as stream:
            stream.write(row[column])
    add(connection, evidence, [dict(row) | dict.fromkeys(files)])


def filled(records: Records, row: Row) -> dict[str, Any]:
    """The row with the contents of its files. A column whose file has been deleted stays None."""
    return dict(row) | {column: file.read_bytes() for column, file in _files(records, row).items() if file.is_file()}


def load(records: Records, connection: Connection, name: str | None) -> dict[str, Any] | None:
    found = rows(connection, select(evidence).where(evidence.c.id == name))
    return filled(records, found[0]) if found else None


def latest_photo(connection: Connection, alert: str) -> str | None:
    """Of this alert's evidence, the latest that has a colour photo."""
    shown = select(evidence.c.id).join(findings, findings.c.evidence == evidence.c.id).where(findings.c.alert == alert)
    name: str | None = connection.scalar(shown.where(evidence.c.has_photo).order_by(findings.c.at.desc()).limit(1))
    return name


def temperatures(loaded: Row) -> Array | None:
    """The frame of a loaded evidence row in °C, or None if it holds no temperatures."""
    if loaded["raw_type"] != "tiff" or not loaded["raw"]:
        return None
    pages, unit = decode_tiff(loaded["raw"])
    return pages[0] if unit else None


def usual_range(celsius: Array) -> tuple[float, float]:
    """The temperature range to display. The hottest pixels are left out, or all other equipment would look dark."""
    low, high = quantiles(sample(celsius), 0.005, 0.99)
    return math.floor(low), math.ceil(high + 0.25 * (high - low) + 0.01)
