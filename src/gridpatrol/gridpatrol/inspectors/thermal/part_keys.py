"""The keys that a thermal part may have in the site file."""

from typing import cast

from pydantic import Field, PositiveFloat

from gridpatrol.inspectors.thermal.rules import PartLimits, RuleSet
from gridpatrol.resources import Strict
from gridpatrol.site.model import TaughtPart

LIMITS = ("ts", "tc", "body_low", "body_high")


class ThermalKeys(Strict):
    emissivity: float | None = Field(None, ge=0.05, le=1, description="of its surface, to correct the reading")
    rated_current: PositiveFloat | None = Field(None, description="amperes, in place of the asset's")
    ts: float | None = Field(None, description="°C from which it is serious, in place of the rule set's")
    tc: float | None = Field(None, description="°C above which it is critical")
    body_low: PositiveFloat | None = Field(None, description="K over its peers from which its body is suspect")
    body_high: PositiveFloat | None = Field(None, description="K over its peers from which its body is serious")


def thermal_keys(part: TaughtPart) -> ThermalKeys:
    return cast(ThermalKeys, part)


def limits_of(part: TaughtPart, rules: RuleSet) -> PartLimits:
    """Lowering Tc alone takes Ts along, and raising Ts alone takes Tc along."""
    own = {name: value for name in LIMITS if (value := getattr(part, name)) is not None}
    limits = rules.part(part.type).model_dump() | own
    for low, high in (LIMITS[:2], LIMITS[2:]):
        if limits[low] > limits[high] and (low in own) != (high in own):
            limits[low] = limits[high] = own.get(low, own.get(high))
    return PartLimits.model_construct(**limits)
