"""A node's topics, services and actions, read off the node itself as it stands live and in a replay."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import rclpy
from rclpy.action import ActionClient, ActionServer

from gridpatrol_nodes import main
from gridpatrol_sim.yard import write_site

MEANINGS = {
    "KIND/image_raw": "the camera's images; a name that ends in `/compressed` is read as `CompressedImage`",
    "KIND/camera_info": "all zeros unless `field_of_view` is given",
    "KIND/frames": "frames of a recording, as they were read",
    "KIND/segmented": "the frame in °C, with its hot spots",
    "KIND/detected": "the frame with its detections",
    "KIND/detections": "the detections alone, also when there are none",
    "KIND/annotated": "`bgr8`, drawn only while someone subscribes",
    "KIND/markers": "the findings, drawn only while someone subscribes",
    "/diagnostics": "[health](../operating.md#health), each second",
    "/tf_static": "[RViz's fixed frame](../operating.md#rviz); the launch files remap it into the namespace",
    "air_temperature": "T0",
    "alerts": "each event of an [alert](../alerts.md#the-topic)",
    "amcl_pose": "tells bays apart that look alike",
    "at_point": "the inspection point in view",
    "battery_state": "the charge, and whether it is charging",
    "diagnosed": "the frame with its findings",
    "faults": "a node's call for a person, which becomes an alert",
    "inhibit": "`true` pauses",
    "joint_states": "where the pan-tilt unit stands",
    "pan_tilt/joint_trajectory": "where it is to turn",
    "patrol_markers": "the route and each point's last grade, in the map frame",
    "patrol_state": "what the robot does, and its next slots",
    "point_results": "whether a frame at a point could be judged",
    "processed": "frames so far, by which a replay keeps its pace",
    "recent_findings": "a frame with findings every 3 s, held for up to a minute for an alert publisher that restarts",
    "sensor_readings": "readings to check against their limits; a `current` gives an asset's load",
    "pause": "stop, until `resume`",
    "resume": "go on",
    "go_home": "end the patrol, and dock",
}
BUILT_IN = "parameter", "get_type_description"


@contextmanager
def started(name: str, **parameters: object) -> Iterator[Any]:
    module, class_name = getattr(main, name).args
    rclpy.init(args=["--ros-args", *(word for key, value in parameters.items() for word in ("-p", f"{key}:={value}"))])
    try:
        node = getattr(import_module(f"gridpatrol_nodes.{module}"), class_name)()
        yield node
        node.close()
        node.destroy_node()
    finally:
        rclpy.shutdown()


def type_name(kind: Any) -> str:
    return f"`{kind.__module__.partition('.')[0]}/{kind.__name__}`"


def ends(node: Any) -> Iterator[tuple[str, str, str, str]]:
    """The section, name, type and QoS of each."""
    for title, found in (("Subscriptions", node.subscriptions), ("Publications", node.publishers)):
        for end in found:
            name = end.topic if end.topic in MEANINGS else end.topic.removeprefix("/")
            profile = end.qos_profile
            reliability = profile.reliability.name.lower().replace("_", " ")
            latched = ", transient local" if profile.durability.name == "TRANSIENT_LOCAL" else ""
            yield title, name, type_name(end.msg_type), f"{reliability}{latched}, depth {profile.depth}"
    for service in node.services:
        yield "Services", service.srv_name, type_name(service.srv_type), ""


def interfaces(name: str) -> list[str]:
    """Sections of its page."""
    rows: dict[tuple[str, str, str], dict[str, list[str]]] = {}
    actions = {}
    with tempfile.TemporaryDirectory() as scratch:
        site = write_site(Path(scratch, "site"))
        usual = {"site": site, "source": min(site.parent.rglob("*.png")), "output": Path(scratch, "out")}
        modes = ("live",) if name == "patrol_scheduler" else ("live", "replay")
        for mode in modes:
            for kind in ("thermal", "visible") if name in ("camera_driver", "detector") else ("thermal",):
                camera = "visible" if kind == "visible" else "centikelvin"
                with started(name, replay=mode == "replay", kind=kind, camera=camera, **usual) as node:
                    summary = sys.modules[type(node).__module__].__doc__
                    for title, end, message, profile in ends(node):
                        if not any(part in end for part in BUILT_IN):
                            rows.setdefault((title, end, message), {}).setdefault(mode, []).append(profile)
                    for each in node.waitables:
                        if isinstance(each, ActionClient):
                            actions[each._action_name] = type_name(each._action_type), "called"
                        elif isinstance(each, ActionServer):
                            actions[each.action_type.__name__.lower()] = type_name(each.action_type), "served"
    sections = [f"{summary} Names are relative to the namespace. This page is made by `docs/generate.py`."]
    for title in ("Subscriptions", "Publications", "Services"):
        table = ["| name | type | QoS | meaning |", "|---|---|---|---|"]
        for (section, end, message), profiles in sorted(rows.items()):
            if section == title:
                only = f"{next(iter(profiles))} only: " if len(profiles) < len(modes) else ""
                meaning = MEANINGS[end.replace("thermal/", "KIND/").replace("visible/", "KIND/")]
                profile = "; also ".join(dict.fromkeys(next(iter(profiles.values()))))
                table.append(f"| `{end}` | {message} | {profile} | {only}{meaning} |")
        sections += [f"## {title}", "\n".join(table)] if len(table) > 2 else []
    listed = (f"| `{action}` | {message} | {role} |" for action, (message, role) in actions.items())
    return (
        [*sections, "## Actions", "\n".join(["| name | type | it is |", "|---|---|---|", *listed])]
        if actions
        else sections
    )
