"""The checks of `gridpatrol doctor` that listen to the running robot's camera, battery and Nav2."""

import time
from collections.abc import Iterator
from typing import Any

from rclpy.action import ActionClient
from sensor_msgs.msg import BatteryState

from gridpatrol.checkup import Check
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import quantiles, sample
from gridpatrol.imaging.messages import read_message
from gridpatrol_nodes.commands.teach import passing_node
from gridpatrol_nodes.navigation.nav2 import ACTIONS
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.camera_input import image_type, publishers_of
from gridpatrol_nodes.transport.point_tracker import is_on_time

SECONDS = 5.0
MIN_RATE = 0.5


def checks(camera: Camera, topic: str | None, nav2: bool, namespace: str) -> Iterator[Check]:
    if not topic:
        yield Check("camera", "skipped", "give --topic and --camera")
    if not nav2:
        yield Check("Nav2", "skipped", "give --nav2")
    if not (topic or nav2):
        return
    with passing_node("gridpatrol_doctor", namespace) as (node, executor):
        arrivals: list[float] = []
        heard: dict[str, Any] = {}

        def on_image(image: Any) -> None:
            arrivals.append(time.time())
            heard["image"] = image

        if topic:
            node.create_subscription(image_type(topic), topic, on_image, qos.SENSOR_INPUT)
        node.create_subscription(
            BatteryState, "battery_state", lambda state: heard.update(battery=state), qos.SENSOR_INPUT
        )
        clients = {name: ActionClient(node, kind, name) for kind, name in ACTIONS.values()}
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            executor.spin_once(timeout_sec=0.1)
        if topic:
            yield from _camera(node, node.resolve_topic_name(topic), camera, heard.get("image"), arrivals)
        if nav2:
            absent = ", ".join(name for name, client in clients.items() if not client.server_is_ready())
            fix = "Start Nav2 with its docking server, and check --namespace."
            yield (
                Check("Nav2", "failed", f"no server for {absent}", fix)
                if absent
                else Check("Nav2", "ok", "all three actions are served")
            )
            yield _battery(heard.get("battery"))


def _camera(node: Any, topic: str, camera: Camera, image: Any, arrivals: list[float]) -> Iterator[Check]:
    publishers = publishers_of(node, topic)
    if image is None:
        others = [name for name, types in node.get_topic_names_and_types() if any(t.endswith("Image") for t in types)]
        fix = f"Start the driver, or choose among: {', '.join(name for name in others if name != topic) or 'none'}."
        yield Check("camera", "failed", f"no image on {topic}; its publishers: {publishers}", fix)
        return
    frame = read_message(topic, image, camera)
    rate = (len(arrivals) - 1) / max(arrivals[-1] - arrivals[0], 1e-3)
    found = f"{getattr(image, 'encoding', None) or image.format} at {rate:.1f} Hz from {publishers}"
    if frame.reason:
        yield Check(
            "camera",
            "failed",
            f"{found}: {frame.reason}",
            "Give the right --camera, and set the driver to radiometric output.",
        )
    elif rate < MIN_RATE:
        yield Check("camera", "warning", found, "Raise the rate, or the scheduler's result_timeout.")
    else:
        scene = ", {:.0f} to {:.0f} °C".format(*quantiles(sample(frame.pixels), 0, 1)) if frame.has_temperatures else ""
        yield Check("camera", "ok", found + scene)
    if not is_on_time(ahead := image.header.stamp.sec + image.header.stamp.nanosec / 1e9 - arrivals[-1]):
        found = f"the camera's stamps are {ahead:.0f} s off this computer's clock, so no frame would count for a point"
        yield Check(
            "stamps", "warning", found, "Have the driver stamp with ROS time, or launch with use_sim_time:=true."
        )


def _battery(state: Any) -> Check:
    if state is None:
        return Check("battery", "failed", "nothing on battery_state", "Publish sensor_msgs/BatteryState there.")
    found = f"its percentage is {state.percentage:g}"
    if 0 <= state.percentage <= 1:
        return Check("battery", "ok", found)
    if 1 < state.percentage <= 100:
        return Check("battery", "warning", found, "The site file needs 'battery: {scale: percent}'.")
    return Check("battery", "failed", found, "Have the battery's driver fill it in.")
