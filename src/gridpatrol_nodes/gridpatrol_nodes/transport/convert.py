"""Between the library's types and ROS messages. Nothing is rounded, so the nodes find what the command finds."""

import json
import math
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from builtin_interfaces.msg import Time
from cv_bridge import CvBridge
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, ObjectHypothesisWithPose

from gridpatrol.alerts.delivery.wording import case_line
from gridpatrol.alerts.listing import Notice
from gridpatrol.detection.detector import Detection
from gridpatrol.findings import Finding, Measurement
from gridpatrol.geometry import Pose
from gridpatrol.hot_spot import HotSpot
from gridpatrol.imaging.frame import Array, Frame, printable
from gridpatrol.imaging.messages import image_pixels
from gridpatrol.inspection import Inspection
from gridpatrol.inspectors import registry
from gridpatrol_msgs import msg

BRIDGE = CvBridge()
ROS_ENCODINGS = {"8UC1": "mono8", "8UC3": "bgr8", "16UC1": "mono16"}
FINDING_FIELDS = msg.Finding.get_fields_and_field_types().keys()
ABSENT = {"double": math.nan, "string": ""}


def image_message(pixels: Array, header: Header) -> Image:
    image = BRIDGE.cv2_to_imgmsg(pixels)
    image.header, image.encoding = header, ROS_ENCODINGS.get(image.encoding, image.encoding)
    return image


def inspection_message(
    inspection: Inspection, header: Header, at: msg.AtPoint | None = None, **unchanged: Any
) -> msg.Inspection:
    """`unchanged` may hold the `number`, `image` and `detections` of the message that came in, to go on as they are."""
    frame = inspection.frame
    if "image" not in unchanged:
        unchanged["image"] = image_message(frame.pixels, header) if frame.pixels.size else Image(header=header)
    if "detections" not in unchanged:
        unchanged["detections"] = [_detection_message(detection, header) for detection in inspection.detections]
    return msg.Inspection(
        header=header,
        source=printable(frame.source),
        kind=frame.kind,
        status=frame.status,
        reason=printable(frame.reason or ""),
        ceiling=float(frame.ceiling),
        painted=frame.painted,
        taken=frame.taken or 0.0,
        air=[] if frame.air is None else [frame.air],
        dead_pixels=list(frame.dead_pixels),
        hot_spots=[_flat_message(vars(spot), msg.HotSpot) for spot in inspection.hot_spots],
        provisional_model=inspection.provisional_model,
        findings=list(map(finding_message, inspection.findings)),
        oil_level=inspection.oil_level or 0,
        at=at if at and at.point == inspection.point else msg.AtPoint(point=inspection.point or ""),
        alignment=math.nan if inspection.alignment is None else float(inspection.alignment),
        off_point=printable(inspection.off_point or ""),
        measurements=[_flat_message(vars(each), msg.Measurement) for each in inspection.measurements],
        **unchanged,
    )


def read_inspection(message: msg.Inspection) -> Inspection:
    if message.status == "unreadable":
        frame = Frame.unreadable(message.source, message.kind, message.reason)
    else:
        pixels = image_pixels(message.image)
        frame = Frame(message.source, message.kind, pixels, message.status, message.reason or None, message.ceiling)
    frame = replace(frame, air=next(iter(message.air), None), dead_pixels=tuple(message.dead_pixels))
    return Inspection(
        replace(frame, painted=message.painted, taken=message.taken or None),
        [HotSpot(**_fields(spot)) for spot in message.hot_spots],
        [_read_detection(detection) for detection in message.detections],
        message.provisional_model,
        list(map(read_finding, message.findings)),
        message.oil_level or None,
        message.at.point or None,
        None if math.isnan(message.alignment) else message.alignment,
        message.off_point or None,
        [Measurement(**_fields(each)) for each in message.measurements],
    )


def finding_message(finding: Finding) -> msg.Finding:
    """Details for which the message has no field travel as JSON, so a new kind of finding needs no new message."""
    record = finding.record() | {"box": finding.box}
    rest = {name: value for name, value in record.items() if name not in FINDING_FIELDS}
    return _flat_message(record | {"details": json.dumps(rest) if rest else None}, msg.Finding)


def read_finding(message: msg.Finding) -> Finding:
    return registry.read_finding(_fields(message) | {"kind": message.kind} | json.loads(message.details or "{}"))


def alert_message(notice: Notice, header: Header) -> msg.Alert:
    alert = notice.alert
    return msg.Alert(
        header=header,
        event_id=notice.id,
        finding=finding_message(alert.finding),
        deadline=time_message(alert.deadline) if alert.deadline else Time(),
        cases=list(map(case_line, notice.cases)),
        **{name: getattr(notice, name) or "" for name in ("event", "by", "note")},
        **{name: printable(getattr(alert, name) or "") for name in ("id", "state", "source", "point")},
        picture=printable(str(notice.picture or "")),
    )


def time_message(moment: datetime) -> Time:
    return Time(sec=int(moment.timestamp()), nanosec=1000 * moment.microsecond)


def read_time(stamp: Time) -> datetime:
    return datetime.fromtimestamp(stamp.sec + stamp.nanosec / 1e9, UTC)


def read_pose(pose: Any) -> Pose:
    turn = pose.orientation
    yaw = math.atan2(2 * (turn.w * turn.z + turn.x * turn.y), 1 - 2 * (turn.y**2 + turn.z**2))
    return pose.position.x, pose.position.y, yaw


def _flat_message(record: dict[str, Any], message_type: Any) -> Any:
    """A message whose fields have the record's names. None becomes NaN, an empty text or an empty list."""
    values = {}
    for name, field_type in message_type.get_fields_and_field_types().items():
        value = record[name]
        if value is None:
            value = ABSENT.get(field_type, [])
        elif isinstance(value, tuple):
            value = list(map(float, value)) if "double" in field_type else list(value)
        elif field_type == "double":
            value = float(value)
        values[name] = value
    return message_type(**values)


def _fields(message: Any) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name in message.get_fields_and_field_types():
        value = getattr(message, name)
        if hasattr(value, "tolist"):
            values[name] = tuple(value.tolist()) or None
        elif isinstance(value, list):
            values[name] = tuple(value)
        else:
            values[name] = None if value == "" or value != value else value
    return values


def _detection_message(detection: Detection, header: Header) -> Detection2D:
    x0, y0, x1, y1 = map(float, detection.box)
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = detection.label, detection.score
    message = Detection2D(header=header, results=[result])
    box = message.bbox
    box.center.position.x, box.center.position.y, box.size_x, box.size_y = (
        (x0 + x1) / 2,
        (y0 + y1) / 2,
        x1 - x0,
        y1 - y0,
    )
    return message


def _read_detection(message: Detection2D) -> Detection:
    centre, across, down = message.bbox.center.position, message.bbox.size_x / 2, message.bbox.size_y / 2
    edges = centre.x - across, centre.y - down, centre.x + across, centre.y + down
    x0, y0, x1, y1 = (round(edge, 6) + 0.0 for edge in edges)
    best = message.results[0].hypothesis
    return Detection(best.class_id, best.score, (x0, y0, x1, y1))
