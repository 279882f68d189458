"""Camera presets, and the step from a camera's pixels to a frame."""

import functools
import math
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np
from pydantic import Field, model_validator

from gridpatrol.errors import UnreadableError, UsageError
from gridpatrol.imaging import palettes
from gridpatrol.imaging.frame import MIN_SIDE, Array, CameraKind, Frame, quantiles, sample
from gridpatrol.imaging.quality import unfit_photo
from gridpatrol.resources import CONFIG, Strict, read_yaml, validate

Unit = Literal["C", "K", "F"]
UNITS: dict[Unit, tuple[float, float]] = {"C": (1.0, 0.0), "K": (1.0, -273.15), "F": (5 / 9, -160 / 9)}
PLAUSIBLE_MEDIAN = (-60.0, 200.0)
COLDEST_SKY, COLDEST_EQUIPMENT = -100.0, -45.0
"""°C. A clear winter sky can fill most of a frame, so a colder median is real if equipment stands out from it."""
PLAUSIBLE_PIXEL = (-200.0, 1e5)


class Preset(Strict):
    """How a kind of camera encodes temperatures."""

    description: str = ""
    kind: CameraKind = "thermal"
    radiometric: bool = True
    scale: float | None = None
    offset: float = 0.0
    mask: int | None = None
    unit: Unit = "C"
    telemetry: dict[str, int] = {}


class CameraSettings(Strict):
    """What the user says about the camera."""

    camera: str | None = Field(None, description="camera preset, such as centikelvin, or visible for a colour camera")
    scale: float | None = Field(None, gt=0, description="kelvin per count of integer pixels, in place of the preset's")
    offset: float | None = Field(None, description="°C at count zero, in place of the preset's")
    palette: str | None = Field(None, description="palette of false-colour pictures: a name, or a picture of its bar")
    range_min: float | None = Field(None, description="°C at the cold end of the palette")
    range_max: float | None = Field(None, description="°C at the hot end of the palette")
    emissivity: float | None = Field(None, gt=0, le=1, description="emissivity, in place of a radiometric JPEG's own")
    distance: float | None = Field(None, ge=0, le=5000, description="metres to the target, for a radiometric JPEG")
    reflected: float | None = Field(None, gt=-200, description="reflected temperature in °C, for a radiometric JPEG")

    @model_validator(mode="after")
    def _complete(self) -> "CameraSettings":
        if len({value is None for value in (self.palette, self.range_min, self.range_max)}) > 1:
            raise ValueError("palette, range_min and range_max go together: give all three")
        if self.range_min is not None and self.range_max is not None and self.range_min >= self.range_max:
            raise ValueError("range_min must be below range_max")
        if self.camera is None and (self.scale is None) != (self.offset is None):
            raise ValueError("without a camera preset, scale and offset go together: give both")
        return self


@functools.cache
def presets() -> dict[str, Preset]:
    path = CONFIG / "cameras.yaml"
    return {name: validate(Preset, entry, path) for name, entry in read_yaml(path).items()}


class Camera:
    """Turns pixels into frames."""

    def __init__(self, settings: CameraSettings | str | None = None) -> None:
        self.settings = settings if isinstance(settings, CameraSettings) else CameraSettings(camera=settings)
        name = self.settings.camera
        if name is not None and name not in presets():
            raise UsageError(f"unknown camera preset '{name}': choose one of {', '.join(presets())}")
        custom = self.settings.model_dump(include={"scale", "offset"}, exclude_none=True)
        self.preset = (presets()[name] if name else Preset()).model_copy(update=custom)
        self.kind = self.preset.kind
        self._palette = palettes.load(self.settings.palette) if self.settings.palette else None

    def frame(self, source: str, pixels: Array, unit: Unit | None = None) -> Frame:
        """Make a frame of decoded pixels. `unit` is what the input itself says its floats are in."""
        if min(pixels.shape[:2]) < MIN_SIDE:
            size = f"{pixels.shape[1]} x {pixels.shape[0]}"
            raise UnreadableError(f"{size} pixels are too few: a frame needs {MIN_SIDE} x {MIN_SIDE}")
        if self.kind == "visible":
            return _photo(source, pixels)
        if pixels.ndim == 3 and pixels.dtype != np.uint8:
            pixels = pixels[..., 0] if (pixels[..., 0] == pixels[..., 2]).all() else _bytes(pixels)
        if not self.preset.radiometric:
            return _unmeasured(source, pixels, f"the preset '{self.settings.camera}' carries no temperatures")
        if pixels.dtype == np.uint8:
            return replace(self._false_colour(source, pixels), raw=pixels, painted=True)
        if pixels.dtype.kind == "f":
            scale, offset = UNITS[unit or self.preset.unit]
            frame = measured(source, pixels.astype(np.float32) * np.float32(scale) + np.float32(offset))
            return frame if unit else replace(frame, raw=pixels)
        return replace(self._counts(source, pixels), raw=pixels)

    def _counts(self, source: str, raw: Array) -> Frame:
        preset = self.preset
        if preset.scale is None:
            return _unmeasured(source, raw, "raw counts have no unit: name the camera's preset, such as centikelvin")
        height, width = raw.shape
        raw = raw[: height - preset.telemetry.get(f"{width}x{height}", 0)]
        if _looks_swapped(raw, preset.scale):
            return _unmeasured(source, raw, "the counts are noise until their bytes are swapped: check is_bigendian")
        top = preset.mask or np.iinfo(raw.dtype).max
        celsius = (raw & top if preset.mask else raw).astype(np.float32)
        celsius *= np.float32(preset.scale)
        celsius += np.float32(preset.offset)
        frame = measured(source, celsius, (top - 0.5) * preset.scale + preset.offset)
        return frame if frame.has_temperatures else _unmeasured(source, raw, f"{frame.reason}; {_likely_scale(raw)}")

    def _false_colour(self, source: str, picture: Array) -> Frame:
        low, high = self.settings.range_min, self.settings.range_max
        if self._palette is None or low is None or high is None:
            reason = "an 8-bit picture holds no temperatures: use radiometric data, or give its palette and range"
            return _unmeasured(source, picture, reason)
        levels = self._palette.levels(picture)
        if np.isnan(sample(levels)).mean() > 0.25:
            return _unmeasured(
                source, picture, f"the picture's colours are not of the palette '{self.settings.palette}'"
            )
        return measured(source, levels * np.float32(high - low) + np.float32(low), high - 0.02 * (high - low))


