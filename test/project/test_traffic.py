"""Nothing leaves the computer unless it is configured. The demo's test covers the nodes."""

import os
import subprocess
import sys

import pytest
from making import bay_folder, unrouted

VISITOR = """
import signal, subprocess, sys, urllib.request
with subprocess.Popen(["gridpatrol", "serve", "out", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
    address = server.stdout.readline().split()[-1]
    try:
        assert b"critical" in urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address).read()
    finally:
        server.send_signal(signal.SIGINT)
"""


def test_the_watch_sees_an_attempt_that_has_no_route(offline):
    knock = "import socket; socket.socket().connect_ex(('127.0.0.1', 9)); print(open('/proc/net/snmp').read())"
    with_loopback_down = offline[: offline.index(sys.executable)]
    assert unrouted(subprocess.check_output([*with_loopback_down, sys.executable, "-c", knock], text=True)) > 0


@pytest.fixture
def run(watched, tmp_path):
    (tmp_path / "home").mkdir()
    # OpenVINO keeps quiet by itself where CI is set.
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "HF_", "CI"))}
    return lambda *words: subprocess.run(
        [*watched, *words], check=True, cwd=tmp_path, env=plain | {"HOME": str(tmp_path / "home")}
    )


def test_the_commands_and_the_console_send_nothing_and_leave_no_telemetry_behind(run, tmp_path):
    run("gridpatrol", "inspect", bay_folder(tmp_path / "bays"), "--camera", "centikelvin", "--output", "out")
    run("gridpatrol", "report", "out", "--output", "report.html")
    run(sys.executable, "-c", VISITOR)
    assert list((tmp_path / "home").rglob("*")) == []


def test_fine_tuning_sends_nothing(run, tmp_path):
    frames = bay_folder(tmp_path / "bays", [118, None])
    run("gridpatrol", "inspect", frames, "--camera", "centikelvin", "--min-score", "0.1", "--coco", "labels.json")
    run("gridpatrol", "train", "labels.json", "--from", "thermal", "--steps", "1", "--output", "run")
    assert (tmp_path / "run/model.onnx").is_file()
