"""Saving a person's corrections of a point to the site file."""

from typing import Any

from fastapi import HTTPException
from pydantic import Field

from gridpatrol.geometry import Box
from gridpatrol.inspectors.registry import site_model
from gridpatrol.resources import Strict
from gridpatrol.site.editing import editing, on_one_line
from gridpatrol.site.model import InspectionPoint
from gridpatrol.storage.schema import identity
from gridpatrol_console.context import Console


class CorrectedPart(Strict):
    was: int | None = Field(None, ge=0, description="its place in the list as it was read; none for a new part")
    asset: str
    phase: str | None = None
    type: str
    group: str | None = None
    box: Box


class Correction(Strict):
    version: str = Field(description="as it was read; the point is not saved if it has changed since")
    parts: list[CorrectedPart]


def version_of(point: InspectionPoint) -> str:
    return identity(point.model_dump_json())


def correct(console: Console, name: str, correction: Correction) -> None:
    """Save the corrected parts. Each keeps its YAML comments, and the keys that the console does not show."""
    diagnoser = console.diagnoser
    with editing(console.points.file.path, site_model(), name) as draft:
        point = draft.file.site.point(name)
        if version_of(point) != correction.version:
            raise HTTPException(409, "somebody has changed this point since you opened it: load the page again")
        kept = [part.was for part in correction.parts if part.was is not None]
        if len(set(kept)) < len(kept) or max(kept, default=-1) >= len(point.parts):
            raise HTTPException(422, "'was' must name each of the point's parts at most once")
        entry = draft.entry
        listed: Any = entry.get("parts") or []
        for part in correction.parts:
            given = {
                key: value.strip() or None if isinstance(value, str) else value for key, value in part if key != "was"
            }
            if part.was is None:
                listed.append(on_one_line(given))
                continue
            for key, value in given.items():
                if value != getattr(point.parts[part.was], key):
                    listed[part.was].pop(key, None) if value is None else listed[part.was].update(
                        {key: on_one_line(value)}
                    )
        for gone in sorted(set(range(len(point.parts))) - set(kept), reverse=True):
            del listed[gone]
        entry["parts"] = listed
        checked = diagnoser.checked_points(draft.checked())
        checked.taught(name, point.kind or "thermal")
