"""Announces findings, and keeps each frame's result."""

import time

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.duration import Duration
from std_msgs.msg import Header, UInt64

from gridpatrol.diagnosis.finding import Finding
from gridpatrol.errors import UsageError
from gridpatrol.records.folder import LiveFolder, RunFolder
from gridpatrol.records.overlay import caption
from gridpatrol.records.repeats import Repeats
from gridpatrol_msgs import msg
from gridpatrol_nodes import qos
from gridpatrol_nodes.convert import flat_message, read_inspection
from gridpatrol_nodes.settings import AlertSettings
from gridpatrol_nodes.stage import HEALTHY, Health, Stage


class AlertPublisher(Stage):
    def __init__(self) -> None:
        super().__init__("alert_publisher")
        settings = self.read_settings(AlertSettings)
        self._replay = settings.replay
        self._folder = RunFolder(settings.output) if settings.replay else LiveFolder(settings.output)
        self._repeats = {"thermal": Repeats(), "visible": Repeats()}
        self._unjudged: dict[str, str | None] = {}
        self._write_fault: str | None = None
        self.health = self._health
        self._alerts = self.create_publisher(msg.Alert, "alerts", qos.ALERTS)
        self._processed = self.create_publisher(UInt64, "processed", qos.LATCHED)
        self.receive(msg.Inspection, "diagnosed", self._on_result, qos.results(settings.replay))

    def _on_result(self, message: msg.Inspection) -> None:
        inspection = read_inspection(message)
        frame = inspection.frame
        if frame.reason and (self._replay or not self._unjudged.get(frame.kind)):
            self.get_logger().warning(f"{frame.source} is {frame.status}: {frame.reason}")
        self._unjudged[frame.kind] = frame.reason
        findings = inspection.to_announce
        if not self._replay:
            findings = self._repeats[frame.kind].fresh(findings, time.monotonic())
        try:
            picture = self._folder.add(inspection, alerted=bool(findings))
            self._write_fault = None
        except OSError as error:
            picture, self._write_fault = None, f"results are not kept in {self._folder.path}: {error.strerror}"
        for finding in findings:
            self._announce(finding, frame.source, message.header, str(picture.absolute()) if picture else "")
        if self._replay and self._write_fault:
            raise UsageError(self._write_fault)
        self._processed.publish(UInt64(data=self.frames))

    def _announce(self, finding: Finding, source: str, header: Header, picture: str) -> None:
        alert = msg.Alert(header=header, source=source, finding=flat_message(finding, msg.Finding), picture=picture)
        due = ""
        if finding.provisional:
            due = " It is provisional: check it first."
        elif finding.deadline_hours is not None:
            alert.deadline = (self.get_clock().now() + Duration(seconds=finding.deadline_hours * 3600)).to_msg()
            due = f" Repair within {finding.deadline_hours:g} h."
        self._alerts.publish(alert)
        self.get_logger().warning(f"ALERT {caption(finding)} in {source}: {finding.reason}. {finding.advice}{due}")

    def _health(self) -> Health:
        if self._write_fault:
            self.get_logger().error(self._write_fault, throttle_duration_sec=60)
            return DiagnosticStatus.ERROR, self._write_fault
        faults = [f"{kind} frames cannot be judged: {reason}" for kind, reason in self._unjudged.items() if reason]
        return (DiagnosticStatus.WARN, "; ".join(faults)) if faults else HEALTHY

    def destroy_node(self) -> None:
        self._alerts.wait_for_all_acked(Duration(seconds=1))
        super().destroy_node()
