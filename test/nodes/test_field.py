"""What goes wrong on a robot that is left running."""

import array
import base64
import fcntl
import json
import os
import re
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from hypothesis import given
from hypothesis import strategies as st
from making import BAY, counts, lines, wait_for
from rcl_interfaces.srv import GetParameters
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from gridpatrol.errors import UsageError
from gridpatrol_msgs.msg import Alert, Inspection
from gridpatrol_nodes.transport import qos, shared_memory
from gridpatrol_nodes.transport.convert import image_message
from gridpatrol_nodes.transport.frame_counter import FrameCounter
from gridpatrol_nodes.transport.isolation import DOMAINS, isolate
from gridpatrol_sim.bay import render_bay


def image(celsius=BAY, second=0):
    header = Header()
    header.stamp.sec = second
    return image_message(counts(celsius), header)


def test_each_node_is_killed_in_turn_and_every_frame_is_processed_or_counted(launch, probe, command, tmp_path):
    run = launch("robot", namespace=probe.namespace, camera="centikelvin", use_respawn="true", output="out")
    camera, sent = probe.node.create_publisher(Image, "thermal/image_raw", 1), []

    def send():
        sent.append(camera.publish(image()))

    def counter():
        path = tmp_path / "out/frames.json"
        return json.loads(path.read_text()).get("thermal") if path.exists() else None

    def settled():
        count = counter()
        return len(sent) - count["processed"] - count["dropped"] if count["last"] == len(sent) else None

    def unseen_at_the_start():
        """Send single frames until the latest has been counted."""
        due = 0.0

        def slowly():
            nonlocal due
            if time.monotonic() > due:
                send()
                due = time.monotonic() + 2.5

        probe.until(lambda: settled() is not None, slowly)
        return settled()

    probe.until(counter, send)
    before = unseen_at_the_start()
    for name in ("thermal_segmenter", "detector", "diagnosis_rules", "alert_publisher"):
        next(node for node in run.nodes if f"__node:={name}" in node.cmdline()).kill()
        killed_at = len(sent)
        probe.until(lambda killed_at=killed_at: counter()["last"] > killed_at, send)
    assert unseen_at_the_start() == before
    assert counter()["dropped"] > 40
    assert len(lines(command("alerts", tmp_path / "out", "--json")[1])) == 1


def test_nodes_whose_ports_were_removed_start_afresh_and_hear_a_new_camera(launch, probe, probes):
    run = launch("robot", namespace=probe.namespace, camera="centikelvin")
    camera, sound = probe.node.create_publisher(Image, "thermal/image_raw", 1), image(render_bay(fault=None).celsius)
    results, alerts = probe.listen(Inspection, "diagnosed"), probe.listen(Alert, "alerts", qos.ALERTS)
    probe.until(lambda: results and probe.node.count_publishers("alerts"), lambda: camera.publish(sound))
    assert "starting afresh" not in run.output
    nodes = run.nodes
    for node in nodes:
        for file in node.open_files():
            if shared_memory.PORT_LOCK.fullmatch(file.path):
                Path(file.path.removesuffix("_el")).unlink()
    camera = probes().node.create_publisher(Image, f"{probe.namespace}/thermal/image_raw", 1)
    probe.until(lambda: any(a.finding.grade == "critical" for a in alerts), lambda: camera.publish(image()))
    probe.until(lambda: run.output.count("starting afresh") >= len(nodes))
    assert run.nodes == nodes
    assert run.interrupt() == 0
    assert "Traceback" not in run.output


