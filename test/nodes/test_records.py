import contextlib
import subprocess
from pathlib import Path

import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from making import bay_folder, counts, lacking, lines
from sensor_msgs.msg import Image
from servers import PASSWORD
from std_msgs.msg import Header

from gridpatrol_msgs.msg import Alert, SensorReading
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.convert import image_message
from gridpatrol_sim.bay import render_bay


@pytest.fixture
def delivery(tmp_path, webhook):
    def write(**more):
        (tmp_path / "delivery.yaml").write_text(yaml.safe_dump({"webhooks": [webhook.entry], **more}))
        return tmp_path / "delivery.yaml"

    return write


def camera(probe):
    publisher = probe.node.create_publisher(Image, "thermal/image_raw", 1)
    return lambda phase: publisher.publish(image_message(counts(render_bay(phase=phase).celsius), Header()))


def test_a_replay_raises_one_alert_and_notifies_nobody_unless_asked(launch, command, tmp_path, webhook, delivery):
    (tmp_path / "p.yaml").write_text(f"alert_publisher: {{ros__parameters: {{delivery: {delivery()}}}}}")
    usual = {"source": bay_folder(tmp_path / "bays", [118] * 20), "camera": "centikelvin", "output": "out"}
    assert launch("replay", params_file="p.yaml", **usual).finish() == 0
    assert webhook.requests == []
    assert launch("replay", delivery=delivery(), **usual).finish() == 0
    (alert,) = lines(command("alerts", tmp_path / "out", "--json")[1])
    assert [notice["alert"]["id"] for notice in webhook.taken] == [alert["id"]]


def test_a_live_alert_reaches_everyone_survives_a_kill_and_is_closed_at_the_centre(
    launch, probe, command, tmp_path, webhook, broker, postgres, delivery
):
    broker.start()
    central = postgres()
    file = delivery(mqtt=[broker.entry], central=central, sync_every=0.2)
    run = launch("robot", namespace=probe.namespace, camera="centikelvin", delivery=file, use_respawn="true")
    heard, show = probe.listen(Alert, "alerts", qos.ALERTS), camera(probe)
    probe.until(lambda: heard and webhook.taken and broker.heard, lambda: show(1))
    assert heard[0].event_id == webhook.taken[0]["id"] == broker.heard[0][1]["id"]
    parameters = "".join(Path(word).read_text() for node in run.nodes for word in node.cmdline() if "params_" in word)
    next(node for node in run.nodes if "__node:=alert_publisher" in node.cmdline()).kill()
    probe.until(lambda: len(heard) > 1, lambda: show(1))
    probe.until(lambda: command("alerts", central, "--json")[1])
    assert {(alert.id, alert.event_id) for alert in heard} == {(heard[0].id, heard[0].event_id)}
    assert command("alerts", central, "dismiss", heard[0].id, "--by", "Shift B", "--why", "a test")[0] == 0
    probe.until(lambda: heard[-1].state == webhook.taken[-1]["alert"]["state"] == "dismissed")
    assert (heard[-1].by, heard[-1].note) == ("Shift B", "a test")
    run.interrupt()
    logs = "".join(path.read_text() for path in (tmp_path / "log").rglob("*.log"))
    assert "delivery.yaml" in parameters
    assert not any(secret in run.output + logs + parameters for secret in ("hunter2", PASSWORD))


def test_a_sensor_over_its_limit_raises_an_alert(launch, probe, command, tmp_path):
    (tmp_path / "limits.csv").write_text("quantity,high,unit\noil temperature,85,°C\n")
    command("import", tmp_path / "out", "limits", tmp_path / "limits.csv")
    launch("robot", namespace=probe.namespace, camera="centikelvin", output="out")
    heard, sensor = (
        probe.listen(Alert, "alerts", qos.ALERTS),
        probe.node.create_publisher(SensorReading, "sensor_readings", 10),
    )

    def send():
        for asset, value in (("T1", 60.0), ("T1", float("nan")), ("T2", 91.0)):
            sensor.publish(SensorReading(asset=asset, quantity="oil_temperature", value=value, unit="°C"))

    (alert,) = probe.until(lambda: heard, send)
    assert (alert.finding.asset, alert.finding.kind, alert.finding.grade) == ("T2", "sensor", "serious")


@pytest.mark.parametrize("from_the_start", [False, True])
def test_on_a_full_disk_alerts_go_out_and_are_recorded_later(
    launch, probe, tmp_path, webhook, delivery, from_the_start
):
    (tmp_path / "disk").mkdir()
    fill = "cat /dev/zero >disk/filler 2>/dev/null;" * from_the_start
    within = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        f'mount -t tmpfs -o size=8m x disk || exit; {fill} exec "$@"',
        "sh",
    ]
    if subprocess.run([*within, "true"], cwd=tmp_path).returncode:
        lacking("this user may not mount a small disk of their own")
    run = launch(
        "robot", within, namespace=probe.namespace, camera="centikelvin", output="disk/out", delivery=delivery()
    )
    heard, reports = probe.listen(Alert, "alerts", qos.ALERTS), probe.listen(DiagnosticArray, "/diagnostics")
    show, disk = camera(probe), Path(f"/proc/{run.process.pid}/root{tmp_path}/disk")
    probe.until(lambda: heard and webhook.taken, lambda: show(0))
    with contextlib.suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass

    def health():
        return [s for r in reports for s in r.status if s.name == f"{probe.namespace}/alert_publisher"][-1:]

    probe.until(
        lambda: len({alert.id for alert in heard}) == len({n["id"] for n in webhook.taken}) == 2, lambda: show(1)
    )
    (status,) = probe.until(lambda: [status for status in health() if status.level == DiagnosticStatus.ERROR])
    assert "records are not kept" in status.message
    assert "No space left on device" in status.message or "disk is full" in status.message
    (disk / "filler").unlink()
    probe.until(lambda: health()[0].level == DiagnosticStatus.OK, lambda: show(0))
    inside = ["nsenter", "--target", str(run.process.pid), "--user", "--mount", "--preserve-credentials"]
    kept = lines(subprocess.check_output([*inside, "gridpatrol", "alerts", tmp_path / "disk/out", "--json"], text=True))
    assert {alert["id"] for alert in kept} == {alert.id for alert in heard}
    assert len(list((disk / "out/evidence").iterdir())) == 4
