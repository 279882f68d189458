"""The list of inspectors. Another package adds one through the entry point group `gridpatrol.inspectors`."""

import functools
from importlib.metadata import entry_points
from typing import Any

from gridpatrol.findings import Details, Finding, TrendDetails
from gridpatrol.inspectors.base import Inspector
from gridpatrol.inspectors.insulator.inspector import InsulatorInspector
from gridpatrol.inspectors.oil.inspector import OilInspector
from gridpatrol.inspectors.thermal.inspector import ThermalInspector
from gridpatrol.site.model import Site, with_part_keys

BUILT_IN: tuple[type[Inspector], ...] = (
    ThermalInspector,
    OilInspector,
    InsulatorInspector,
)


@functools.cache
def inspector_types() -> tuple[type[Inspector], ...]:
    return *BUILT_IN, *(point.load() for point in entry_points(group="gridpatrol.inspectors"))


@functools.cache
def site_model() -> type[Site]:
    """The model of a site file, extended with the keys that each inspector adds to a part."""
    return with_part_keys(each.PART_KEYS for each in inspector_types() if each.PART_KEYS)


@functools.cache
def _details_types() -> dict[str, type[Details]]:
    return {"trend": TrendDetails} | {each.KIND: each.DETAILS for each in inspector_types()}


def read_finding(record: dict[str, Any]) -> Finding:
    """Read a finding from its JSON. If no installed inspector makes its kind, only the common fields are read."""
    return Finding.from_record(record, _details_types().get(record["kind"], Details))
