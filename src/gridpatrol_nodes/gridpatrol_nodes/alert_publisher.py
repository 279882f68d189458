"""Keeps the records, and gets each alert to those who must act on it."""

import math
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped
from std_msgs.msg import Header, UInt64

from gridpatrol.alerts import listing
from gridpatrol.alerts.delivery.settings import load_delivery
from gridpatrol.errors import UsageError
from gridpatrol.findings import SEVERITY
from gridpatrol.geometry import Pose
from gridpatrol.imaging.sources import EARLIEST_STAMP
from gridpatrol.inspection import Inspection
from gridpatrol.inspectors.thermal.rules import load_rules
from gridpatrol.monitoring.sensors import SensorReading
from gridpatrol.recording.batch import BatchRecorder
from gridpatrol.recording.folder import LiveFolder
from gridpatrol.recording.live import RecordWriter
from gridpatrol.recording.recorder import Recorder
from gridpatrol.storage.database import Row
from gridpatrol_msgs import msg
from gridpatrol_nodes.settings import AlertSettings
from gridpatrol_nodes.stage import HEALTHY, Health, Stage, follow_pose
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.alert_topic import AlertTopic
from gridpatrol_nodes.transport.convert import read_finding, read_inspection, read_pose, read_time
from gridpatrol_nodes.transport.frame_counter import FrameCounter


class AlertPublisher(Stage):
    def __init__(self) -> None:
        super().__init__("alert_publisher")
        settings = self.read_settings(AlertSettings)
        self._topic = AlertTopic(self)
        self._work = _Replay(self, settings, self._topic) if settings.replay else _Live(self, settings, self._topic)
        self._unjudged: dict[str, str | None] = {}
        self.health = self._health
        self._processed = self.create_publisher(UInt64, "processed", qos.LATCHED)
        self.receive(msg.Inspection, "diagnosed", self._on_result, qos.results(settings.replay))

    def _on_result(self, message: msg.Inspection) -> None:
        inspection = read_inspection(message)
        frame = inspection.frame
        if inspection.reason and (isinstance(self._work, _Replay) or not self._unjudged.get(frame.kind)):
            self.get_logger().warning(f"{frame.source} is {inspection.status}: {inspection.reason}")
        self._unjudged[frame.kind] = inspection.reason
        self._work.add(inspection, message)
        self._processed.publish(UInt64(data=self.frames))

    def _health(self) -> Health:
        problems = self._work.problems()
        lost = problems.pop("records", None)
        texts = [f"records are not kept, but alerts still go out: {lost}"] if lost else []
        texts += [f"{job}: {problem}" for job, problem in problems.items()]
        if texts:
            self.get_logger().error("; ".join(texts), throttle_duration_sec=60)
        texts += [f"{kind} frames cannot be judged: {reason}" for kind, reason in self._unjudged.items() if reason]
        return (DiagnosticStatus.ERROR if lost else DiagnosticStatus.WARN, "; ".join(texts)) if texts else HEALTHY

    def close(self) -> None:
        self._work.close()
        self._topic.flush()


class _Replay:
    def __init__(self, node: Stage, settings: AlertSettings, topic: AlertTopic) -> None:
        self._node, self._topic = node, topic
        self._recorder = BatchRecorder(settings.output, settings.robot, settings.delivery if settings.notify else None)
        self._announced: set[str] = set()

    def add(self, inspection: Inspection, message: msg.Inspection) -> None:
        try:
            recorded = self._recorder.add(inspection)
        except OSError as error:
            raise UsageError(f"the results cannot be written: {error.strerror}") from error
        for event in recorded.events:
            self._topic.caused_by(event["id"], message.header)
            self._topic.send(listing.notice(self._recorder.records, event["id"], self._node.now()))
            self._announced.add(event["alert"])
        for name in set(recorded.alerts) - self._announced:
            self._node.get_logger().info(f"{inspection.frame.source} shows the defect of the earlier alert {name}")
            self._announced.add(name)

    def problems(self) -> dict[str, str]:
        return {}

    def close(self) -> None:
        for problem in self._recorder.deliver():
            self._node.get_logger().error(f"not delivered yet, and 'gridpatrol sync' tries again: {problem}")
        self._recorder.close()