def measured(source: str, celsius: Array, ceiling: float = math.inf) -> Frame:
    """A frame of float32 temperatures, or an unmeasured one where they cannot be a real scene's."""
    low, high = PLAUSIBLE_PIXEL
    if not (celsius.min() > low and celsius.max() < high):
        celsius = np.where((celsius > low) & (celsius < high), celsius, np.float32(np.nan))
    values = sample(celsius)
    coldest, median, warm, hottest = quantiles(values, 0, 0.5, 0.99, 1)
    if np.isnan(values).mean() > 0.5:
        return _unmeasured(source, celsius, "most pixels hold no possible temperature")
    under_cold_sky = COLDEST_SKY <= median < PLAUSIBLE_MEDIAN[0] and warm >= max(COLDEST_EQUIPMENT, median + 15)
    if not (PLAUSIBLE_MEDIAN[0] <= median <= PLAUSIBLE_MEDIAN[1] or under_cold_sky):
        hint = ", as if it were in kelvin (the preset 'kelvin' reads floats in K)" if 213 < median < 350 else ""
        return _unmeasured(source, celsius, f"the scene's median of {median:.0f} °C is implausible{hint}")
    if coldest == hottest and np.nanmin(celsius) == np.nanmax(celsius):
        return _unmeasured(source, celsius, "every pixel reads the same: the shutter is closed or the camera is faulty")
    return Frame(source, "thermal", celsius, ceiling=ceiling)


def centikelvin(celsius: Array) -> Array:
    """As the preset of that name reads them. A pixel without a reading is 0."""
    counts: Array = np.nan_to_num((celsius + 273.15) * 100).round().clip(0, 65535).astype(np.uint16)
    return counts


def _looks_swapped(raw: Array, scale: float) -> bool:
    """Swapped bytes spread a scene over the whole scale, which can leave its median plausible."""
    rows = raw[:: max(len(raw) // 8, 1)]
    rough, swapped = (float(np.abs(np.diff(counts.astype(np.float32))).mean()) for counts in (rows, rows.byteswap()))
    return rough * scale > 3 and rough > 10 * swapped


def _likely_scale(raw: Array) -> str:
    """Name a preset that would make an ordinary scene of these counts."""
    median = int(np.median(sample(raw)))
    for name, preset in presets().items():
        if preset.scale and median <= (preset.mask or median) and -20 < median * preset.scale + preset.offset < 60:
            return f"try the preset '{name}'"
    return "no preset fits: the camera may be sending uncalibrated counts"


def _unmeasured(source: str, pixels: Array, reason: str) -> Frame:
    picture = pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32)
    return Frame(source, "thermal", picture, "unmeasured", reason)


def _bytes(pixels: Array) -> Array:
    return cv2.convertScaleAbs(pixels, alpha=255 / (np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1))


def _photo(source: str, pixels: Array) -> Frame:
    if pixels.ndim == 2 and pixels.dtype != np.uint8:
        reason = "one channel of more than 8 bits is no colour photo: name a thermal camera's preset"
        return Frame(source, "visible", cv2.cvtColor(_bytes(pixels), cv2.COLOR_GRAY2BGR), "unmeasured", reason)
    photo = pixels if pixels.dtype == np.uint8 else _bytes(pixels)
    if photo.ndim == 2:
        photo = cv2.cvtColor(photo, cv2.COLOR_GRAY2BGR)
    fault = unfit_photo(photo)
    return Frame(source, "visible", photo, "unmeasured" if fault else "ok", fault)
