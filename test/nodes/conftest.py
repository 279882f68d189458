import os
import signal
import subprocess
import time
import uuid

import psutil
import pytest
import rclpy
from rclpy.executors import SingleThreadedExecutor

PATIENCE = 60


class Launch:
    """`ros2 launch` in its own process group, as a terminal would start it."""

    def __init__(self, folder, file, arguments, within):
        self._log = folder / f"launch-{uuid.uuid4().hex}.log"
        words = [*within, "ros2", "launch", "gridpatrol_bringup", f"{file}.launch.py"]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                words + [f"{name}:={value}" for name, value in arguments.items()],
                cwd=folder,
                env=os.environ | {"ROS_LOG_DIR": str(folder / "log"), "PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    @property
    def nodes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def finish(self):
        try:
            return self.process.wait(2 * PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            raise

    def interrupt(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        return self.finish()


@pytest.fixture
def launch(tmp_path):
    started = []

    def start(file, within=(), **arguments):
        started.append(Launch(tmp_path, file, arguments, within))
        return started[-1]

    yield start
    for each in started:
        each.interrupt()
        print(each.output)


class Probe:
    """A node of the test's own, in a fresh namespace."""

    def __init__(self, domain=None):
        self.context = rclpy.Context()
        self.context.init(domain_id=domain)
        self.namespace = f"/test_{uuid.uuid4().hex[:8]}"
        self.node = rclpy.create_node("probe", namespace=self.namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)

    def listen(self, message_type, topic, qos=100):
        heard = []
        self.node.create_subscription(message_type, topic, heard.append, qos)
        return heard

    def until(self, condition, meanwhile=lambda: None):
        deadline, due = time.monotonic() + PATIENCE, 0
        while not (result := condition()):
            assert time.monotonic() < deadline, "waited in vain"
            if time.monotonic() > due:
                meanwhile()
                due = time.monotonic() + 0.1
            self.executor.spin_once(timeout_sec=0.02)
        return result

    def close(self):
        self.node.destroy_node()
        self.context.shutdown()


@pytest.fixture
def probes():
    made = []

    def make(domain=None):
        made.append(Probe(domain))
        return made[-1]

    yield make
    for probe in made:
        probe.close()


@pytest.fixture
def probe(probes):
    return probes()
