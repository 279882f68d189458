"""Backups, damaged or read-only records, and the way to the central database."""

import os
import shutil
import ssl
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from making import BAY, finding, lines, seen

from gridpatrol.errors import RecordsError
from gridpatrol.inspectors.thermal.rules import load_rules
from gridpatrol.monitoring.sensors import SensorReading
from gridpatrol.recording.recorder import Recorder
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records, postgresql_url, ssl_context


@pytest.fixture
def robot(tmp_path):
    with closing(Records.open(tmp_path / "out")) as records:
        recorder = Recorder(records, "r1")
        recorder.add(seen(finding(asset="CT-101")), utc_now())
        yield recorder


@pytest.fixture
def with_own_mounts(tmp_path):
    """Runs a script in a mount namespace, and then lists the assets of the alerts in a folder there."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("this user may not make a mount namespace")

    def run(script, folder):
        words = *unshare, "sh", "-ec", f"{script}; {sys.executable} -m gridpatrol alerts {folder} --json"
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        output = subprocess.check_output(words, cwd=tmp_path, env=environment, text=True)
        return sorted(alert["asset"] for alert in lines(output))

    return run


def test_a_backup_of_a_running_robot_is_whole(robot, command, tmp_path):
    stop = threading.Event()

    def patrol():
        number = 0
        while not stop.is_set():
            robot.add(seen(finding(asset=f"A{(number := number + 1)}"), pixels=BAY + number), utc_now())

    writer = threading.Thread(target=patrol)
    writer.start()
    statuses = [command("backup", tmp_path / "out", tmp_path / name)[0] for name in ("a", "b", "c", "c")]
    stop.set()
    writer.join()
    assert statuses == [0, 0, 0, 2]
    shutil.rmtree(tmp_path / "out")
    for name in "abc":
        alerts = lines(command("alerts", tmp_path / name, "--json")[1])
        assert "CT-101" in {alert["asset"] for alert in alerts}
        assert all((tmp_path / name / alert["picture"]).stat().st_size for alert in alerts)
        assert Recorder(Records.open(tmp_path / name)).robot == "r1"


def test_records_on_a_read_only_disk_are_read_with_their_latest_changes(robot, tmp_path, with_own_mounts):
    # The robot is still connected, so this copy is what a power failure would leave.
    shutil.copytree(tmp_path / "out", tmp_path / "card")
    assert with_own_mounts("mount --bind card card; mount -o remount,bind,ro card", "card") == ["CT-101"]


def test_alerts_from_while_the_disk_was_full_outlast_a_kill(with_own_mounts):
    robot = Path(__file__).with_name("robot_on_a_full_disk.py")
    script = f"mkdir disk; mount -t tmpfs -o size=16m x disk; {sys.executable} {robot} disk; rm disk/filler"
    assert with_own_mounts(script, "disk/out") == ["A0", "A1", "A2", "A3"]


def test_an_emptied_database_beside_its_evidence_is_not_taken_for_no_alerts(robot, command, tmp_path):
    robot.records.close()
    (tmp_path / "out/records.sqlite").write_bytes(b"")
    status, output, error = command("alerts", tmp_path / "out")
    assert (status, output, "restore it from a backup" in error) == (2, "", True)


def test_damaged_evidence_is_named_and_the_report_is_still_written(robot, command, tmp_path):
    (raw,) = (tmp_path / "out/evidence").glob("*.tiff")
    raw.write_bytes(raw.read_bytes()[:100])
    assert command("report", tmp_path / "out", "--output", tmp_path / "r.html")[0] == 0
    page = (tmp_path / "r.html").read_text()
    assert ("CT-101" in page, raw.name.partition(".")[0] in page) == (True, True)


def test_a_formula_after_a_line_break_is_defused(robot, command, tmp_path):
    robot.add_sensor(SensorReading("\n=1+1", "pressure", 1, "bar", utc_now()), load_rules("dlt664"), utc_now())
    command("report", tmp_path / "out", "--output", tmp_path / "r.html")
    assert '"\'\n=1+1"' in (tmp_path / "r.readings.csv").read_text()


def test_a_database_beyond_this_computer_must_prove_who_it_is():
    context = ssl_context(postgresql_url("postgresql://robot@db.example/gridpatrol"))
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)
    for url in ("postgresql://robot@db.example/gridpatrol?sslmode=disable", "postgresql://robot@localhost/gridpatrol"):
        assert ssl_context(postgresql_url(url)) is False


def test_a_server_without_encryption_is_refused_where_it_is_required(postgres):
    with pytest.raises(RecordsError, match="SSL"):
        Records.open(f"{postgres()}?sslmode=verify-full")
