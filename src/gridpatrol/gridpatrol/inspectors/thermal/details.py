"""The temperatures of a thermal finding."""

from dataclasses import dataclass
from typing import Literal

from gridpatrol.findings import Details, Figure
from gridpatrol.geometry import Pixel

Heating = Literal["current", "voltage", "comprehensive"]
MIN_STEP, STEP_SHARE = 10.0, 0.15
"""A fault is announced again when it has gained 10 K, and 15 % of its temperature in °C."""


@dataclass(frozen=True, kw_only=True)
class ThermalDetails(Details):
    KEYWORDS = "hot heat heating overheating thermal temperature"
    NEEDS_PHOTO = True

    heating: Heating | None = None
    t1: float | None = None
    t2: float | None = None
    t0: float | None = None
    delta: float | None = None
    at_least: bool = False
    t0_estimated: bool = False
    t1_full_load: float | None = None
    conditions: str | None = None
    peer_peak: Pixel | None = None
    """The pixel at which T2 was read."""

    @property
    def figure(self) -> Figure | None:
        if self.t1 is None:
            return None
        return Figure(
            "temperature", self.t1, "°C", self.at_least, self.t0, self.t2, max(MIN_STEP, STEP_SHARE * self.t1)
        )

    @property
    def cause(self) -> str | None:
        return self.heating and f"{self.heating} heating"

    def table(self) -> list[tuple[str, str]]:
        if self.t1 is None:
            return []
        return [
            ("T1, the part", ("≥ " if self.at_least else "") + _shown(self.t1, "°C")),
            ("T2, its peer", _shown(self.t2, "°C")),
            ("T0, the air", _shown(self.t0, "°C") + (" (estimated)" if self.t0_estimated else "")),
            ("T1 − T2", _shown(None if self.t2 is None else self.t1 - self.t2, "K")),
            ("δ", _shown(None if self.heating == "voltage" else self.delta, "%")),
        ]

    def marks(self) -> list[tuple[str, Pixel]]:
        return [("T2", self.peer_peak)] if self.peer_peak else []

    def remarks(self) -> list[tuple[str, str]]:
        full_load = f"; about {_shown(self.t1_full_load, '°C')} at full load" if self.t1_full_load else ""
        return [("Conditions", (self.conditions or "load and weather not recorded") + full_load)]


def _shown(value: float | None, unit: str) -> str:
    return "–" if value is None else f"{value:.1f}\N{NO-BREAK SPACE}{unit}"
