"""Which alert each finding of a frame belongs to."""

from collections import OrderedDict
from collections.abc import Iterator

from sqlalchemy import Connection, select

from gridpatrol.alerts import lifecycle
from gridpatrol.alerts.lifecycle import Sighting
from gridpatrol.alerts.scenes import FindingInScene, Scene
from gridpatrol.storage.alert_log import ACTIVE, SELECT_ALERTS, Alert, load_alerts
from gridpatrol.storage.schema import alerts as table

REMEMBERED = 2000
"""How many alerts to compare a new scene with."""
FOLLOWED_FRAMES = 30


class Matcher:
    """It also follows a defect from frame to frame, so that a robot that drives past raises one alert."""

    def __init__(self, robot: str) -> None:
        self._robot = robot
        self._frame = 0
        self._followed: OrderedDict[str, tuple[int, FindingInScene]] = OrderedDict()
        self._first_seen: dict[str, FindingInScene] = {}

    def match(self, connection: Connection, sightings: list[Sighting], scene: Scene | None) -> list[Alert | None]:
        """Two findings of one frame share an alert only where they name the same part of an asset."""
        matched = [lifecycle.by_key(connection, each) if each.finding.asset else None for each in sightings]
        if scene is None:
            return matched
        loose = {number: each for number, each in enumerate(sightings) if matched[number] is None}
        followed = {name: place for name, (_, place) in self._followed.items()}
        taken = {alert.id for alert in matched if alert}
        for following in (True, False):
            if not loose:
                break
            places = followed if following else self._stored(connection)
            near = list(_near(places, loose, scene, following))
            query = SELECT_ALERTS.where(table.c.id.in_({name for *_, name in near}))
            known = {alert.id: alert for alert in load_alerts(connection, query)} if near else {}
            near = [entry for entry in near if entry[2] in known]
            for _, number, name in sorted(near, key=lambda entry: (not known[entry[2]].is_active, entry)):
                if number in loose and name not in taken and _fits(known[name], loose[number]):
                    matched[number] = known[name]
                    taken.add(name)
                    del loose[number]
        return matched

    def follow(self, name: str, place: FindingInScene) -> None:
        self._followed[name] = self._frame, place
        self._followed.move_to_end(name)

    def next_frame(self) -> None:
        self._frame += 1
        while self._followed and next(iter(self._followed.values()))[0] < self._frame - FOLLOWED_FRAMES:
            self._followed.popitem(last=False)

    def _stored(self, connection: Connection) -> dict[str, FindingInScene]:
        latest = select(table.c.id).where(table.c.scene.is_not(None), table.c.robot == self._robot)
        latest = latest.order_by(table.c.state.not_in(ACTIVE), table.c.changed.desc()).limit(REMEMBERED)
        places = {name: self._first_seen.get(name) for name in connection.scalars(latest)}
        unread = select(table.c.id, table.c.scene).where(table.c.id.in_([n for n, p in places.items() if not p]))
        places |= {name: FindingInScene.from_record(scene) for name, scene in connection.execute(unread) if scene}
        self._first_seen = {name: place for name, place in places.items() if place}
        return self._first_seen


def _fits(alert: Alert, sighting: Sighting) -> bool:
    """On the way to a point, a defect is seen before its asset is known. The alert then takes the asset's name."""
    if sighting.finding.asset:
        return not alert.key and alert.is_active and sighting.finding.grade != "unknown"
    return lifecycle.covers(alert, sighting)


def _near(
    places: dict[str, FindingInScene], loose: dict[int, Sighting], scene: Scene, following: bool
) -> Iterator[tuple[float, int, str]]:
    for name, place in places.items():
        if not any(place.is_within_reach(each.finding) for each in loose.values()):
            continue
        if (shift := scene.shift_from(place.scene, following)) is None:
            continue
        for number, sighting in loose.items():
            if (distance := place.distance(sighting.finding, shift)) is not None:
                yield distance, number, name
