"""Inputs that several tests make."""

import json
import os
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from gridpatrol.diagnosis.finding import Finding
from gridpatrol.imaging.cameras import centikelvin
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspection import Inspection
from gridpatrol_sim.bay import render_bay, write_centikelvin
from gridpatrol_sim.oil import equipment, ground, marks
from gridpatrol_sim.oil.layer import Layer

ROOT = Path(__file__).parent.parent
counts = centikelvin
TYPES = get_typestore(Stores.ROS2_JAZZY)


def lacking(reason):
    """What a test needs is missing, which must not pass unnoticed in CI."""
    pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def finding(grade="critical", asset=None, **changes):
    hours = {"critical": 24, "serious": 168}.get(grade)
    usual = {"kind": "thermal", "label": "connector", "box": (217, 74, 239, 94), "peak": (228, 84), "t1": 118.0}
    usual |= {"rule": "dlt664", "reason": "T1 118 °C > Tc 110 °C", "advice": "Repair it.", "deadline_hours": hours}
    return Finding(grade=grade, asset=asset, **usual | changes)


BAY = render_bay().celsius


def seen(*findings, pixels=BAY, taken=None, source="bay.png", **more):
    return Inspection(
        Frame(source, "thermal", pixels, taken=taken and taken.timestamp()), findings=list(findings), **more
    )


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def bay_site(folder, more="", **overrides):
    """A site whose point 'bay' has the rendered bay's current transformers and right-hand clamps."""
    bay, parts = render_bay(fault=None), []
    for number, phase in enumerate("ABC"):
        for seen, group in ((bay.parts[3 * number], "bodies"), (bay.parts[3 * number + 2], "clamps")):
            part = {
                "asset": f"CT-10{number + 1}",
                "phase": phase,
                "type": seen.label,
                "box": list(seen.box),
                "group": group,
            }
            parts.append(part | overrides.get(group, {}))
    write_centikelvin(folder / "bay.png", bay.celsius)
    point = {"id": "bay", "pose": {"x": 4, "y": 2.5, "yaw": 1.57}, "reference": "bay.png", "parts": parts}
    (folder / "site.yaml").write_text(yaml.safe_dump({"points": [point]}) + more)
    return folder / "site.yaml"


def bay_folder(folder, faults=(118, None, 95)):
    folder.mkdir(parents=True, exist_ok=True)
    for number, fault in enumerate(faults):
        write_centikelvin(folder / f"bay{number}.png", render_bay(fault=fault, seed=number).celsius)
    return folder


def oil_photo(surfaces, seed=3):
    """A tank behind gravel and concrete with a stain on each surface named, and the stains' boxes."""
    rng = np.random.default_rng(seed)
    scene = Layer.opaque(np.full((480, 640, 3), 0.7))
    tank, concrete = equipment.tank(rng, 640, 220), ground.concrete(rng, (260, 200))
    gravel, stones = ground.gravel(rng, (260, 440), ground.rendered_bed(seed))
    for number, surface in enumerate(surfaces):
        left = 30 + 220 * surfaces[:number].count(surface)
        if surface == "tank":
            marks.streaks(rng, tank, surface, (left + 60, 50, left + 160, 190))
        elif surface == "stone":
            marks.wet_stones(rng, gravel, (left, 70, left + 150, 200), stones)
        else:
            marks.pool(rng, concrete, surface, (35, 80, 165, 190))
    for layer, x, y in ((tank, 0, 0), (gravel, 0, 220), (concrete, 440, 220)):
        scene.put(layer, np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]]))
    boxes = [cv2.boundingRect((mask > 0.4).astype(np.uint8)) for _, mask in scene.stains]
    return cv2.convertScaleAbs(scene.colour.clip(0, 1), alpha=255), [(x, y, x + w, y + h) for x, y, w, h in boxes]


def bag_image(pixels, encoding, second=1, frame_id="lens", padding=0):
    stamp = TYPES.types["builtin_interfaces/msg/Time"](sec=second, nanosec=7)
    rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    return TYPES.types["sensor_msgs/msg/Image"](
        header=TYPES.types["std_msgs/msg/Header"](stamp=stamp, frame_id=frame_id),
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=int(pixels.dtype.byteorder == ">"),
        step=rows.shape[1],
        data=rows.ravel(),
    )


def write_bag(path, messages, storage="MCAP"):
    """`messages` holds pairs of a topic and a message."""
    with Writer(path, version=9, storage_plugin=StoragePlugin[storage]) as writer:
        connections = {}
        for number, (topic, message) in enumerate(messages):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=TYPES)
            writer.write(connections[topic], number + 1, TYPES.serialize_cdr(message, message.__msgtype__))
    return path
