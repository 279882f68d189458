"""Inputs that several tests make."""

import json
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from gridpatrol_sim.bay import render_bay, write_centikelvin

ROOT = Path(__file__).parent.parent
TYPES = get_typestore(Stores.ROS2_JAZZY)


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def counts(celsius):
    return ((celsius + 273.15) * 100).round().astype(np.uint16)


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


def write_bag(path, messages, storage="MCAP"):
    """`messages` holds pairs of a topic and a message."""
    with Writer(path, version=9, storage_plugin=StoragePlugin[storage]) as writer:
        connections = {}
        for number, (topic, message) in enumerate(messages):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=TYPES)
            writer.write(connections[topic], number + 1, TYPES.serialize_cdr(message, message.__msgtype__))
    return path
