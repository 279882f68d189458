"""The checks of `gridpatrol doctor` that need ROS. ROS itself is imported late, as it may be what is broken."""

import os
import subprocess
import sys
from collections.abc import Iterator
from importlib import import_module

import numpy as np

from gridpatrol.checkup import Check
from gridpatrol.imaging.cameras import Camera

PACKAGES = "rclpy", "vision_msgs.msg", "nav2_msgs.action", "gridpatrol_msgs.msg"
DISTRIBUTIONS = "jazzy", "kilted", "lyrical"
# A cv_bridge that was compiled for another NumPy can crash the process, so it is tried in one of its own.
TRY_CV_BRIDGE = "import cv_bridge, numpy; cv_bridge.CvBridge().cv2_to_imgmsg(numpy.zeros((8, 8), 'u2'))"


def checks(camera: Camera, topic: str | None, nav2: bool, namespace: str) -> Iterator[Check]:
    distribution, domain = os.environ.get("ROS_DISTRO"), os.environ.get("ROS_DOMAIN_ID", "0")
    if failure := _cv_bridge_failure(distribution) or _import_failure(distribution):
        yield failure
        return
    found = f"{distribution} in domain {domain}, with cv_bridge on NumPy {np.__version__}"
    if distribution in DISTRIBUTIONS:
        yield Check("ROS", "ok", found)
    else:
        yield Check("ROS", "warning", found, f"Use one of these ROS 2 distributions: {', '.join(DISTRIBUTIONS)}.")
    yield from import_module("gridpatrol_nodes.commands.listening").checks(camera, topic, nav2, namespace)


def _install(module: str, distribution: str | None) -> str:
    return f"Install ros-{distribution or 'DISTRIBUTION'}-{module.partition('.')[0].replace('_', '-')}, and source ROS."


def _cv_bridge_failure(distribution: str | None) -> Check | None:
    tried = subprocess.run([sys.executable, "-c", TRY_CV_BRIDGE], capture_output=True, text=True, check=False)
    # cv_bridge swallows the error when its compiled extension fails to load, but NumPy prints the cause.
    if "compiled using NumPy 1" in tried.stderr:
        found = f"NumPy is {np.__version__}, and this cv_bridge is built against NumPy 1"
        return Check("ROS", "failed", found, "pip install 'numpy<2' 'opencv-python-headless<4.12'")
    if tried.returncode:
        cause = tried.stderr.strip().rpartition("\n")[2] or "it crashed"
        return Check("ROS", "failed", f"cv_bridge does not work: {cause}", _install("cv_bridge", distribution))
    return None


def _import_failure(distribution: str | None) -> Check | None:
    for name in PACKAGES:
        try:
            import_module(name)
        except ImportError as error:
            fix = "Build the workspace, and source it." if "gridpatrol" in name else _install(name, distribution)
            return Check("ROS", "failed", f"{name} cannot be imported: {error}", fix)
    return None
