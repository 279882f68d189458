"""Real servers on loopback, which the tests start and stop."""

import contextlib
import email
import email.policy
import json
import os
import secrets
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pg8000.native
import pytest
from aiosmtpd.controller import Controller
from making import lacking, wait_for
from paho.mqtt import client as mqtt

from gridpatrol.storage.database import Records

PASSWORD = "hunter2-of-the-database"


def free_port():
    """Below the range that the kernel hands out, or another test's server could get it before ours starts."""
    while True:
        port = 20000 + secrets.randbelow(12000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def program(name):
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders)) or lacking(f"the server program {name} is not installed")


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def postgres():
    """Empties its database, and returns the URL."""
    programs, port = Path(program("initdb")).resolve().parent, free_port()
    with tempfile.TemporaryDirectory() as folder:
        # PostgreSQL refuses to run as root.
        how = {"cwd": folder, "stdout": subprocess.DEVNULL, "user": "nobody" if os.geteuid() == 0 else None}
        Path(folder, "password").write_text(PASSWORD)
        if how["user"]:
            shutil.chown(folder, how["user"])
        options = "-U", "robot", "-A", "md5", "--pwfile=password", "-E", "UTF8", "--locale=C", "--no-sync"
        subprocess.run([programs / "initdb", "-D", "data", *options], check=True, **how)
        options = "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F", "-N", "300"
        server = subprocess.Popen([programs / "postgres", "-D", "data", *options], stderr=subprocess.DEVNULL, **how)

        def make():
            with pg8000.native.Connection("robot", "127.0.0.1", "postgres", port, PASSWORD) as connection:
                others = "backend_type = 'client backend' AND pid <> pg_backend_pid()"
                connection.run(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
                connection.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
            return f"postgresql://robot:{PASSWORD}@127.0.0.1:{port}/postgres"

        try:
            ready = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
            wait_for(lambda: subprocess.run(ready).returncode == 0)
            yield make
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()


@pytest.fixture(params=["sqlite", "postgresql"])
def place(request, tmp_path):
    return str(tmp_path / "records") if request.param == "sqlite" else request.getfixturevalue("postgres")()


@pytest.fixture
def records(place):
    with contextlib.closing(Records.open(place)) as opened:
        yield opened


@contextlib.contextmanager
def serving(server):
    server.daemon_threads, server.handle_error = True, lambda *_: None
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    with server:
        yield server
        server.shutdown()


@pytest.fixture
def webhook():
    """`status` is its answer, or None to hang. `taken` lists the messages that it has accepted."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = self.rfile.read(int(self.headers["content-length"])), server.status
            notice = json.loads(body)
            server.requests.append((self.headers, body))
            if status is None:
                server.released.wait()
                return
            status = 400 if notice["alert"]["asset"] in server.refused else status
            server.taken += [notice] * (status == 200)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        server.status, server.requests, server.taken, server.refused = 200, [], [], set()
        server.released, server.url = threading.Event(), f"http://127.0.0.1:{server.server_port}/hook?token=hunter2"
        server.entry = {"url": server.url, "secret": "hunter2-of-the-webhook"}
        yield server
        server.released.set()


class Broker:
    def __init__(self, folder):
        self.port, self.heard, self._process = free_port(), [], None
        self.entry = {"host": "127.0.0.1", "port": self.port, "username": "robot", "password": "hunter2"}
        self._words = program("mosquitto"), "-c", folder / "mosquitto.conf"
        subprocess.run([program("mosquitto_passwd"), "-c", "-b", folder / "users", "robot", "hunter2"], check=True)
        (folder / "acl").write_text("user robot\ntopic gridpatrol/#\n")
        settings = f"listener {self.port} 127.0.0.1\npassword_file {folder}/users\nacl_file {folder}/acl\nuser root\n"
        (folder / "mosquitto.conf").write_text(settings)

    def start(self):
        self._process = subprocess.Popen(self._words, stderr=subprocess.DEVNULL)
        wait_for(lambda: is_open(self.port))
        subscribed, self._client = threading.Event(), mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
        self._client.on_message = lambda _, __, message: self.heard.append((message.topic, json.loads(message.payload)))
        self._client.on_subscribe = lambda *_: subscribed.set()
        self._client.username_pw_set("robot", "hunter2")
        self._client.connect("127.0.0.1", self.port)
        self._client.subscribe("gridpatrol/#", 1)
        self._client.loop_start()
        assert subscribed.wait(30)

    def stop(self):
        if self._process:
            self._client.disconnect()
            self._client.loop_stop()
            self._process.kill()
            self._process.wait()


@pytest.fixture
def broker(tmp_path):
    """A Mosquitto that has not been started yet."""
    made = Broker(tmp_path)
    yield made
    made.stop()


@pytest.fixture
def mailbox():
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    inbox = Inbox()
    controller = Controller(inbox, hostname="127.0.0.1", port=free_port(), server_hostname="localhost")
    inbox.url = f"mailto://127.0.0.1:{controller.port}?from=robot@example.org&to=crew@example.org&mode=insecure"
    controller.start()
    yield inbox
    controller.stop()


@contextlib.contextmanager
def unsteady_link(port, cuts):
    """A relay to a port. It drops a connection, with the bytes in hand, whenever `cuts()` says so."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as far:
                other = {self.request: far, far: self.request}
                for end in other:
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while True:
                    for end in select.select(list(other), [], [])[0]:
                        if not (data := end.recv(65536)) or cuts():
                            return
                        other[end].sendall(data)

    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)) as server:
        yield server.server_address[1]
