"""What RViz shows: an annotated image and markers, drawn only while someone subscribes."""

from collections.abc import Callable

from geometry_msgs.msg import Point, TransformStamped
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA, Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from gridpatrol.geometry import Box
from gridpatrol.inspection import Inspection
from gridpatrol.reporting.overlay import GRADE_COLOURS, annotate, caption
from gridpatrol_nodes.stage import Stage
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.convert import image_message

FIXED_FRAME = "gridpatrol_view"
UNNAMED_FRAME = "camera"
# From a camera's optical frame (z ahead, y down) to one with x ahead and z up, as x, y, z and w.
LEVEL = (0.5, -0.5, 0.5, 0.5)


class FindingsView:
    """Publishes annotated images and markers.

    `alone` means that no robot publishes transforms for the cameras, as in a replay, so this class provides them.
    """

    def __init__(self, node: Stage, alone: bool) -> None:
        kinds = "thermal", "visible"
        self._images = {kind: node.create_publisher(Image, f"{kind}/annotated", qos.OUTPUT) for kind in kinds}
        self._markers = {kind: node.create_publisher(MarkerArray, f"{kind}/markers", qos.OUTPUT) for kind in kinds}
        self._tf = node.create_publisher(TFMessage, "/tf_static", qos.LATCHED)
        self._alone = alone
        self._transforms: dict[str, TransformStamped] = {}
        self._latest: dict[Publisher, Callable[[], Image | MarkerArray]] = {}
        self._listeners: dict[Publisher, int] = {}
        node.create_timer(1.0, self._publish_to_new_subscribers, clock=node.steady)

    def show(self, inspection: Inspection, header: Header) -> None:
        kind = inspection.frame.kind
        placed = header if header.frame_id else Header(stamp=header.stamp, frame_id=UNNAMED_FRAME)
        self._anchor(placed)
        self._latest[self._images[kind]] = lambda: image_message(annotate(inspection), header)
        self._latest[self._markers[kind]] = lambda: markers(inspection, placed)
        for publisher in (self._images[kind], self._markers[kind]):
            self._listeners[publisher] = 0
        self._publish_to_new_subscribers()

    def _publish_to_new_subscribers(self) -> None:
        """Send the latest frame whenever a subscriber joins, as RViz often starts after a short replay has ended."""
        for publisher, draw in self._latest.items():
            listeners = publisher.get_subscription_count()
            if listeners > self._listeners[publisher]:
                publisher.publish(draw())
            self._listeners[publisher] = listeners

    def _anchor(self, header: Header) -> None:
        """Publish RViz's fixed frame as a child of the first camera's frame.

        It is a leaf of the transform tree, so it cannot conflict with the robot's own transforms.
        """
        if header.frame_id in self._transforms or (self._transforms and not self._alone):
            return
        if self._transforms:
            parent = Header(stamp=header.stamp, frame_id=next(iter(self._transforms)))
            transform = TransformStamped(header=parent, child_frame_id=header.frame_id)
        else:
            transform = TransformStamped(header=header, child_frame_id=FIXED_FRAME)
            turn = transform.transform.rotation
            turn.x, turn.y, turn.z, turn.w = LEVEL
        self._transforms[header.frame_id] = transform
        self._tf.publish(TFMessage(transforms=list(self._transforms.values())))


def markers(inspection: Inspection, header: Header) -> MarkerArray:
    """Markers for the findings, on a plane one metre wide and one metre in front of the camera.

    Their true position is unknown, because a single image gives no distance.
    """
    height, width = inspection.frame.pixels.shape[:2]
    drawn = [Marker(header=header, action=Marker.DELETEALL)]

    def place(x: float, y: float) -> Point:
        return Point(x=x / width - 0.5, y=(y - height / 2) / width, z=1.0)

    whole: Box = 0, 0, width, height
    shapes = [(whole, GRADE_COLOURS["normal"], str(inspection.status))] if width else []
    shapes += [(finding.box, GRADE_COLOURS[finding.grade], caption(finding)) for finding in inspection.to_announce]
    for number, ((x0, y0, x1, y1), (blue, green, red), text) in enumerate(shapes):
        shared = {"header": header, "id": number, "color": ColorRGBA(r=red / 255, g=green / 255, b=blue / 255, a=1.0)}
        corners = [place(x, y) for x, y in ((x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0))]
        outline = Marker(ns="outlines", type=Marker.LINE_STRIP, points=corners, **shared)
        label = Marker(ns="captions", type=Marker.TEXT_VIEW_FACING, text=text, **shared)
        outline.scale.x, label.scale.z, label.pose.position = 0.005, 0.03, place((x0 + x1) / 2, y0 - 0.02 * width)
        drawn += [outline, label]
    return MarkerArray(markers=drawn)
