"""Image files and tables."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np

from gridpatrol.errors import UnreadableError
from gridpatrol.imaging import radiometric, tables
from gridpatrol.imaging.cameras import Camera, Unit, measured
from gridpatrol.imaging.frame import MAX_PIXELS, Array, Frame

IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp"}
TABLE_SUFFIXES = {".csv", ".tsv", ".txt"}
MAX_BYTES, MAX_TABLE_BYTES = 500_000_000, 100_000_000
TIFF_MAGIC = (b"II*\x00", b"MM\x00*", b"II+\x00", b"MM\x00+")
AS_STORED = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR


def read_file(path: Path, camera: Camera) -> Iterator[Frame]:
    """The frames in a file: one, or one a page of a TIFF. A broken file gives an `unreadable` frame."""
    source, is_table = str(path), path.suffix.lower() in TABLE_SUFFIXES
    try:
        if path.stat().st_size > (limit := MAX_TABLE_BYTES if is_table else MAX_BYTES):
            raise UnreadableError(f"the file is larger than the limit of {limit // 10**6} MB")
        data = path.read_bytes()
        if not data:
            raise UnreadableError("the file is empty")
        if is_table:
            yield camera.frame(source, *tables.read_table(data))
        elif data.startswith(TIFF_MAGIC):
            pages, unit = decode_tiff(data)
            for number, page in enumerate(pages):
                yield camera.frame(f"{source}#{number}" if len(pages) > 1 else source, page, unit)
        else:
            yield read_image(source, data, camera)
    except OSError as error:
        yield Frame.unreadable(source, camera.kind, error.strerror or error)
    except UnreadableError as error:
        yield Frame.unreadable(source, camera.kind, error)


def time_taken(path: Path) -> float | None:
    """From a JPEG's EXIF data, which survives copying, or else from when the file was saved."""
    if path.suffix.lower() in (".jpg", ".jpeg"):
        from PIL import ExifTags, Image

        with suppress(Exception), warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            exif = image.getexif().get_ifd(ExifTags.IFD.Exif)
            zone = exif.get(ExifTags.Base.OffsetTimeOriginal, "")
            return datetime.fromisoformat(exif[ExifTags.Base.DateTimeOriginal].replace(":", "-", 2) + zone).timestamp()
    with suppress(OSError):
        return path.stat().st_mtime
    return None


def read_image(source: str, data: bytes, camera: Camera) -> Frame:
    """The frame in the bytes of a JPEG, PNG or the like."""
    if camera.kind == "thermal" and radiometric.is_flir(data):
        celsius, ceiling, air = radiometric.read_flir(data, camera.settings)
        return replace(measured(source, celsius, ceiling), air=air)
    frame = camera.frame(source, decode(data))
    if frame.kind == "thermal" and not frame.has_temperatures and radiometric.is_dji(data):
        return replace(frame, reason=radiometric.DJI_REASON)
    return frame


def decode(data: bytes) -> Array:
    """Decode an image at its own depth, turned as its EXIF data says."""
    from PIL import Image

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            _check_size(*Image.open(io.BytesIO(data)).size)
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except (OSError, ValueError) as error:
        raise UnreadableError("this is no image, or its header is damaged") from error
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), AS_STORED)
    if pixels is None:
        raise UnreadableError("the image is cut off or damaged")
    return pixels


def decode_tiff(data: bytes) -> tuple[list[Array], Unit | None]:
    import tifffile

    try:
        with tifffile.TiffFile(io.BytesIO(data)) as tiff:
            _check_size(sum(page.size for page in tiff.pages), 1)
            description, count = tiff.pages.first.description, len(tiff.pages)
        _, pages = cv2.imdecodemulti(np.frombuffer(data, np.uint8), AS_STORED)
    except (ValueError, LookupError, TypeError, struct.error, cv2.error) as error:
        raise UnreadableError("the TIFF is cut off or damaged") from error
    if len(pages) != count:
        raise UnreadableError("the TIFF is cut off or damaged")
    return list(pages), tables.stated_unit(description)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise _too_large()


def _too_large() -> UnreadableError:
    return UnreadableError(f"the image is larger than the limit of {MAX_PIXELS // 10**6} million pixels")
