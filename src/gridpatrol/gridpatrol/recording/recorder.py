"""Turns inspections into records: alerts, findings with their evidence, readings and visits."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from gridpatrol.alerts import lifecycle
from gridpatrol.alerts.lifecycle import Sighting
from gridpatrol.alerts.matching import Matcher
from gridpatrol.alerts.scenes import FindingInScene, Scene
from gridpatrol.findings import NO_BOX, Finding
from gridpatrol.geometry import Pose
from gridpatrol.imaging.frame import Array, Frame, printable
from gridpatrol.inspection import Inspection
from gridpatrol.inspectors.thermal.rules import RuleSet
from gridpatrol.monitoring.screening import FrozenFrameCheck, is_blurred
from gridpatrol.monitoring.sensors import CheckedReadings, SensorReading, store_readings, supersede
from gridpatrol.recording.evidence import collect
from gridpatrol.recording.sightings import FINDING_PERIOD, SightingWriter, has_changed, raised_by
from gridpatrol.storage import evidence
from gridpatrol.storage.alert_log import Alert
from gridpatrol.storage.database import Records, Row, add
from gridpatrol.storage.robot_name import robot_name
from gridpatrol.storage.schema import identity, visits

# How often the same thing is worth recording again, in seconds.
CHANGE_PERIOD, READING_PERIOD, TREND_PERIOD = 10, 60, 3600
SAME_MOMENT = timedelta(seconds=1)
BLIND_FOR, BLIND_REPAIR_HOURS = timedelta(minutes=2), 4


@dataclass(frozen=True)
class Recorded:
    events: list[Row]
    """What people are to be told."""
    alerts: list[str]
    """The alert of each of the frame's findings, new or not."""


def _standpoint(pose: Pose) -> str:
    """Between points, this is all that tells a crew where to look."""
    return f"the robot stood at x {pose[0]:.1f} m, y {pose[1]:.1f} m, facing {round(math.degrees(pose[2])) % 360}°"