def test_no_two_simulations_share_a_domain_nor_take_the_users(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    environments = [{"ROS_DOMAIN_ID": "77"} for _ in DOMAINS]
    for environment in environments[1:]:
        isolate(environment)
    assert sorted(int(environment["ROS_DOMAIN_ID"]) for environment in environments) == list(DOMAINS)
    with pytest.raises(UsageError, match="every ROS domain"):
        isolate(environments[0])


def test_a_fault_seen_once_while_the_alert_publisher_is_dead_is_still_raised(launch, probe):
    run = launch("robot", namespace=probe.namespace, camera="centikelvin", use_respawn="true")
    camera, sound = probe.node.create_publisher(Image, "thermal/image_raw", 1), image(render_bay(fault=None).celsius)
    results, alerts = probe.listen(Inspection, "diagnosed"), probe.listen(Alert, "alerts", qos.ALERTS)
    probe.until(lambda: results, lambda: camera.publish(sound))
    next(node for node in run.nodes if "__node:=alert_publisher" in node.cmdline()).kill()
    probe.until(lambda: results[-1].header.stamp.sec == 7, lambda: camera.publish(image(BAY, 7)))
    probe.until(lambda: any(a.finding.grade == "critical" for a in alerts), lambda: camera.publish(sound))


@given(st.lists(st.lists(st.booleans(), max_size=8), max_size=4))
def test_the_tally_misses_no_frame_over_restarts_of_the_camera_and_of_itself(lives):
    with tempfile.TemporaryDirectory() as folder:
        counter, sent = FrameCounter(Path(folder)), 1
        counter.add("thermal", 100)
        # A restart shows in a lower number, so each life is no longer than the one before.
        for arrivals in sorted(lives, key=len, reverse=True):
            counter.save()
            counter, sent = FrameCounter(Path(folder)), sent + len(arrivals) + 1
            for number, arrives in enumerate([*arrivals, True], 1):
                if arrives:
                    counter.add("thermal", number)
        assert sum(counter.figures().values()) == sent


def test_a_looping_bag_turns_the_clock_back_and_doubles_no_alert(launch, probe, command, tmp_path):
    run = launch("robot", namespace=probe.namespace, camera="centikelvin", use_sim_time="true", output="out")
    camera = probe.node.create_publisher(Image, "thermal/image_raw", 1)
    clock = probe.node.create_publisher(Clock, "/clock", 1)
    results, alerts = probe.listen(Inspection, "diagnosed"), probe.listen(Alert, "alerts", qos.ALERTS)

    def play(second, celsius=BAY):
        frame = image(celsius, 1_900_000_000 + second)
        clock.publish(Clock(clock=frame.header.stamp))
        camera.publish(frame)

    probe.until(
        lambda: clock.get_subscription_count() == 4, lambda: clock.publish(Clock(clock=image(second=1).header.stamp))
    )
    for second in (0, 3000, 0, 3000, 1):
        seen = len(results)
        probe.until(lambda seen=seen: alerts and len(results) > seen + 2, lambda second=second: play(second))
    other = np.ascontiguousarray(render_bay(seed=5).celsius[::-1])
    probe.until(lambda: len({alert.id for alert in alerts}) == 2, lambda: play(2, other))
    assert run.interrupt() == 0
    assert len(lines(command("alerts", tmp_path / "out", "--json")[1])) == 2


def test_two_robots_in_their_own_namespaces_do_not_mix(launch, probes, tmp_path):
    north, south = probes(), probes()
    heard = {}
    for name, probe in (("north", north), ("south", south)):
        launch("robot", namespace=probe.namespace, camera="centikelvin", robot=name, output=name)
        camera = probe.node.create_publisher(Image, "thermal/image_raw", 1)
        heard[name] = camera, probe.listen(Inspection, "diagnosed"), probe.listen(Alert, "alerts", qos.ALERTS)
    sound = render_bay(fault=None).celsius

    def send():
        heard["north"][0].publish(image(BAY))
        heard["south"][0].publish(image(sound))

    north.until(lambda: heard["north"][2], send)
    south.until(lambda: len(heard["south"][1]) > 5, send)
    assert heard["south"][2] == []
    assert not any(line["findings"] for line in lines((tmp_path / "south/results.jsonl").read_text()))


def test_a_frozen_camera_of_padded_big_endian_rows_is_read_and_then_reported(launch, probe, tmp_path):
    (tmp_path / "p.yaml").write_text("thermal_segmenter: {ros__parameters: {stale_after: 2, lost_after: 3}}")
    launch("robot", namespace=probe.namespace, camera="centikelvin", params_file="p.yaml")
    rows = np.pad(counts(BAY).astype(">u2"), ((0, 0), (0, 3)))
    frame = Image(height=288, width=384, encoding="16UC1", is_bigendian=1, step=rows.strides[0])
    frame.data = array.array("B", rows.tobytes())
    camera = probe.node.create_publisher(Image, "thermal/image_raw", 1)
    alerts, reports = probe.listen(Alert, "alerts", qos.ALERTS), probe.listen(DiagnosticArray, "/diagnostics")
    probe.until(
        lambda: {"connector", "thermal camera"} <= {a.finding.label for a in alerts}, lambda: camera.publish(frame)
    )
    probe.until(lambda: f"the same image on {probe.namespace}" in str(reports[-8:]), lambda: camera.publish(frame))
    assert next(a.finding.t1 for a in alerts if a.finding.label == "connector") == pytest.approx(BAY.max(), abs=0.01)


@pytest.mark.parametrize("given_in", ["argument", "environment"])
def test_a_cameras_password_reaches_the_camera_and_nothing_else(launch, probe, tmp_path, monkeypatch, given_in):
    jpeg = cv2.imencode(".jpg", cv2.normalize(BAY, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))[1].tobytes()

    class Guarded(BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = self.headers["Authorization"] == f"Basic {base64.b64encode(b'admin:hunter2').decode()}"
            self.send_response(200 if allowed and self.path == "/ir?key=hunter3" else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            self.wfile.write((b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg + b"\r\n") * 9 * allowed)

    with ThreadingHTTPServer(("127.0.0.1", 0), Guarded) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        public = f"http://127.0.0.1:{server.server_port}/ir"
        source = public.replace("//", "//admin:hunter2@") + "?key=hunter3"
        if given_in == "environment":
            monkeypatch.setenv("GRIDPATROL_CAMERA_URLS", source)
            source = public
        run = launch("robot", namespace=probe.namespace, camera="agc", source=source, output="out")
        results, asked = probe.listen(Inspection, "diagnosed"), []
        client = probe.node.create_client(GetParameters, "camera_driver/get_parameters")
        probe.until(lambda: results)
        answers = probe.until(
            lambda: [future.result() for future in asked if future.done()],
            lambda: asked.append(client.call_async(GetParameters.Request(names=["source"]))),
        )
        assert run.interrupt() == 0
        server.shutdown()
    assert answers[0].values[0].string_value == public
    assert not any(b"hunter" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_large_frames_pass_where_dds_is_left_as_ros_sets_it(launch, offline, monkeypatch, tmp_path):
    (tmp_path / "frames").mkdir()
    for number in range(6):
        cv2.imwrite(str(tmp_path / f"frames/{number}.png"), cv2.resize(counts(BAY), (1280, 1024)))
    # The namespace has no network but loopback.
    monkeypatch.delenv(shared_memory.profile_variable(os.environ))
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    run = launch("replay", offline, source="frames", camera="centikelvin", output="out", keep_running="true")
    results = tmp_path / "out/results.jsonl"
    wait_for(lambda: results.exists() and len(results.read_text().splitlines()) == 6)
    node = next(node for node in run.nodes if "__node:=detector" in node.cmdline())
    segments = [each.size for each in node.memory_maps() if re.search(r"fast(rtps|dds)_\w{16}$", each.path)]
    assert min(segments) >= shared_memory.SEGMENT_BYTES


@pytest.mark.parametrize(
    "chosen",
    [
        {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},
        {"ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"},
        {"ROS_LOCALHOST_ONLY": "1"},
        {"FASTRTPS_DEFAULT_PROFILES_FILE": "own.xml"},
        {"FASTDDS_DEFAULT_PROFILES_FILE": "own.xml"},
        {"FASTDDS_BUILTIN_TRANSPORTS": "SHM"},
    ],
)
def test_a_users_own_reach_and_transports_are_left_alone(chosen):
    assert shared_memory.room_for_frames({})
    assert shared_memory.room_for_frames(chosen) == {}


@pytest.mark.parametrize("prefix", ["fastrtps", "fastdds"])
def test_only_a_dead_nodes_shared_memory_is_freed(tmp_path, prefix):
    for digit, size in (("a", shared_memory.SEGMENT_BYTES), ("b", shared_memory.SEGMENT_BYTES), ("c", 2**19)):
        with (tmp_path / f"{prefix}_{digit * 16}").open("w") as segment:
            segment.truncate(size)
        (lock := tmp_path / f"{prefix}_{digit * 16}_el").touch()
        os.utime(lock, (0, 0))
    with (tmp_path / f"{prefix}_{'b' * 16}_el").open() as living:
        fcntl.flock(living, fcntl.LOCK_EX)
        shared_memory.free_abandoned(tmp_path)
    assert sorted(path.name[len(prefix) + 1] for path in tmp_path.iterdir()) == list("bbcc")
