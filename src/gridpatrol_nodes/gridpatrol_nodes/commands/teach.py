"""One frame from the running robot, with its pose and aim, for `gridpatrol teach --live`."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import JointState

from gridpatrol.errors import UsageError
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.messages import read_message
from gridpatrol.teaching.points import TeachingView
from gridpatrol_nodes.stage import follow_pose
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.camera_input import image_type
from gridpatrol_nodes.transport.convert import read_pose

IMAGE_WAIT_SECONDS, JOINTS_WAIT_SECONDS = 10.0, 4.0


@contextmanager
def passing_node(name: str, namespace: str) -> Iterator[tuple[Any, SingleThreadedExecutor]]:
    """A temporary node and its executor, for a command that listens to topics for a short time."""
    context = rclpy.Context()
    context.init()
    try:
        node = rclpy.create_node(name, namespace=namespace, context=context)
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        yield node, executor
    except (rclpy.exceptions.InvalidTopicNameException, rclpy.exceptions.InvalidNamespaceException) as error:
        raise UsageError(" ".join(str(error).split())) from error
    finally:
        context.try_shutdown()


def capture(topic: str, camera: Camera, namespace: str, joints: Sequence[str]) -> TeachingView:
    heard: dict[str, Any] = {}
    angles: dict[str, float] = {}
    with passing_node("gridpatrol_teach", namespace) as (node, executor):
        node.create_subscription(image_type(topic), topic, lambda image: heard.update(image=image), qos.SENSOR_INPUT)
        follow_pose(node, lambda message: heard.update(pose=read_pose(message.pose.pose)))
        node.create_subscription(
            JointState, "joint_states", lambda m: angles.update(zip(m.name, m.position, strict=False)), qos.READINGS
        )
        # The joint angles get only a short wait, because a robot may have no pan-tilt unit.
        for seconds, done in (
            (IMAGE_WAIT_SECONDS, lambda: len(heard) == 2),
            (JOINTS_WAIT_SECONDS, lambda: angles.keys() >= set(joints)),
        ):
            end = time.monotonic() + seconds
            while time.monotonic() < end and not done():
                executor.spin_once(timeout_sec=0.1)
    if "image" not in heard:
        raise UsageError(f"no image has come on {topic} in {IMAGE_WAIT_SECONDS:g} s")
    pan, tilt = (round(angles[name], 4) if name in angles else None for name in joints)
    return TeachingView(read_message(topic, heard["image"], camera), heard.get("pose"), pan, tilt)
