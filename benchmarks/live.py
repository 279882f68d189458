"""robot.launch.py, watched from outside; this process can be its thermal camera."""

import signal
import subprocess
import time
from pathlib import Path

import cv2
import psutil
import rclpy
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from gridpatrol_msgs.msg import Inspection
from gridpatrol_nodes.transport.convert import image_message

RATE = 30


class Robot:
    def __init__(self, frames: Path, output: Path, *arguments: str) -> None:
        self._frames = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(frames.iterdir())]
        self.sent, self._due = 0, 0.0
        self.delays: list[float] = []
        """Seconds from the camera to the finding."""
        rclpy.init()
        self._node = rclpy.create_node("camera")
        self._camera = self._node.create_publisher(Image, "thermal/image_raw", 1)
        self._node.create_subscription(Inspection, "diagnosed", self._on_result, 30)
        self._executor = rclpy.get_global_executor()
        self._executor.add_node(self._node)
        words = "ros2", "launch", "gridpatrol_bringup", "robot.launch.py", "camera:=centikelvin", f"output:={output}"
        self._launch = psutil.Popen([*words, *arguments], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)

    def _on_result(self, message: Inspection) -> None:
        if message.kind == "thermal":
            self.delays.append(time.time() - message.header.stamp.sec - message.header.stamp.nanosec / 1e9)

    def send(self, count: int) -> None:
        for _ in range(count):
            assert self._launch.poll() is None, "the launch has ended"
            self._due = max(self._due, time.monotonic() - 0.5 / RATE) + 1 / RATE
            frame = self._frames[self.sent % len(self._frames)]
            self._camera.publish(image_message(frame, Header(stamp=self._node.get_clock().now().to_msg())))
            self.sent += 1
            self.wait(self._due - time.monotonic())

    def wait(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def warm_up(self) -> None:
        """Until every frame has been seen a few times, and has raised its alerts."""
        while len(self.delays) < 4 * len(self._frames):
            self.send(1)
        self.wait(1)
        self.delays.clear()

    @property
    def nodes(self) -> list[psutil.Process]:
        return list(self._launch.children())

    def megabytes(self) -> float:
        """The proportional set size of all nodes."""
        return float(sum(node.memory_full_info().pss for node in self.nodes) / 1e6)

    def close(self) -> None:
        self._launch.send_signal(signal.SIGINT)
        self._launch.wait()
        rclpy.shutdown()
