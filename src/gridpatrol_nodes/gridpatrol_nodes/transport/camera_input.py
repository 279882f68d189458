"""The input of a camera's first node: frames from the camera's topic or, in a replay, from the driver."""

import math
import time
import zlib
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import Frame
from gridpatrol.imaging.messages import read_message
from gridpatrol_msgs import msg
from gridpatrol_nodes.settings import HeadSettings
from gridpatrol_nodes.stage import HEALTHY, Health, Stage
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.convert import read_inspection
from gridpatrol_nodes.transport.help_requests import HelpRequests

LOG_SECONDS = 30
COMPRESSED_SUFFIXES = ("/compressed", "/compressedDepth")


def image_type(topic: str) -> Any:
    return CompressedImage if topic.endswith(COMPRESSED_SUFFIXES) else Image


def publishers_of(node: Any, topic: str) -> str:
    listed = (
        f"{info.node_name} ({info.topic_type}, {info.qos_profile.reliability.name.lower()})"
        for info in node.get_publishers_info_by_topic(topic)
    )
    return ", ".join(listed) or "none"


class CameraInput:
    def __init__(
        self, node: Stage, settings: HeadSettings, camera: Camera, handle: Callable[[Frame, Header], None]
    ) -> None:
        self._node, self._camera, self._handle, self._stale_after = node, camera, handle, settings.stale_after
        self._heard = self._changed = time.monotonic()
        self._digest, self._logged = 0, -math.inf
        if settings.replay:
            node.receive(msg.Inspection, f"{camera.kind}/frames", self._on_frame, qos.REPLAY)
            return
        self._topic = node.resolve_topic_name(f"{camera.kind}/image_raw")
        node.receive(image_type(self._topic), f"{camera.kind}/image_raw", self._on_image, qos.SENSOR_INPUT)
        node.health = self._health
        self._help_requests, self._lost_after, self._reported = HelpRequests(node), settings.lost_after, 0.0

    def _on_frame(self, message: msg.Inspection) -> None:
        self._handle(read_inspection(message).frame, message.header)

    def _on_image(self, message: Any) -> None:
        stamp = message.header.stamp
        source = f"{self._topic}@{stamp.sec}.{stamp.nanosec:09d}"
        self._handle(read_message(source, message, self._camera), message.header)
        self._heard = time.monotonic()
        # Identical images mean a frozen camera, as a real sensor's noise never repeats. The test is skipped for a
        # simulator, and for a colour camera, whose images can be pure black at night.
        may_repeat = self._node.is_simulated or self._camera.kind == "visible"
        digest = 0 if may_repeat else zlib.crc32(message.data)
        if may_repeat or digest != self._digest:
            self._changed, self._digest = self._heard, digest

    def _health(self) -> Health:
        silent, idle = time.monotonic() - self._heard, time.monotonic() - self._changed
        if idle < self._stale_after:
            return HEALTHY
        what = f"the same image on {self._topic} for {idle:.0f} s"
        what = what if silent < self._stale_after else f"no image on {self._topic} for {silent:.0f} s"
        text = f"{what}; its publishers: {publishers_of(self._node, self._topic)}"
        # The log is throttled here because rclpy's throttle inspects the call stack, which would be most of an idle
        # node's CPU time.
        if time.monotonic() - self._logged > LOG_SECONDS:
            self._logged = time.monotonic()
            self._node.get_logger().warning(text)
        if idle >= self._lost_after and self._reported != self._changed:
            self._reported = self._changed
            self._help_requests.report(
                f"{self._camera.kind} camera", text, "Check the camera, its cable and its driver."
            )
        return DiagnosticStatus.ERROR, text
