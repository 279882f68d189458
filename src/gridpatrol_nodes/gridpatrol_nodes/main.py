"""Starts and stops a node. Nothing slow is imported before Ctrl-C is caught."""

import os
import signal
import sys
import threading
from functools import partial
from importlib import import_module


def run(module: str, class_name: str, package: str = "gridpatrol_nodes") -> int:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    # Several nodes share few cores: only the detector's network is worth more than one thread.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")

    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from gridpatrol.errors import UnreadableError, UsageError

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = getattr(import_module(f"{package}.{module}"), class_name)()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while not stop.is_set() and not node.finished:
                executor.spin_once(timeout_sec=0.25)
        finally:
            node.destroy_node()
    except (UsageError, UnreadableError) as error:
        print(f"{module}: {error}", file=sys.stderr)
        return 2
    finally:
        # Python restores the default handlers as it exits, and a second Ctrl-C would then kill it.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()
    return 0


camera_driver = partial(run, "camera_driver", "CameraDriver")
thermal_segmenter = partial(run, "thermal_segmenter", "ThermalSegmenter")
detector = partial(run, "detector", "DetectorNode")
diagnosis_rules = partial(run, "diagnosis_rules", "DiagnosisRules")
patrol_scheduler = partial(run, "patrol_scheduler", "PatrolScheduler")
alert_publisher = partial(run, "alert_publisher", "AlertPublisher")
