import os
import subprocess

from making import BAY, bay_site, counts, lines
from sensor_msgs.msg import BatteryState, Image
from std_msgs.msg import Header

from gridpatrol_nodes.transport.convert import image_message


def doctor(probe, *words):
    camera = probe.node.create_publisher(Image, "ir", 1)
    battery = probe.node.create_publisher(BatteryState, "battery_state", 1)

    def send():
        camera.publish(image_message(counts(BAY), Header(stamp=probe.node.get_clock().now().to_msg())))
        battery.publish(BatteryState(percentage=80.0))

    with subprocess.Popen(
        ["gridpatrol", "doctor", "--json", "--namespace", probe.namespace, *words], stdout=subprocess.PIPE, text=True
    ) as run:
        probe.until(lambda: run.poll() is not None, send)
        return run.returncode, {check["name"]: check for check in lines(run.stdout.read())}


def test_a_sound_robot_passes(probe, tmp_path):
    status, checks = doctor(
        probe, "--topic", "ir", "--camera", "centikelvin", "--site", bay_site(tmp_path), "--output", tmp_path
    )
    assert (status, "mono16 at" in checks["camera"]["found"], "stamps" in checks) == (0, True, False)
    assert {checks[name]["status"] for name in ("models", "site", "database", "ROS", "camera")} == {"ok"}


def test_each_failure_comes_with_its_fix(probe, tmp_path):
    site = bay_site(tmp_path)
    (tmp_path / "bay.png").write_bytes(b"x")
    (tmp_path / "records.sqlite").write_bytes(os.urandom(5000))
    words = "--site", site, "--output", tmp_path, "--model", site, "--delivery", site
    status, checks = doctor(probe, "--topic", "ir", "--camera", "optris", "--nav2", *words)
    failed = {name for name, check in checks.items() if check["status"] == "failed" and check["fix"]}
    assert (status, failed) == (1, {"models", "site", "database", "delivery", "camera", "Nav2"})
    assert (
        "try the preset 'centikelvin'" in checks["camera"]["found"],
        "scale: percent" in checks["battery"]["fix"],
    ) == (True, True)


def test_a_wrong_topic_is_answered_with_those_there_are(probe, tmp_path):
    assert f"{probe.namespace}/ir" in doctor(probe, "--topic", "thermal", "--output", tmp_path)[1]["camera"]["fix"]
