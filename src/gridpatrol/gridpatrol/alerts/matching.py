"""Decides which alert each finding of a frame belongs to."""

from collections import OrderedDict

from sqlalchemy import Connection, Engine

from gridpatrol.alerts import lifecycle
from gridpatrol.alerts.lifecycle import Sighting
from gridpatrol.alerts.scenes import FindingInScene, Scene
from gridpatrol.alerts.views import ViewIndex, add_view, load_views
from gridpatrol.storage.alert_log import SELECT_ALERTS, Alert, load_alerts
from gridpatrol.storage.schema import alerts as table

FOLLOWED_FRAMES, FOLLOWED_ALERTS, PANNING_FRAMES = 30, 40, 3


class Matcher:
    """Matches findings to existing alerts, by asset where it is known and otherwise by their place in the scene.

    It also follows a defect from frame to frame, so that a robot that drives past it raises only one alert.
    """

    def __init__(self, robot: str) -> None:
        self._robot = robot
        self._frame = 0
        self._followed: OrderedDict[str, tuple[int, FindingInScene]] = OrderedDict()
        self._known_view: dict[str, FindingInScene] = {}
        """For each followed alert, a stored view that showed it lately."""
        self._index: tuple[Engine, ViewIndex] | None = None

    def match(self, connection: Connection, sightings: list[Sighting], scene: Scene | None) -> list[Alert | None]:
        """The existing alert of each sighting, or None where there is none.

        Two findings of one frame share an alert only if they name the same part of an asset.
        """
        matched = [lifecycle.by_key(connection, each) if each.finding.asset else None for each in sightings]
        if scene is None:
            return matched
        unmatched = {number: each for number, each in enumerate(sightings) if matched[number] is None}
        claimed = {alert.id for alert in matched if alert}
        for following in (True, False):
            if not unmatched:
                break
            if following:
                views = [(name, view) for name, (_, view) in self._followed.items()]
                since = self._frame - PANNING_FRAMES
                just_seen = {name for name, (frame, _) in self._followed.items() if frame >= since}
            else:
                index = self._views(connection)
                names = {name for each in unmatched.values() for name in index.candidates(scene, each.finding)}
                views, just_seen = list(load_views(connection, names)), set()
            near = _near(views, unmatched, scene, following, just_seen)
            query = SELECT_ALERTS.where(table.c.id.in_({name for *_, name in near}))
            loaded = {alert.id: alert for alert in load_alerts(connection, query)} if near else {}
            near = [entry for entry in near if entry[2] in loaded]
            for _, number, name in sorted(near, key=lambda entry: (not loaded[entry[2]].is_active, entry)):
                if number in unmatched and name not in claimed and _fits(loaded[name], unmatched[number]):
                    matched[number] = loaded[name]
                    claimed.add(name)
                    del unmatched[number]
        return matched

    def is_new_view(self, connection: Connection, name: str, view: FindingInScene) -> bool:
        """Whether none of the alert's stored views would recognise this one, should it come again."""

        def recognises(stored: FindingInScene) -> bool:
            return stored.distance_in(view.scene, view.finding) is not None

        if name in self._known_view and recognises(self._known_view[name]):
            return False
        known = next((stored for _, stored in load_views(connection, {name}) if recognises(stored)), None)
        if known:
            self._known_view[name] = known
        return known is None

    def remember(self, connection: Connection, name: str, view: FindingInScene, stored: bool) -> None:
        """Makes the view known for later searches. `stored` says that the alert's row already holds it."""
        index = self._views(connection)
        if stored or add_view(connection, name, view):
            index.add(name, view)
        self._known_view[name] = view

    def follow(self, name: str, view: FindingInScene) -> None:
        self._followed[name] = self._frame, view
        self._followed.move_to_end(name)

    def next_frame(self) -> None:
        self._frame += 1
        while self._followed:
            name, (frame, _) = next(iter(self._followed.items()))
            recent = frame >= self._frame - (FOLLOWED_FRAMES if len(self._followed) <= FOLLOWED_ALERTS else 1)
            if recent:
                break
            del self._followed[name]
            self._known_view.pop(name, None)

    def _views(self, connection: Connection) -> ViewIndex:
        """It is read again when the records have changed, as they do while the disk is full."""
        if self._index is None or self._index[0] is not connection.engine:
            self._index = connection.engine, ViewIndex(connection, self._robot)
        return self._index[1]


def _fits(alert: Alert, sighting: Sighting) -> bool:
    """Whether a sighting at the same place in the scene may join this alert.

    On the way to a point, a defect is seen before its asset is known. A later sighting that names the asset may
    therefore join an active alert that has none yet. Two points are two places, however alike they look.
    """
    if alert.point and sighting.point and alert.point != sighting.point:
        return False
    if sighting.finding.asset:
        return not alert.key and alert.is_active and sighting.finding.grade != "unknown"
    return lifecycle.covers(alert, sighting)


def _near(
    views: list[tuple[str, FindingInScene]],
    unmatched: dict[int, Sighting],
    scene: Scene,
    following: bool,
    just_seen: set[str],
) -> list[tuple[float, int, str]]:
    """The distance, sighting number and alert id for each sighting that lies where an alert's finding lay.

    `just_seen` names the alerts that a fast pan may have moved far.
    """
    near, shifts = [], dict[int, tuple[float, float] | None]()
    for name, view in views:
        # The findings of one earlier frame share its scene.
        if id(view.scene) not in shifts:
            shifts[id(view.scene)] = scene.shift_from(view.scene, following)
            if shifts[id(view.scene)] is None and name in just_seen:
                shifts[id(view.scene)] = scene.long_shift_from(view.scene)
        if (shift := shifts[id(view.scene)]) is not None:
            distances = ((view.distance(each.finding, shift), number) for number, each in unmatched.items())
            near += [(distance, number, name) for distance, number in distances if distance is not None]
    return near
