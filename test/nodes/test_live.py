import array
import contextlib
import re
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from making import bay_folder, counts, lines, wait_for
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Temperature
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import MarkerArray

from gridpatrol_msgs.msg import Alert, Inspection
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.convert import image_message
from gridpatrol_sim.bay import render_bay
from gridpatrol_sim.yard import oil_photo

HOT = counts(render_bay().celsius)


def header(second=1234):
    made = Header(frame_id="ir_optical")
    made.stamp.sec, made.stamp.nanosec = second, 56
    return made


def health(reports, probe, node):
    return [status for report in reports for status in report.status if status.name == f"{probe.namespace}/{node}"]


@pytest.mark.parametrize("reliability", [ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE])
def test_any_camera_reaches_the_chain_and_every_output_keeps_its_header(launch, probe, reliability):
    run = launch("robot", namespace=probe.namespace, camera="centikelvin", thermal_topic="vendor/ir")
    camera = probe.node.create_publisher(Image, "vendor/ir", QoSProfile(depth=1, reliability=reliability))
    types = {"thermal/detections": Detection2DArray, "thermal/annotated": Image, "diagnosed": Inspection}
    heard = {topic: probe.listen(kind, topic) for topic, kind in types.items()}
    markers = probe.listen(MarkerArray, "thermal/markers")
    probe.until(lambda: markers and all(heard.values()), lambda: camera.publish(image_message(HOT, header())))
    probe.until(lambda: "ALERT" in run.output)
    late = probe.listen(Alert, "alerts", qos.ALERTS)
    alert = probe.until(lambda: late)[0]
    outputs = [
        alert,
        *(each[0] for each in heard.values()),
        *markers[0].markers,
        *heard["thermal/detections"][0].detections,
    ]
    assert [output.header for output in outputs] == [header()] * len(outputs)
    assert (alert.finding.grade, alert.finding.label, heard["thermal/annotated"][0].encoding) == (
        "critical",
        "connector",
        "bgr8",
    )
    assert alert.deadline.sec == pytest.approx(time.time() + 24 * 3600, abs=120)
    assert cv2.imread(alert.picture) is not None


def test_compressed_images_and_a_thermometer(launch, probe):
    launch("robot", namespace=probe.namespace, camera="centikelvin", thermal_topic="ir/compressed")
    camera = probe.node.create_publisher(CompressedImage, "ir/compressed", 1)
    thermometer = probe.node.create_publisher(Temperature, "air_temperature", 1)
    image = CompressedImage(
        header=header(), format="png", data=array.array("B", cv2.imencode(".png", HOT)[1].tobytes())
    )
    results = probe.listen(Inspection, "diagnosed")
    probe.until(lambda: results, lambda: camera.publish(image))
    assert results[0].findings[0].t0_estimated

    def send():
        thermometer.publish(Temperature(temperature=17.5))
        camera.publish(image)

    probe.until(lambda: not results[-1].findings[0].t0_estimated, send)
    assert results[-1].findings[0].t0 == 17.5


def test_a_flood_of_frames_ends_on_the_newest_and_counts_the_dropped(launch, probe, tmp_path):
    launch("robot", namespace=probe.namespace, camera="centikelvin")
    camera = probe.node.create_publisher(Image, "thermal/image_raw", 1)
    results, reports = probe.listen(Inspection, "diagnosed"), probe.listen(DiagnosticArray, "/diagnostics")
    probe.until(lambda: results, lambda: camera.publish(image_message(HOT, header(0))))
    for second in range(1, 201):
        camera.publish(image_message(HOT, header(second)))
    probe.until(lambda: results[-1].header.stamp.sec == 200, lambda: camera.publish(image_message(HOT, header(200))))
    assert len({result.header.stamp.sec for result in results}) < 100
    nodes = "thermal_segmenter", "detector", "diagnosis_rules"
    probe.until(lambda: sum(int(s.values[1].value) for node in nodes for s in health(reports, probe, node)[-1:]) > 100)


def test_a_silent_camera_is_reported_with_its_topic_and_publishers(launch, probe, tmp_path):
    (tmp_path / "p.yaml").write_text("thermal_segmenter: {ros__parameters: {lost_after: 6}}")
    launch("robot", namespace=probe.namespace, camera="centikelvin", params_file="p.yaml", robot="north")
    probe.node.create_publisher(Image, "thermal/image_raw", qos.SENSOR_INPUT)
    reports = probe.listen(DiagnosticArray, "/diagnostics")
    errors = probe.until(
        lambda: [s for s in health(reports, probe, "thermal_segmenter") if s.level == DiagnosticStatus.ERROR]
    )
    assert f"{probe.namespace}/thermal/image_raw" in errors[0].message
    assert "probe (sensor_msgs/msg/Image, best_effort)" in errors[0].message
    alerts = probe.listen(Alert, "alerts", qos.ALERTS)
    assert [(a.finding.asset, a.finding.label) for a in probe.until(lambda: alerts)] == [("north", "thermal camera")]


