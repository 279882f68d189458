"""The checks of `gridpatrol doctor` that need ROS. It is imported late, as it may be what is broken."""

import os
from collections.abc import Iterator
from importlib import import_module

import numpy as np

from gridpatrol.checkup import Check
from gridpatrol.imaging.cameras import Camera

PACKAGES = "rclpy", "cv_bridge", "vision_msgs.msg", "nav2_msgs.action", "gridpatrol_msgs.msg"


def checks(camera: Camera, topic: str | None, nav2: bool, namespace: str) -> Iterator[Check]:
    if int(np.__version__.partition(".")[0]) > 1:
        found = f"NumPy is {np.__version__}, and Jazzy's cv_bridge is built against NumPy 1"
        yield Check("ROS", "failed", found, "pip install 'numpy<2' 'opencv-python-headless<4.12'")
        return
    for name in PACKAGES:
        try:
            import_module(name)
        except ImportError as error:
            package = f"ros-jazzy-{name.partition('.')[0].replace('_', '-')}"
            fix = (
                "Build the workspace, and source it." if "gridpatrol" in name else f"Install {package}, and source ROS."
            )
            yield Check("ROS", "failed", f"{name} cannot be imported: {error}", fix)
            return
    distribution, domain = os.environ.get("ROS_DISTRO"), os.environ.get("ROS_DOMAIN_ID", "0")
    found = f"{distribution} in domain {domain}, with cv_bridge on NumPy {np.__version__}"
    yield Check("ROS", "ok", found) if distribution == "jazzy" else Check("ROS", "warning", found, "Use ROS 2 Jazzy.")
    yield from import_module("gridpatrol_nodes.listening").checks(camera, topic, nav2, namespace)
