"""Which points the night patrol takes, and in what order."""

from collections.abc import Collection

from gridpatrol.inspectors.thermal.rules import RuleSet
from gridpatrol.patrol.planner import Planner
from gridpatrol.patrol.timetable import Slot


def night_route(
    planner: Planner, slot: Slot, rules: RuleSet, defective: Collection[str], missed: Collection[str]
) -> list[str]:
    """The points of a night patrol, in order of priority and as many as fit in the slot.

    First come points with open alerts, then those missed by day, then those with voltage heating (which is best seen
    without sun), and then the rest.
    """
    site, night = planner.site, planner.schedule.night_patrol
    # Colour points are too dark at night, so they are left out unless the night patrol lists them by name.
    points = [point for point in map(site.point, slot.points) if point.kind != "visible" or (night and night.points)]

    def rank(number: int) -> int:
        point = points[number]
        by_voltage = any(rules.part(part.type).heating != "current" for part in point.parts)
        return [point.id in defective, point.id in missed, by_voltage, True].index(True)

    order = sorted(range(len(points)), key=rank)
    day = [each for each in planner.slots(slot.day, 7) if each.kind == "patrol" and each.points]
    pace = max(((each.end - each.start) / len(each.points) for each in day), default=None)
    room = max((slot.end - slot.start) // pace, 1) if pace else len(points)
    # An urgent point stays on the route even without room, so that it shows as missed if it is not reached.
    return [points[number].id for place, number in enumerate(order) if place < room or rank(number) < 2]
