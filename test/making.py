"""Inputs that several tests make."""

import json
import os
import re
import time
from pathlib import Path

import numpy as np
import pytest
import yaml
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from gridpatrol.alerts import listing
from gridpatrol.imaging.cameras import centikelvin
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspection import Inspection
from gridpatrol.inspectors.registry import read_finding
from gridpatrol_sim.bay import render_bay, write_centikelvin
from gridpatrol_sim.yard import bay_parts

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


def unrouted(counters):
    """From the text of /proc/net/snmp and snmp6: how often the kernel was asked to send where no route leads."""
    rows = [line.split() for line in re.findall(r"(?m)^Ip: .*", counters)]
    assert rows
    old = [values[names.index("OutNoRoutes")] for names, values in zip(rows[::2], rows[1::2], strict=True)]
    return sum(map(int, old + re.findall(r"Ip6OutNoRoutes\s+(\d+)", counters)))


def finding(grade="critical", asset=None, **changes):
    hours = {"critical": 24, "serious": 168}.get(grade)
    usual = {"kind": "thermal", "label": "connector", "box": (217, 74, 239, 94), "peak": (228, 84)}
    usual |= {"rule": "dlt664", "reason": "T1 118 °C > Tc 110 °C", "advice": "Repair it.", "deadline_hours": hours}
    return read_finding({"grade": grade, "asset": asset, "t1": 118.0} | usual | changes)


BAY = render_bay().celsius


def seen(*findings, pixels=BAY, taken=None, source="bay.png", **more):
    return Inspection(
        Frame(source, "thermal", pixels, taken=taken and taken.timestamp()), findings=list(findings), **more
    )


def listed(records, asset=None):
    with records.reading() as connection:
        return [alert for alert in listing.listed(connection) if asset in (None, alert.asset)]


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def bay_site(folder, more="", **overrides):
    """A site whose point 'bay' has the rendered bay's current transformers and right-hand clamps."""
    parts = [part | overrides.get(part["group"], {}) for part in bay_parts(1)]
    write_centikelvin(folder / "bay.png", render_bay(fault=None).celsius)
    point = {"id": "bay", "pose": {"x": 4, "y": 2.5, "yaw": 1.57}, "reference": "bay.png", "parts": parts}
    (folder / "site.yaml").write_text(yaml.safe_dump({"points": [point]}) + more)
    return folder / "site.yaml"


def bay_folder(folder, faults=(118, None, 95)):
    folder.mkdir(parents=True, exist_ok=True)
    for number, fault in enumerate(faults):
        write_centikelvin(folder / f"bay{number}.png", render_bay(fault=fault, seed=number).celsius)
    return folder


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


def write_bag(path, messages, storage="MCAP", compression=None):
    """`messages` holds pairs of a topic and a message."""
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[storage])
    if compression:
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for number, (topic, message) in enumerate(messages):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=TYPES)
            writer.write(connections[topic], number + 1, TYPES.serialize_cdr(message, message.__msgtype__))
    return path
