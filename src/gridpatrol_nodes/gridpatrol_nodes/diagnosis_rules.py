"""Measures and grades what the detectors found, for both cameras."""

import math
import time
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Temperature

from gridpatrol.chain import Diagnoser
from gridpatrol.errors import UsageError
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import printable
from gridpatrol.inspectors.settings import AMBIENT_RANGE, RobotContext
from gridpatrol_msgs import msg
from gridpatrol_nodes.rviz.findings import FindingsView
from gridpatrol_nodes.settings import RulesSettings
from gridpatrol_nodes.stage import HEALTHY, Stage
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.convert import inspection_message, read_inspection
from gridpatrol_nodes.transport.point_tracker import PointTracker

RECENT_SECONDS = 3.0


class DiagnosisRules(Stage):
    def __init__(self) -> None:
        super().__init__("diagnosis_rules")
        self._settings = settings = self.read_settings(RulesSettings)
        self._site_read = self._site_saved()
        self._diagnoser = Diagnoser(settings, Camera(settings))
        self._currents: dict[str, tuple[float, float]] = {}
        self._tracker = None if settings.replay else PointTracker(self)
        self._air, self._air_until = 0.0, -math.inf
        self._views = FindingsView(self, alone=settings.replay)
        self._output = self.create_publisher(msg.Inspection, "diagnosed", qos.results(settings.replay))
        self._at_points = self.create_publisher(msg.PointResult, "point_results", qos.OUTPUT)
        # A queue for each camera, so that a fast one cannot crowd the other out.
        for kind in ("thermal", "visible"):
            self.receive(msg.Inspection, f"{kind}/detected", self._diagnose, qos.chain(settings.replay))
        if not settings.replay:
            self._recent = self.create_publisher(msg.Inspection, "recent_findings", qos.RECENT)
            self._last_recent: dict[str, tuple[object, tuple[int, bool]]] = {}
            self.create_subscription(Temperature, "air_temperature", self._on_air, qos.SENSOR_INPUT)
            self.create_subscription(msg.SensorReading, "sensor_readings", self._on_sensor, qos.READINGS)
            self.create_timer(1.0, self._follow_site, clock=self.steady)

    def _site_saved(self) -> int | None:
        path = Path(self._settings.site or "").expanduser()
        return path.stat().st_mtime_ns if path.is_file() else None

    def _follow_site(self) -> None:
        """Reload the site file if it has changed. If it has an error, report that and keep the last good version."""
        if (saved := self._site_saved()) == self._site_read:
            return
        self._site_read = saved
        try:
            self._diagnoser, self.health = Diagnoser(self._settings, Camera(self._settings)), lambda: HEALTHY
            self.get_logger().info("the site file has been read again")
        except UsageError as error:
            problem = f"the changed site file is not in use: {error}"
            self.health = lambda: (DiagnosticStatus.ERROR, problem)
            self.get_logger().error(problem)

    def _on_sensor(self, message: msg.SensorReading) -> None:
        if message.quantity == "current" and message.unit in ("", "A") and math.isfinite(message.value):
            self._currents[message.asset] = abs(message.value), time.monotonic() + self._settings.air_valid_for

    def _on_air(self, message: Temperature) -> None:
        if AMBIENT_RANGE[0] <= message.temperature <= AMBIENT_RANGE[1]:
            self._air, self._air_until = round(message.temperature, 2), time.monotonic() + self._settings.air_valid_for
        else:
            text = f"ignoring an air temperature of {message.temperature:g}, which cannot be in °C"
            self.get_logger().warning(text, throttle_duration_sec=60)

    def _publish_recent(self, result: msg.Inspection, urgency: tuple[int, bool]) -> None:
        """Publish a frame with findings on the latched topic, for an alert publisher that is restarting.

        The robot drives on even if nobody records its findings, so they would otherwise be lost. One frame is sent for
        each visit and RECENT_SECONDS, and also any frame with a more urgent finding.
        """
        view = result.at.visit, int(time.monotonic() // RECENT_SECONDS)
        last_view, last_urgency = self._last_recent.get(result.kind, (None, urgency))
        if view != last_view or urgency > last_urgency:
            self._last_recent[result.kind], result.taken = (view, urgency), self.now().timestamp()
            self._recent.publish(result)

    def _diagnose(self, message: msg.Inspection) -> None:
        at, now = self._tracker and self._tracker.at(message.header), time.monotonic()
        currents = {asset: amperes for asset, (amperes, until) in self._currents.items() if now < until}
        context = RobotContext(self._air if now < self._air_until else None, bool(at and at.dark), currents)
        inspection = self._diagnoser(read_inspection(message), at.point if at else None, context)
        self._views.show(inspection, message.header)
        unchanged = {"number": message.number, "image": message.image, "detections": message.detections}
        result = inspection_message(inspection, message.header, at, **unchanged)
        self._output.publish(result)
        if inspection.to_announce and not self._settings.replay:
            self._publish_recent(result, max(each.urgency for each in inspection.to_announce))
        if at and inspection.point == at.point:
            verdict = {
                "status": inspection.status,
                "reason": printable(inspection.reason or ""),
                "grade": inspection.grade,
            }
            self._at_points.publish(msg.PointResult(header=message.header, at=at, kind=message.kind, **verdict))
