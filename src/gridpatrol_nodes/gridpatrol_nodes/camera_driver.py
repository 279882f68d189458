"""Publishes a camera or a recording as images. In replay it feeds the chain itself, at the chain's pace."""

import math
import threading
import time
from collections.abc import Iterator
from typing import Any

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header, UInt64

from gridpatrol.errors import UnreadableError, UsageError
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import Array, CameraKind, Frame
from gridpatrol.imaging.sources import Recording
from gridpatrol.imaging.video import is_live, read_video, whole_url
from gridpatrol.inspection import Inspection
from gridpatrol_msgs import msg
from gridpatrol_nodes.settings import DriverSettings
from gridpatrol_nodes.stage import HEALTHY, Stage
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.convert import image_message, inspection_message

RECONNECT_SECONDS = 2.0
SUBSCRIBER_SECONDS, SETTLE_SECONDS = 30.0, 0.5


class CameraDriver(Stage):
    def __init__(self) -> None:
        super().__init__("camera_driver")
        self._settings = settings = self.read_settings(DriverSettings)
        self._camera = Camera(settings)
        self._stopping = threading.Event()
        self._capture: threading.Thread | None = None
        if is_live(settings.source):
            self._advertise({self._camera.kind})
            self._capture = threading.Thread(target=self._follow_camera, daemon=True)
            self._capture.start()
            return
        self._recording = Recording([settings.source], self._camera, settings)
        self._advertise(self._recording.kinds)
        self._waiting_since = time.monotonic()
        if settings.replay:
            self._start_replay()
        else:
            self._playing = self._play()
            self.create_timer(1 / settings.rate, lambda: next(self._playing, None), clock=self.steady)

    def _advertise(self, kinds: set[CameraKind]) -> None:
        self._images = {kind: self.create_publisher(Image, f"{kind}/image_raw", qos.NEWEST) for kind in kinds}
        self._infos = {kind: self.create_publisher(CameraInfo, f"{kind}/camera_info", qos.NEWEST) for kind in kinds}

    def _header(self, recorded: Any = None) -> Header:
        if recorded is None:
            return Header(stamp=self.get_clock().now().to_msg(), frame_id=self._settings.frame_id)
        return Header(stamp=Time(sec=recorded.stamp.sec, nanosec=recorded.stamp.nanosec), frame_id=recorded.frame_id)

    def _publish(self, kind: CameraKind, pixels: Array, header: Header) -> None:
        height, width = pixels.shape[:2]
        if self._images[kind].get_subscription_count():
            self._images[kind].publish(image_message(pixels, header))
        # A matrix of zeros is how CameraInfo says "not calibrated".
        info = CameraInfo(header=header, width=width, height=height)
        if self._settings.field_of_view:
            focal = width / 2 / math.tan(math.radians(self._settings.field_of_view) / 2)
            x, y = (width - 1) / 2, (height - 1) / 2
            info.distortion_model, info.d = "plumb_bob", [0.0] * 5
            info.k = [focal, 0.0, x, 0.0, focal, y, 0.0, 0.0, 1.0]
            info.r = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
            info.p = [focal, 0.0, x, 0.0, 0.0, focal, y, 0.0, 0.0, 0.0, 1.0, 0.0]
        self._infos[kind].publish(info)

    def _follow_camera(self) -> None:
        while not self._stopping.is_set():
            try:
                for picture in read_video(whole_url(self._settings.source), self._camera):
                    if self._stopping.is_set():
                        return
                    self._publish(self._camera.kind, picture, self._header())
                    self.frames += 1
                    self.health = lambda: HEALTHY
            except UnreadableError as error:
                self._report_lost(f"{error}; trying again")
            self._stopping.wait(RECONNECT_SECONDS)

    def _report_lost(self, text: str) -> None:
        self.health = lambda: (DiagnosticStatus.ERROR, text)
        self.get_logger().error(text, throttle_duration_sec=30)

    def _play(self) -> Iterator[None]:
        """A recording as if it were a camera: one frame at each tick of the timer, once the chain listens."""
        heard = time.monotonic()
        while time.monotonic() - self._waiting_since < SUBSCRIBER_SECONDS and time.monotonic() - heard < SETTLE_SECONDS:
            yield
            if not self._chain_listens():
                heard = time.monotonic()
        while True:
            for frame in self._recording:
                if frame.status == "unreadable":
                    self.get_logger().warning(f"{frame.source} is unreadable: {frame.reason}")
                else:
                    self._publish(frame.kind, frame.pixels if frame.raw is None else frame.raw, self._header())
                    self.frames += 1
                yield
            if not self._settings.loop:
                self.get_logger().info("the recording has ended")
                return

    def _chain_listens(self) -> bool:
        """Each node that has started has the next one as its subscriber."""
        links = "thermal/segmented", "thermal/detected", "visible/detected", "diagnosed"
        joined = all(self.count_subscribers(link) for link in links if self.count_publishers(link))
        return joined and all(image.get_subscription_count() for image in self._images.values())

    def _start_replay(self) -> None:
        self._chain = {
            kind: self.create_publisher(msg.Inspection, f"{kind}/frames", qos.REPLAY) for kind in self._images
        }
        self._queue: Iterator[tuple[Frame, Any]] = self._recording.with_headers()
        self._next = next(self._queue, None)
        self._branch: CameraKind | None = None
        self.create_subscription(UInt64, "processed", lambda count: self._feed(count.data), qos.LATCHED)
        self.create_timer(1.0, self._check_patience, clock=self.steady)
        self._feed(0)

    def _feed(self, processed: int) -> None:
        self._waiting_since = time.monotonic()
        while self._next and self.frames - processed < qos.REPLAY_WINDOW:
            frame, recorded = self._next
            # Frames in different branches could overtake each other.
            if frame.kind != self._branch and self.frames > processed:
                return
            header = self._header(recorded)
            self._chain[frame.kind].publish(inspection_message(Inspection(frame), header))
            if frame.status != "unreadable":
                self._publish(frame.kind, frame.pixels if frame.raw is None else frame.raw, header)
            self._branch = frame.kind
            self.frames += 1
            self._next = next(self._queue, None)
        if self._next is None and processed == self.frames:
            self.get_logger().info(f"replayed {self.frames} frame{'s' * (self.frames != 1)}")
            self.finished = True

    def _check_patience(self) -> None:
        if time.monotonic() - self._waiting_since > self._settings.patience:
            raise UsageError(f"the chain has given no result for {self._settings.patience:g} s")

    def close(self) -> None:
        self._stopping.set()
        if self._capture:
            self._capture.join(3)
