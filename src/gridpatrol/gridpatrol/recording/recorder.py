"""Turns inspections into records: alerts, findings with their evidence, readings and visits."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import Connection, select

from gridpatrol.alerts import lifecycle
from gridpatrol.alerts.lifecycle import Sighting
from gridpatrol.alerts.matching import Matcher
from gridpatrol.alerts.scenes import FindingInScene, Scene
from gridpatrol.findings import SEVERITY, Finding
from gridpatrol.geometry import Pose
from gridpatrol.imaging.frame import Array, printable
from gridpatrol.inspection import Inspection
from gridpatrol.inspectors.thermal.rules import RuleSet
from gridpatrol.monitoring.screening import FrozenFrameCheck, is_blurred
from gridpatrol.monitoring.sensors import CheckedReadings, SensorReading, store_readings
from gridpatrol.recording.evidence import collect
from gridpatrol.storage import evidence
from gridpatrol.storage.alert_log import Alert
from gridpatrol.storage.database import Records, Row, add
from gridpatrol.storage.robot_name import robot_name
from gridpatrol.storage.schema import findings, identity, visits

# How often the same thing is worth recording again, in seconds.
READING_PERIOD, FINDING_PERIOD, TREND_PERIOD = 60, 600, 3600
SAME_MOMENT = timedelta(seconds=1)
EVIDENCE_PERIOD = timedelta(hours=6)


@dataclass(frozen=True)
class Recorded:
    events: list[Row]
    alerts: list[str]
    """The alert of each of the frame's findings, new or not."""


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

    def add(
        self, inspection: Inspection, now: datetime, pose: Pose | None = None, patrol: str | None = None
    ) -> Recorded:
        """Record one inspection in a single transaction. After a RecordsError, nothing of it has been stored."""
        frame = inspection.frame
        taken = now if frame.taken is None else datetime.fromtimestamp(frame.taken, UTC)
        source = printable(frame.source)
        sightings = [
            Sighting(finding, taken, source, self.robot, inspection.point, self.quiet)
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
        if sightings:
            with self.records.reading() as connection:
                matched = self._matcher.match(connection, sightings, scene)
        due = [
            lifecycle.is_news(alert, each) or self._is_due(alert and alert.id, taken, FINDING_PERIOD, periods)
            for alert, each in zip(matched, sightings, strict=True)
        ]
        names = [alert.id if alert else "" for alert in matched]
        events: list[Row] = []
        if visit_rows or readings or any(due):
            with self.records.writing() as connection:
                add(connection, visits, visit_rows)
                if any(due):
                    names, events = self._store_findings(connection, inspection, sightings, scene, patrol, now)
                if readings:
                    trend = self._is_due(("trend", inspection.point, frame.kind), taken, TREND_PERIOD, periods)
                    events += store_readings(connection, readings, self.robot, now, self.quiet, trend)[1]
                    sound = [each.key for each in inspection.measurements if each.grade == "normal"]
                    lifecycle.measured_normal(connection, [identity(*key) for key in sound], taken, self.robot, now)
        self._periods |= periods
        for name, each in zip(names, sightings, strict=True):
            if scene:
                self._matcher.follow(name, FindingInScene(scene, each.finding))
        return Recorded(events, names)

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

    def _store_findings(
        self,
        connection: Connection,
        inspection: Inspection,
        sightings: list[Sighting],
        scene: Scene | None,
        patrol: str | None,
        now: datetime,
    ) -> tuple[list[str], list[Row]]:
        """Store the findings with their evidence, and raise or update their alerts. Returns alert ids and new events.

        The findings are matched again here, as a person may have closed an alert before this transaction began.
        """
        names, events, evidence_row = [], [], None
        for alert, each in zip(self._matcher.match(connection, sightings, scene), sightings, strict=True):
            finding, taken = each.finding, each.taken
            # Look up the key again: two stains on one part share an alert, and the first may just have raised it.
            alert = (finding.asset and lifecycle.by_key(connection, each)) or alert
            news, evidence_id = lifecycle.is_news(alert, each), None
            if news or (alert and not _has_recent_evidence(connection, alert.id, taken)):
                if evidence_row is None:
                    evidence_row = collect(inspection, taken, self._matching_photo(inspection, taken))
                    evidence.store(self.records, connection, evidence_row)
                evidence_id = evidence_row["id"]
            if alert is None or news:
                place = FindingInScene(scene, finding).record() if scene else None
                events.append(lifecycle.report(connection, alert, each, now, evidence_id, place))
            names.append(alert.id if alert else events[-1]["alert"])
            period = taken.timestamp() // FINDING_PERIOD
            row: dict[str, Any] = {
                "id": identity(
                    names[-1], self.robot, period, SEVERITY[finding.grade], finding.provisional, evidence_id
                ),
                **{"at": taken, "alert": names[-1], "robot": self.robot, "source": each.source, "point": each.point},
                **{"patrol": patrol, "grade": finding.grade, "evidence": evidence_id, "finding": finding.record()},
            }
            if evidence_id or not _is_recorded(connection, names[-1], period):
                add(connection, findings, [row])
        return names, events


def _has_recent_evidence(connection: Connection, alert: str, taken: datetime) -> bool:
    near = findings.c.at.between(taken - EVIDENCE_PERIOD, taken + EVIDENCE_PERIOD)
    query = select(findings.c.id).where(findings.c.alert == alert, near, findings.c.evidence.is_not(None))
    return connection.scalar(query.limit(1)) is not None


def _is_recorded(connection: Connection, alert: str, period: float) -> bool:
    start, end = (datetime.fromtimestamp((period + step) * FINDING_PERIOD, UTC) for step in (0, 1))
    query = select(findings.c.id).where(findings.c.alert == alert, findings.c.at >= start, findings.c.at < end)
    return connection.scalar(query.limit(1)) is not None
