"""Starts and stops a node. Nothing slow is imported before Ctrl-C is caught."""

import ctypes
import os
import signal
import sys
import threading
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn


def _on_stop(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _start_afresh() -> NoReturn:
    """As the same process, so that it needs nobody to respawn it. Fast DDS's sockets and locks would outlive exec."""
    _on_stop(signal.SIG_DFL)
    for descriptor in {int(path.name) for path in Path("/proc/self/fd").iterdir()} - {0, 1, 2}:
        with suppress(OSError):
            os.set_inheritable(descriptor, False)
    os.execv(sys.executable, sys.orig_argv)


def run(module: str, class_name: str, package: str = "gridpatrol_nodes") -> int:
    # While the libraries load, which can take seconds, there is nothing to put away.
    _on_stop(lambda *_: os._exit(0))
    # Several nodes share few cores: only the detector's network is worth more than one thread.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")

    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    from gridpatrol.errors import UnreadableError, UsageError
    from gridpatrol_nodes.transport.shared_memory import PortWatch, free_abandoned

    node_class, stop = getattr(import_module(f"{package}.{module}"), class_name), threading.Event()
    _on_stop(lambda *_: stop.set())
    free_abandoned()
    ports = PortWatch()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = node_class()
        # What was freed while a model or a site was loaded goes back to the system.
        ctypes.CDLL(None).malloc_trim(0)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        watched = node.is_live
        try:
            while not stop.is_set() and not node.finished and not ports.lost:
                # The timer for the node's health ends each wait within a second.
                executor.spin_once()
                if watched:
                    ports.look()
        finally:
            # The handle keeps a lost port open. Were it closed in order, its last sender would remove its successor.
            with node.handle:
                node.close()
                node.destroy_node()
                if ports.lost and not stop.is_set():
                    print(f"{module}: starting afresh, as no sender can reach {min(ports.lost)}", file=sys.stderr)
                    ports.give_up()
                    _start_afresh()
    except (UsageError, UnreadableError) as error:
        print(f"{module}: {error}", file=sys.stderr)
        return 2
    finally:
        # Python restores the default handlers as it exits, and a second Ctrl-C would then kill it.
        _on_stop(signal.SIG_IGN)
        rclpy.try_shutdown()
    return 0


camera_driver = partial(run, "camera_driver", "CameraDriver")
thermal_segmenter = partial(run, "thermal_segmenter", "ThermalSegmenter")
detector = partial(run, "detector", "DetectorNode")
diagnosis_rules = partial(run, "diagnosis_rules", "DiagnosisRules")
patrol_scheduler = partial(run, "patrol_scheduler", "PatrolScheduler")
alert_publisher = partial(run, "alert_publisher", "AlertPublisher")
