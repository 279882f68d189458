"""What users stored with a release opens whole in this one."""

import hashlib
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from making import ROOT, bay_folder, lacking, lines
from sqlalchemy import select

from gridpatrol.storage import evidence, schema
from gridpatrol.storage.database import Records

RELEASES = ["870a7d7"]


@pytest.fixture(params=RELEASES)
def release(request, data):
    assert sorted(path.name for path in (data.parent / "released").iterdir() if path.is_dir()) == sorted(RELEASES)
    return data.parent / "released" / request.param


@pytest.fixture
def output(release, tmp_path):
    folder = shutil.copytree(release / "output", tmp_path / "output", copy_function=shutil.copyfile)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o700)
    return folder


def stored(database, table):
    """The rows as SQLite itself gives them."""
    with closing(sqlite3.connect(f"file:{database}?immutable=1", uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        return [dict(row) for row in connection.execute(f"SELECT * FROM {table} ORDER BY 1, 2")]


def test_alerts_keep_their_states_and_history(release, output, command):
    expected = lines((release / "alerts.jsonl").read_text())
    listed = lines(command("alerts", output, "--json")[1])
    assert [{key: line[key] for key in old} for line, old in zip(listed, expected, strict=True)] == expected
    events = sorted(stored(release / "output/records.sqlite", "events"), key=lambda event: event["at"])
    for alert in listed:
        shown = lines(command("alerts", output, "show", alert["id"], "--json")[1])[0]
        own = [(event["kind"], event["by"], event["note"]) for event in events if event["alert"] == alert["id"]]
        assert [(event["event"], event["by"], event["note"]) for event in shown["history"]] == own
    assert listed[0]["finding"]["t1"] > 110
    assert command("alerts", output, "resolve", listed[0]["id"], "--why", "Clamp renewed")[0] == 0
    assert len(lines(command("alerts", output, "--open", "--json")[1])) == len(listed) - 2


@pytest.mark.parametrize(
    "table", ["assets", "maintenance", "readings", "visits", "patrols", "findings", "events", "cases", "outbox"]
)
def test_no_row_is_lost_or_changed(release, output, table):
    before = stored(release / "output/records.sqlite", table)
    with closing(Records.open(output)) as records:
        assert len(records.rows(select(schema.metadata.tables[table]))) == len(before) > 0
    after = stored(output / "records.sqlite", table)
    assert [{name: new[name] for name in old} for old, new in zip(before, after, strict=True)] == before


def test_the_evidence_is_whole_and_reaches_the_report(release, output, command, tmp_path):
    with closing(Records.open(output)) as records, records.reading() as connection:
        kept = [evidence.load(records, connection, name) for name in connection.scalars(select(schema.evidence.c.id))]
    assert len(kept) == len(list((release / "output/evidence").glob("*.annotated.jpg")))
    assert all(hashlib.sha256(row["raw"] + row["picture"]).hexdigest().startswith(row["id"]) for row in kept)
    assert max(evidence.temperatures(row).max() for row in kept if row["raw_type"] == "tiff") > 110
    page = tmp_path / "report.html"
    assert command("report", output, "--site", output / "site/site.yaml", "--output", page)[0] == 0
    assert all(line["asset"] in page.read_text() for line in lines((release / "alerts.jsonl").read_text()))
    assert "no longer kept" not in page.read_text()


def test_the_site_still_plans_and_grades(output, command, tmp_path):
    site = output / "site/site.yaml"
    slots = lines(command("plan", "--site", site, "--from", "2027-01-04", "--days", 1, "--json")[1])
    assert {"patrol", "night_patrol"} <= {slot["kind"] for slot in slots}
    words = "--camera", "centikelvin", "--site", site, "--point", "bay-2", "--json"
    hot, sound = lines(command("inspect", bay_folder(tmp_path / "bays", [118, None]), *words)[1])
    assert [(found["asset"], found["grade"]) for found in hot["findings"]] == [("CT-202", "critical")]
    assert (sound["status"], sound["findings"]) == ("ok", [])


@pytest.mark.parametrize("commit", RELEASES)
def test_a_model_file_of_the_release_still_detects(commit, data, command, tmp_path):
    model = subprocess.run(["git", "-C", ROOT, "show", f"{commit}:models/thermal.onnx"], capture_output=True)
    if model.returncode:
        lacking("the release's model is read from git's history, which this checkout lacks")
    (tmp_path / "old.onnx").write_bytes(model.stdout)
    frame = data / "substation/val/thermal/s190.png"
    (line,) = lines(command("inspect", frame, "--camera", "centikelvin", "--model", tmp_path / "old.onnx", "--json")[1])
    assert {"bushing", "connector"} <= {detection["label"] for detection in line["detections"]}
