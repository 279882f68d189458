import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings
from making import lacking, unrouted

from gridpatrol_nodes.transport.isolation import isolate

isolate(os.environ)
# Torch's threads spin while they wait for each other, and the other worker has the other core.
os.environ["OMP_NUM_THREADS"] = "1"
# A shell's background job ignores Ctrl-C, and so would every node that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
pytest_plugins = ["servers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("GRIDPATROL_DATA", "/nonexistent"))
    if not (folder / "substation").is_dir():
        lacking("GRIDPATROL_DATA does not name the folder of real thermograms and photos")
    return folder.resolve()


LOOPBACK_UP = (
    "import fcntl, os, socket, struct, sys;"
    "fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1));"
    "os.execvp(sys.argv[1], sys.argv[1:])"
)


@pytest.fixture(scope="session")
def offline():
    """The words that run a command in a network namespace of its own, with loopback alone."""
    words = ["unshare", "--map-root-user", "--net", sys.executable, "-c", LOOPBACK_UP]
    if not shutil.which("unshare") or subprocess.run([*words, "true"]).returncode:
        pytest.skip("this user may not make a network namespace")
    return words


@pytest.fixture
def watched(offline, tmp_path):
    """As `offline`. The test fails if anything in the namespace tried to reach another computer."""
    counters = tmp_path / "counters"
    script = f'trap : INT; "$@"; status=$?; cat /proc/net/snmp* >>{counters}; exit $status'
    yield [*offline, "bash", "-c", script, "watched"]
    assert unrouted(counters.read_text()) == 0


@pytest.fixture
def command(capsys):
    """Runs `gridpatrol` in this process, and returns its status, output and errors."""
    from gridpatrol.cli.main import main

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def serve():
    """Starts a console, and returns its address. `serve.link` is then the link that allows changes without a login."""
    started = []

    def start(*words):
        started.append(
            subprocess.Popen(
                ["gridpatrol", "serve", *words, "--port", "0"],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
        )
        root = re.fullmatch(r"The console is at (https?://127\.0\.0\.1:\d+)/\n", started[-1].stdout.readline())[1]
        start.link = None if "--users" in words else started[-1].stdout.readline().split()[-1]
        return root

    yield start
    for server in started:
        server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.communicate(timeout=30)[0]