class _Live:
    def __init__(self, node: Stage, settings: AlertSettings, topic: AlertTopic) -> None:
        self._node, self._topic, self._rules = node, topic, load_rules(settings.rules)
        self._folder = LiveFolder(settings.output)
        self._counter = FrameCounter(self._folder.path)
        node.figures = self._counter.figures
        node.create_timer(1.0, self._counter.save, clock=node.steady)
        self._write_problem: dict[str, str] = {}
        self._pose: Pose | None = None
        delivery = load_delivery(settings.delivery)
        self._writer = RecordWriter(self._folder.path, settings.robot, delivery, settings, node.now, {"topic": topic})
        # The topic's history was lost with the previous process, so the open alerts are published again.
        for notice in self._writer.record(lambda recorder: listing.standing(recorder.records, node.now())):
            topic.publish(notice)
        self._writer.start()
        node.create_subscription(msg.SensorReading, "sensor_readings", self._on_sensor, qos.READINGS)
        self._first_frame_at = math.inf
        node.create_subscription(msg.Inspection, "recent_findings", self._on_recent, qos.RECENT)
        node.create_subscription(msg.Alert, "faults", self._on_help_request, qos.FAULTS)
        follow_pose(node, self._on_pose)

    def _on_pose(self, message: PoseWithCovarianceStamped) -> None:
        pose = read_pose(message.pose.pose)
        self._pose = pose if all(map(math.isfinite, pose)) else None

    def add(self, inspection: Inspection, message: msg.Inspection) -> None:
        now, patrol = self._node.now(), message.at.patrol or None
        self._first_frame_at = min(self._first_frame_at, now.timestamp())
        self._record(lambda recorder: recorder.add(inspection, now, self._pose, patrol).events, message.header)
        self._counter.add(message.kind, message.number)
        try:
            self._folder.add(inspection)
            self._write_problem = {}
        except OSError as error:
            self._write_problem = {"records": f"{self._folder.path}: {error.strerror}"}

    def _on_recent(self, message: msg.Inspection) -> None:
        """Record a frame that was graded while this node was not running.

        The robot's pose at that time is not known.
        """
        if message.taken < self._first_frame_at:
            inspection, now, patrol = read_inspection(message), self._node.now(), message.at.patrol or None
            self._record(lambda recorder: recorder.add(inspection, now, None, patrol).events, message.header)

    def _on_sensor(self, message: msg.SensorReading) -> None:
        if not (message.asset.strip() and message.quantity.strip() and math.isfinite(message.value)):
            text = (
                f"ignoring a sensor reading without an asset, a quantity or a value: {message.asset} {message.quantity}"
            )
            self._node.get_logger().warning(text, throttle_duration_sec=60)
            return
        now, stamp = self._node.now(), message.header.stamp
        at = read_time(stamp) if stamp.sec > EARLIEST_STAMP else now
        reading = SensorReading(message.asset.strip(), message.quantity, message.value, message.unit or None, at)
        self._record(lambda recorder: recorder.add_sensor(reading, self._rules, now), message.header)

    def _on_help_request(self, message: msg.Alert) -> None:
        """Turn another node's request for help into an alert.

        The request's own stamp is used, so that receiving it again after a restart does not reopen a closed alert.
        """
        finding, taken, now = read_finding(message.finding), read_time(message.header.stamp), self._node.now()
        if finding.grade in SEVERITY and finding.kind and finding.label and finding.reason and finding.advice:
            self._record(lambda recorder: recorder.add_finding(finding, taken, message.source, now), message.header)

    def _record(self, work: Callable[[Recorder], list[Row]], header: Header) -> None:
        def with_header(recorder: Recorder) -> None:
            for event in work(recorder):
                self._topic.caused_by(event["id"], header)
                self._writer.hurry()

        self._writer.record(with_header)

    def problems(self) -> dict[str, str]:
        return self._write_problem | dict(self._writer.faults)

    def close(self) -> None:
        self._writer.close()
        self._counter.save()
        self._folder.close()
