"""Which robots a site has, and how they share its points and docks."""

from collections.abc import Sequence
from dataclasses import dataclass

from gridpatrol.errors import UsageError
from gridpatrol.site.model import Site, suggestion
from gridpatrol.site.schedule import Dock, Pose

NAV2_DOCK = Dock(id="home_dock")
"""The dock of Nav2's example parameters."""


@dataclass(frozen=True)
class FleetMember:
    name: str | None
    """None for the one robot of a site that lists none."""
    dock: Dock
    shares_dock: bool
    park: Pose | None


def members(site: Site) -> list[FleetMember]:
    docks = site.docks or (NAV2_DOCK,)
    if not site.robots:
        return [FleetMember(None, docks[0], False, None)]
    named = {dock.id: dock for dock in docks}
    chosen = {robot.name: named[robot.dock] for robot in site.robots if robot.dock}
    for robot in site.robots:
        chosen.setdefault(robot.name, min(docks, key=list(chosen.values()).count))
    # If the site lists no docks, none is shared: each robot uses the dock that its own Nav2 knows.
    return [
        FleetMember(robot.name, dock, bool(site.docks) and list(chosen.values()).count(dock) > 1, robot.park)
        for robot in site.robots
        if (dock := chosen[robot.name])
    ]


def member(site: Site, name: str | None) -> FleetMember:
    by_name = {each.name: each for each in members(site)}
    if not site.robots or (name is None and len(by_name) == 1):
        return next(iter(by_name.values()))
    if name not in by_name:
        raise UsageError(f"say which of the site's robots this is{suggestion(name or '', map(str, by_name))}")
    return by_name[name]


def share(points: Sequence[str], robots: int) -> list[tuple[str, ...]]:
    """Split a route among the robots in consecutive stretches, since neighbours in a route stand near each other."""
    edges = [-(-len(points) * number // robots) for number in range(robots + 1)]
    return [tuple(points[edges[number] : edges[number + 1]]) for number in range(robots)]
