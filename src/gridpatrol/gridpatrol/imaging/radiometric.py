"""Temperatures from the radiometric data inside a camera's JPEG."""

import io
import math
import struct
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np

from gridpatrol.errors import UnreadableError
from gridpatrol.imaging.cameras import CameraSettings
from gridpatrol.imaging.frame import Array

RAW_DATA, CAMERA_INFO = 1, 32
RECORD_HEADER = 32
RAW_LIMITS = 784
BIG_ENDIAN = b"\x00\x02"
FACTORY_AIR = 20.0
"""°C. A FLIR camera stores this air temperature until somebody changes it."""

DJI_REASON = "DJI's radiometric JPEG needs DJI's Thermal SDK: export it as a float TIFF or a table of temperatures"


def is_flir(data: bytes) -> bool:
    return data.startswith(b"\xff\xd8") and b"FLIR\x00\x01\x00" in data


def is_dji(data: bytes) -> bool:
    return data.startswith(b"\xff\xd8") and b"drone-dji" in data


def read_flir(data: bytes, settings: CameraSettings) -> tuple[Array, float, float | None]:
    """In °C: the temperatures, the one at which the sensor clips, and the air's if somebody has entered it."""
    from flyr import FlyrThermogram, records, thermal

    try:
        stream = records.extract_flir_app1(io.BytesIO(data))
        index = records.parse_flir_records(stream)
        stream = _little_endian(stream, index)
        raw = _smoother(thermal.parse_raw_data(stream, index[RAW_DATA])[2].astype(np.uint16))
        info = thermal.parse_camera_info(stream, index[CAMERA_INFO])
        air = round(float(info["atmospheric_temperature"]) - 273.15, 1)
        reflected = None if settings.reflected is None else settings.reflected + 273.15
        chosen = {
            "emissivity": settings.emissivity,
            "object_distance": settings.distance,
            "reflected_apparent_temperature": reflected,
        }
        info |= {key: value for key, value in chosen.items() if value is not None}
        with np.errstate(all="ignore"):
            celsius = FlyrThermogram(raw, info).celsius.astype(np.float32)
            ceiling = float(FlyrThermogram(np.array([[info["raw_value_range_max"] - 0.5]]), info).celsius[0, 0])
    except (ValueError, LookupError, ArithmeticError, OSError, struct.error) as error:
        raise UnreadableError(f"the FLIR data in this JPEG is damaged or holds no temperatures ({error})") from error
    entered = math.isfinite(air) and air != FACTORY_AIR
    return celsius, ceiling if math.isfinite(ceiling) else math.inf, air if entered else None


def embedded_photo(path: Path) -> Array | None:
    """The colour photo that a hand-held FLIR camera saves with its thermogram, in BGR."""
    if path.suffix.lower() not in (".jpg", ".jpeg"):
        return None
    import flyr

    try:
        photo = flyr.unpack(str(path)).optical
    except (ValueError, LookupError, ArithmeticError, OSError, struct.error):
        return None
    return None if photo is None or photo.ndim != 3 else cv2.cvtColor(photo, cv2.COLOR_RGB2BGR)


def _little_endian(stream: BinaryIO, index: dict[int, tuple[int, int, int, int]]) -> BinaryIO:
    """Older cameras write big-endian records, which flyr does not read."""
    stream.seek(0)
    data = bytearray(stream.read())

    def swap(start: int, length: int, width: int) -> None:
        np.frombuffer(data, f"u{width}", length // width, start).byteswap(inplace=True)

    *_, start, _ = index[RAW_DATA]
    if data[start : start + 2] == BIG_ENDIAN:
        swap(start, RECORD_HEADER, 2)
    *_, start, length = index[CAMERA_INFO]
    if data[start : start + 2] == BIG_ENDIAN:
        swap(start + RECORD_HEADER, length - RECORD_HEADER, 4)
        swap(start + RAW_LIMITS, 4, 4)
        swap(start + RAW_LIMITS, 4, 2)
    return io.BytesIO(data)


def _smoother(raw: Array) -> Array:
    """Models differ in the byte order of their counts and do not say which. The wrong one is noise."""
    return min(raw, raw.byteswap(), key=lambda counts: float(cv2.absdiff(counts[1:], counts[:-1]).mean()))
