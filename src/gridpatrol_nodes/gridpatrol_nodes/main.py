"""Starts and stops a node. Slow imports come after the signal handlers, so that Ctrl-C works from the start."""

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

LAUNCHED_VARIABLE = "GRIDPATROL_LAUNCHED"


def _on_stop(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _restart_process() -> NoReturn:
    """Restart by exec, which keeps the process id and needs no supervisor.

    File descriptors are marked close-on-exec first, or Fast DDS's sockets and locks would stay open.
    """
    _on_stop(signal.SIG_DFL)
    for descriptor in {int(path.name) for path in Path("/proc/self/fd").iterdir()} - {0, 1, 2}:
        with suppress(OSError):
            os.set_inheritable(descriptor, False)
    os.execv(sys.executable, sys.orig_argv)


def run(module: str, class_name: str, package: str = "gridpatrol_nodes") -> int:
    # While the libraries load, which can take seconds, there is nothing to clean up, so a signal exits at once.
    _on_stop(lambda *_: os._exit(0))
    parent = os.getppid() if os.environ.get(LAUNCHED_VARIABLE) else None
    # Several nodes share few cores, so OpenBLAS and OpenCV get one thread. Only the detector's network gains from more.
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
        # Return to the system the memory that was freed after loading a model or a site.
        ctypes.CDLL(None).malloc_trim(0)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        watched = node.is_live
        try:
            # A launch that is killed cannot stop its nodes, which would then keep the output folder locked.
            while not (stop.is_set() or node.finished or ports.lost) and parent in (None, os.getppid()):
                # The timer for the node's health ends each wait within a second.
                executor.spin_once()
                if watched:
                    ports.look()
        finally:
            # Holding the node's handle keeps a lost port open until the restart. If the port were closed normally, its
            # last sender would delete the file of the port that replaces it.
            with node.handle:
                node.close()
                node.destroy_node()
                if ports.lost and not stop.is_set():
                    print(f"{module}: starting afresh, as no sender can reach {min(ports.lost)}", file=sys.stderr)
                    ports.give_up()
                    _restart_process()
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
