"""The stored views of a robot's alerts, and the search for those that may show the same defect as a new finding."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlalchemy import Connection, select

from gridpatrol.alerts.scenes import OTHER_POSE, REACH, FindingInScene, Scene
from gridpatrol.findings import Finding
from gridpatrol.storage.schema import alerts

MAX_VIEWS = 40
"""Of one alert. A camera that pans or drives past a defect adds one whenever the view has moved on."""
CANDIDATES = 12
BOX, POSITION, SIGNATURE = np.s_[:4], np.s_[4:6], np.s_[6:]


def _views(stored: dict[str, Any]) -> list[FindingInScene]:
    return [FindingInScene.from_record(record) for record in (stored, *stored.get("more", ()))]


def load_views(connection: Connection, names: set[str]) -> Iterator[tuple[str, FindingInScene]]:
    for name, stored in connection.execute(select(alerts.c.id, alerts.c.scene).where(alerts.c.id.in_(names))):
        yield from ((name, view) for view in (_views(stored) if stored else ()))


def add_view(connection: Connection, name: str, view: FindingInScene) -> bool:
    """Store one more view with an alert. Returns False if it has as many as it may."""
    stored = connection.scalar(select(alerts.c.scene).where(alerts.c.id == name))
    if not stored or len(stored.get("more", ())) + 1 >= MAX_VIEWS:
        return False
    more = [*stored.get("more", ()), view.record()]
    connection.execute(alerts.update().where(alerts.c.id == name).values(scene=stored | {"more": more}))
    return True


class ViewIndex:
    """A short row of numbers for each view, in memory, so that a search does not slow down as alerts accumulate."""

    def __init__(self, connection: Connection, robot: str) -> None:
        self._names: list[str] = []
        self._rows = np.zeros((0, 0), np.float32)
        own = select(alerts.c.id, alerts.c.scene).where(alerts.c.scene.is_not(None), alerts.c.robot == robot)
        for name, stored in connection.execute(own.order_by(alerts.c.raised)):
            for view in _views(stored):
                self.add(name, view)

    def add(self, name: str, view: FindingInScene) -> None:
        row = np.r_[view.finding.box, (view.scene.pose or (np.nan, np.nan))[:2], view.scene.signature]
        if len(self._names) == len(self._rows):
            self._rows = np.resize(self._rows, (2 * len(self._rows) + 64, len(row)))
        self._rows[len(self._names)] = row
        self._names.append(name)

    def candidates(self, scene: Scene, finding: Finding) -> set[str]:
        """The alerts whose views are most like this scene, of those near the same place in the frame and on the map."""
        if not self._names:
            return set()
        rows, box = self._rows[: len(self._names)], np.array(finding.box, np.float32)
        gaps = np.maximum(rows[:, BOX][:, :2] - box[2:], box[:2] - rows[:, BOX][:, 2:])
        near = np.maximum(gaps[:, 0], gaps[:, 1]) <= REACH * max(scene.shape)
        if scene.pose:
            near &= ~(np.hypot(*(rows[:, POSITION] - scene.pose[:2]).T) > OTHER_POSE[0])
        # The newest come first, so that an open alert is not crowded out by the closed ones of the same defect.
        numbers = np.flatnonzero(near)[::-1]
        likeness = (rows[numbers, SIGNATURE] @ scene.signature).round(2)
        return {self._names[number] for number in numbers[np.argsort(-likeness, kind="stable")[:CANDIDATES]]}
