"""Decides which alert each finding of a frame belongs to."""

from collections import OrderedDict
from collections.abc import Iterator

from sqlalchemy import Connection, select

from gridpatrol.alerts import lifecycle
from gridpatrol.alerts.lifecycle import Sighting
from gridpatrol.alerts.scenes import FindingInScene, Scene
from gridpatrol.storage.alert_log import ACTIVE, SELECT_ALERTS, Alert, load_alerts
from gridpatrol.storage.schema import alerts as table

MAX_COMPARED_ALERTS = 2000
"""How many alerts to compare a new scene with."""
FOLLOWED_FRAMES = 30


class Matcher:
    """Matches findings to existing alerts, by asset where it is known and otherwise by their place in the scene.

    It also follows a defect from frame to frame, so that a robot that drives past it raises only one alert.
    """

    def __init__(self, robot: str) -> None:
        self._robot = robot
        self._frame = 0
        self._followed: OrderedDict[str, tuple[int, FindingInScene]] = OrderedDict()
        self._first_seen: dict[str, FindingInScene] = {}

    def match(self, connection: Connection, sightings: list[Sighting], scene: Scene | None) -> list[Alert | None]:
        """The existing alert of each sighting, or None where there is none.

        Two findings of one frame share an alert only if they name the same part of an asset.
        """
        matched = [lifecycle.by_key(connection, each) if each.finding.asset else None for each in sightings]
        if scene is None:
            return matched
        unmatched = {number: each for number, each in enumerate(sightings) if matched[number] is None}
        followed = {name: location for name, (_, location) in self._followed.items()}
        claimed = {alert.id for alert in matched if alert}
        for following in (True, False):
            if not unmatched:
                break
            locations = followed if following else self._stored(connection)
            near = list(_near(locations, unmatched, scene, following))
            query = SELECT_ALERTS.where(table.c.id.in_({name for *_, name in near}))
            loaded = {alert.id: alert for alert in load_alerts(connection, query)} if near else {}
            near = [entry for entry in near if entry[2] in loaded]
            for _, number, name in sorted(near, key=lambda entry: (not loaded[entry[2]].is_active, entry)):
                if number in unmatched and name not in claimed and _fits(loaded[name], unmatched[number]):
                    matched[number] = loaded[name]
                    claimed.add(name)
                    del unmatched[number]
        return matched

    def follow(self, name: str, location: FindingInScene) -> None:
        self._followed[name] = self._frame, location
        self._followed.move_to_end(name)

    def next_frame(self) -> None:
        self._frame += 1
        while self._followed and next(iter(self._followed.values()))[0] < self._frame - FOLLOWED_FRAMES:
            self._followed.popitem(last=False)

    def _stored(self, connection: Connection) -> dict[str, FindingInScene]:
        latest = select(table.c.id).where(table.c.scene.is_not(None), table.c.robot == self._robot)
        latest = latest.order_by(table.c.state.not_in(ACTIVE), table.c.changed.desc()).limit(MAX_COMPARED_ALERTS)
        locations = {name: self._first_seen.get(name) for name in connection.scalars(latest)}
        unread = select(table.c.id, table.c.scene).where(table.c.id.in_([n for n, p in locations.items() if not p]))
        locations |= {name: FindingInScene.from_record(scene) for name, scene in connection.execute(unread) if scene}
        self._first_seen = {name: location for name, location in locations.items() if location}
        return self._first_seen


def _fits(alert: Alert, sighting: Sighting) -> bool:
    """Whether a sighting at the same place in the scene may join this alert.

    On the way to a point, a defect is seen before its asset is known. A later sighting that names the asset may
    therefore join an active alert that has none yet.
    """
    if sighting.finding.asset:
        return not alert.key and alert.is_active and sighting.finding.grade != "unknown"
    return lifecycle.covers(alert, sighting)


def _near(
    locations: dict[str, FindingInScene], unmatched: dict[int, Sighting], scene: Scene, following: bool
) -> Iterator[tuple[float, int, str]]:
    """Yields (distance, sighting number, alert id) for each sighting that lies where an alert's finding lay."""
    for name, location in locations.items():
        if not any(location.is_within_reach(each.finding) for each in unmatched.values()):
            continue
        if (shift := scene.shift_from(location.scene, following)) is None:
            continue
        for number, sighting in unmatched.items():
            if (distance := location.distance(sighting.finding, shift)) is not None:
                yield distance, number, name