def test_raw_counts_without_a_preset_are_never_taken_as_healthy(launch, probe):
    launch("robot", namespace=probe.namespace)
    camera = probe.node.create_publisher(Image, "thermal/image_raw", 1)
    reports = probe.listen(DiagnosticArray, "/diagnostics")
    warnings = probe.until(
        lambda: [s for s in health(reports, probe, "alert_publisher") if s.level == DiagnosticStatus.WARN],
        lambda: camera.publish(image_message(HOT, header())),
    )
    assert "preset" in warnings[0].message


def test_the_driver_plays_a_folder_as_a_camera(launch, probe, tmp_path):
    (tmp_path / "p.yaml").write_text("camera_driver: {ros__parameters: {loop: true, field_of_view: 90}}")
    source = bay_folder(tmp_path / "bays", [118])
    run = launch("robot", namespace=probe.namespace, camera="centikelvin", source=source, params_file="p.yaml")
    images, infos = probe.listen(Image, "thermal/image_raw"), probe.listen(CameraInfo, "thermal/camera_info")
    results = probe.listen(Inspection, "diagnosed")
    probe.until(lambda: images and infos and "ALERT" in run.output)
    seen = len(results)
    probe.until(lambda: len(results) > seen + 10)
    assert (images[0].encoding, bytes(images[0].data)) == ("mono16", HOT.tobytes())
    assert (infos[0].width, infos[0].k[0]) == (384, pytest.approx(192))
    assert run.interrupt() == 0
    assert run.output.count("ALERT") == 1
    assert len(lines((tmp_path / "gridpatrol-output/results.jsonl").read_text())) > 5


def test_the_first_frames_of_a_folder_are_graded_and_no_node_outlives_a_killed_launch(launch, probe, tmp_path):
    source = bay_folder(tmp_path / "bays", [118, None, None])
    run = launch("robot", namespace=probe.namespace, camera="centikelvin", source=source)
    probe.until(lambda: "ALERT" in run.output)
    nodes = run.nodes
    run.process.kill()
    wait_for(lambda: not any(map(is_alive, nodes)), 20)


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_camera_that_does_not_answer_is_retried_and_its_password_is_not_logged(launch, probe, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"rtsp://admin:hunter2@127.0.0.1:{closed.getsockname()[1]}/ir"
        run = launch("robot", namespace=probe.namespace, camera="agc", source=url)
        reports = probe.listen(DiagnosticArray, "/diagnostics")
        probe.until(lambda: any("trying again" in s.message for s in health(reports, probe, "camera_driver")))
        assert run.interrupt() == 0
    logs = [path.read_text() for path in (tmp_path / "log").rglob("*.log")]
    assert "hunter2" not in "".join([run.output, str(reports), *logs])


def test_a_network_camera_that_drops_its_connection_is_picked_up_again(launch, probe):
    jpeg, connections = cv2.imencode(".jpg", oil_photo([])[0])[1].tobytes(), []

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self):
            connections.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                for _ in range(20):
                    self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg + b"\r\n")
                    time.sleep(0.05)

    with ThreadingHTTPServer(("127.0.0.1", 0), Stream) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        launch("robot", namespace=probe.namespace, camera="agc", source=f"http://127.0.0.1:{server.server_port}/ir")
        results = probe.listen(Inspection, "diagnosed")
        probe.until(lambda: results and len(connections) > 1)
        seen = len(results)
        probe.until(lambda: len(results) > seen)
        server.shutdown()
    assert (results[-1].image.width, results[-1].header.frame_id) == (640, "camera")


@pytest.mark.parametrize("moment", ["starting", "working"])
def test_ctrl_c_leaves_no_traceback_and_no_process(launch, probe, tmp_path, moment):
    (tmp_path / "p.yaml").write_text("camera_driver: {ros__parameters: {loop: true}}")
    source = bay_folder(tmp_path / "bays")
    run = launch("robot", namespace=probe.namespace, camera="centikelvin", source=source, params_file="p.yaml")
    if moment == "starting":
        probe.until(lambda: len(run.nodes) == 5 and all(node.memory_info().rss > 30e6 for node in run.nodes))
    else:
        probe.until(lambda: "ALERT" in run.output)
    nodes = run.nodes
    assert run.interrupt() == 0
    assert psutil.wait_procs(nodes, timeout=5)[1] == []
    assert "Traceback" not in run.output
    # asyncio can lose the status of a node that ends just as launch signals it, and launch then calls it dead.
    lost = re.findall(r"Unknown child process (pid \d+,)", run.output)
    assert [line for line in run.output.splitlines() if "ERROR" in line and not any(pid in line for pid in lost)] == []