class Recorder:
    """Writes inspections and sensor readings to the records.

    With `live`, what a camera shows again and again is recorded only once in a period. With `quiet`, the alerts are not
    delivered.
    """

    def __init__(self, records: Records, robot: str | None = None, live: bool = False, quiet: bool = False) -> None:
        self.records, self.robot, self.live, self.quiet = records, robot_name(records.folder, robot), live, quiet
        self._matcher, self._frozen_check = Matcher(self.robot), FrozenFrameCheck()
        self._photo: tuple[Array, datetime] | None = None
        self._periods: dict[Hashable, int] = {}
        self._last_stored: dict[str, Finding] = {}
        self._blind_since: datetime | None = None
        self._blindness_told = False

    def add(
        self, inspection: Inspection, now: datetime, pose: Pose | None = None, patrol: str | None = None
    ) -> Recorded:
        """Record one inspection in a single transaction. After a RecordsError, nothing of it has been stored."""
        frame = inspection.frame
        taken = now if frame.taken is None else datetime.fromtimestamp(frame.taken, UTC)
        source = printable(frame.source)
        where = (_standpoint(pose),) if pose and not inspection.point else ()
        sightings = [
            Sighting(
                replace(finding, notes=finding.notes + where), taken, source, self.robot, inspection.point, self.quiet
            )
            for finding in inspection.to_announce
        ]
        if frame.kind == "visible":
            self._photo = None if frame.reason else (frame.pixels, taken)
        self._matcher.next_frame()
        scene = Scene.of(frame, pose) if sightings else None
        periods: dict[Hashable, int] = {}
        visit_rows = self._visit(inspection, taken, patrol, periods)
        readings = self._readings(inspection, taken, patrol, periods)
        matched: list[Alert | None] = []
        due, withdrawn = False, list[Alert]()
        again = not self.live and frame.taken is not None and not inspection.reason
        if sightings or again:
            with self.records.reading() as connection:
                matched = self._matcher.match(connection, sightings, scene)
                pairs = zip(matched, sightings, strict=True)
                due = sum(self._needs_storing(connection, alert, each, scene, periods) for alert, each in pairs) > 0
                # A photo may now have been given to a model that looks for another kind of defect.
                if again and frame.kind == "thermal":
                    withdrawn = [alert for alert in raised_by(connection, source, taken) if alert not in matched]
        names = [alert.id if alert else "" for alert in matched]
        events: list[Row] = []
        if visit_rows or readings or due or withdrawn:
            with self.records.writing() as connection:
                add(connection, visits, visit_rows)
                if due:
                    writer = SightingWriter(
                        connection, lambda: self._store_evidence(connection, inspection, taken), patrol, now
                    )
                    names = self._store_findings(connection, writer, sightings, scene, again)
                    events += writer.events
                for alert in withdrawn:
                    events += lifecycle.withdraw(connection, alert, self.robot, now)
                if readings and again:
                    supersede(connection, readings)
                if readings:
                    trend = self._is_due(("trend", inspection.point, frame.kind), taken, TREND_PERIOD, periods)
                    events += store_readings(connection, readings, self.robot, now, self.quiet, trend)[1]
                    sound = [each.key for each in inspection.measurements if each.grade == "normal"]
                    lifecycle.measured_normal(connection, [identity(*key) for key in sound], taken, self.robot, now)
        if blind := self._blindness(frame, now):
            events += self.add_finding(blind, now, source, now)
            self._blindness_told = True
        self._periods |= periods
        for name, each in zip(names, sightings, strict=True):
            if scene:
                self._matcher.follow(name, FindingInScene(scene, each.finding))
        return Recorded([event for event in events if event["kind"] != "updated"], names)

    def add_finding(self, finding: Finding, taken: datetime, source: str, now: datetime) -> list[Row]:
        """Record a finding that has no picture. One that names no asset is taken to be about the robot itself."""
        finding = replace(finding, asset=finding.asset or self.robot)
        with self.records.writing() as connection:
            event = lifecycle.sight(connection, Sighting(finding, taken, source, self.robot, quiet=self.quiet), now)
        return [event] if event else []

    def add_sensor(self, reading: SensorReading, rules: RuleSet, now: datetime) -> list[Row]:
        """Check a sensor reading against its limits. One reading a minute is stored, and any that changes the grade."""
        periods: dict[Hashable, int] = {}
        with self.records.reading() as connection:
            checked = CheckedReadings(connection, [reading], rules)
            sightings = checked.sightings(self.robot, self.quiet)
            news = any(lifecycle.is_news(lifecycle.by_key(connection, each), each) for each in sightings)
        series = reading.asset, reading.quantity, checked.rows[0]["grade"]
        if not (self._is_due(series, reading.at, READING_PERIOD, periods) or news):
            return []
        with self.records.writing() as connection:
            trend = self._is_due(("trend", *series), reading.at, TREND_PERIOD, periods)
            events = store_readings(connection, checked.rows, self.robot, now, self.quiet, trend)[1]
            events += [event for each in sightings if (event := lifecycle.sight(connection, each, now))]
        self._periods |= periods
        return events

    def _is_due(self, what: Hashable, taken: datetime, seconds: int, periods: dict[Hashable, int]) -> bool:
        """Whether `what` has yet to be recorded in the period of `seconds` that `taken` falls in.

        The period is noted in `periods`, which the caller merges into `_periods` once its transaction has succeeded.
        """
        periods[what] = int(taken.timestamp() // seconds)
        return self._periods.get(what) != periods[what]

    def _visit(
        self, inspection: Inspection, taken: datetime, patrol: str | None, periods: dict[Hashable, int]
    ) -> list[Row]:
        """The visit row for a frame that was taken at a point or could not be judged.

        There is none during a patrol, because the scheduler then records the visit.
        """
        frame, point = inspection.frame, inspection.point
        if patrol or not (point or inspection.reason):
            return []
        if self.live and not self._is_due((point, frame.kind, inspection.status), taken, FINDING_PERIOD, periods):
            return []
        source, reason = printable(frame.source), inspection.reason and printable(inspection.reason)
        name = identity(self.robot, point, source, frame.taken if frame.taken or not self.live else taken)
        visit = {"id": name, "at": taken, "robot": self.robot, "point": point, "source": source}
        return [visit | {"status": inspection.status, "reason": reason, "grade": inspection.grade}]

    def _readings(
        self, inspection: Inspection, taken: datetime, patrol: str | None, periods: dict[Hashable, int]
    ) -> list[Row]:
        if not inspection.measurements:
            return []
        frame = inspection.frame
        frozen = self._frozen_check.is_frozen(frame)
        # Good and poor frames are throttled separately, so that a poor frame does not keep out a good one after it.
        good, poor = ((inspection.point, frame.kind, patrol, quality) for quality in ("good", "poor"))
        if self.live and not self._is_due(good, taken, READING_PERIOD, {}):
            return []
        problem = "frozen" if frozen else "blurred" if is_blurred(frame) else None
        if not self._is_due(poor if problem else good, taken, READING_PERIOD, periods) and self.live:
            return []
        shared = {"at": taken, "point": inspection.point, "patrol": patrol, "source": printable(frame.source)}
        return [
            {name: getattr(each, name) for name in ("asset", "phase", "part", "quantity", "unit", "grade")}
            | {name: getattr(each, name) for name in ("value", "air", "peer", "limit")}
            | {
                "id": identity(*each.key, taken, each.value),
                "screened": problem or ("clipped" if each.clipped else None),
            }
            | shared
            for each in inspection.measurements
        ]

    def _matching_photo(self, inspection: Inspection, taken: datetime) -> Array | None:
        together = self._photo and abs(self._photo[1] - taken) <= SAME_MOMENT
        return self._photo[0] if self._photo and together and inspection.frame.kind == "thermal" else None

    def _needs_storing(
        self,
        connection: Connection,
        alert: Alert | None,
        sighting: Sighting,
        scene: Scene | None,
        periods: dict[Hashable, int],
    ) -> bool:
        """A live camera shows one defect many times a second, and most of those sightings need no write."""
        if alert is None or not self.live or lifecycle.is_news(alert, sighting):
            return True
        last = self._last_stored.get(alert.id)
        changed = last and has_changed(sighting.finding, last)
        if self._is_due(alert.id, sighting.taken, FINDING_PERIOD, periods):
            return True
        if changed and self._is_due((alert.id, "change"), sighting.taken, CHANGE_PERIOD, periods):
            return True
        return self._is_new_view(connection, alert, sighting, scene)

    def _is_new_view(self, connection: Connection, alert: Alert, sighting: Sighting, scene: Scene | None) -> bool:
        """A finding that names its asset is known again by that name, and needs no view."""
        if scene is None or sighting.finding.asset:
            return False
        return self._matcher.is_new_view(connection, alert.id, FindingInScene(scene, sighting.finding))

    def _store_findings(
        self,
        connection: Connection,
        writer: SightingWriter,
        sightings: list[Sighting],
        scene: Scene | None,
        again: bool,
    ) -> list[str]:
        """Returns the id of each sighting's alert.

        The findings are matched again here, as a person may have closed an alert before this transaction began.
        """
        names = []
        for alert, each in zip(self._matcher.match(connection, sightings, scene), sightings, strict=True):
            # Look up the key again: two stains on one part share an alert, and the first may just have raised it.
            alert = (each.finding.asset and lifecycle.by_key(connection, each)) or alert
            view = FindingInScene(scene, each.finding) if scene else None
            names.append(writer.add(alert, each, view, again))
            if view and (alert is None or self._is_new_view(connection, alert, each, scene)):
                self._matcher.remember(connection, names[-1], view, stored=alert is None)
            self._last_stored[names[-1]] = each.finding
        return names

    def _store_evidence(self, connection: Connection, inspection: Inspection, taken: datetime) -> str:
        row = collect(inspection, taken, self._matching_photo(inspection, taken))
        evidence.store(self.records, connection, row)
        return str(row["id"])

    def _blindness(self, frame: Frame, now: datetime) -> Finding | None:
        """A finding, once, when a live thermal camera has given no temperatures for a long time."""
        if not self.live or frame.kind != "thermal":
            return None
        if frame.status == "ok":
            self._blind_since, self._blindness_told = None, False
            return None
        self._blind_since = min(self._blind_since or now, now)
        if self._blindness_told or now - self._blind_since < BLIND_FOR:
            return None
        return Finding(
            kind="robot",
            label="thermal measurement",
            part="thermal measurement",
            grade="serious",
            box=NO_BOX,
            rule="robot",
            reason=f"nothing is being measured: {printable(frame.reason or '')}",
            deadline_hours=BLIND_REPAIR_HOURS,
            advice="Check the camera and its preset with 'gridpatrol doctor'. Until then, no overheating can be found.",
        )
