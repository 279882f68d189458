import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st
from making import BAY, bay_folder, finding, lines, listed, seen
from sqlalchemy import select

from gridpatrol.alerts import lifecycle, listing
from gridpatrol.errors import UsageError
from gridpatrol.findings import SEVERITY, Measurement
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.sources import Recording
from gridpatrol.recording.recorder import Recorder
from gridpatrol.storage import alert_log, evidence, schema
from gridpatrol.storage.database import Records
from gridpatrol.storage.retention import prune
from gridpatrol.storage.settings import RetentionSettings
from gridpatrol_sim.bay import render_bay, write_centikelvin

NOW = datetime(2030, 5, 1, 8, tzinfo=UTC)
HOUR = timedelta(hours=1)


def act(records, action, why="", now=NOW):
    name = listed(records)[0].id
    with records.writing() as connection:
        return lifecycle.act(connection, name, action, "Shift B", why, now)


def kinds(recorded):
    return [event["kind"] for event in recorded.events]


def test_the_migrations_make_the_schema(records):
    with records.reading() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []


def test_a_database_of_a_later_release_is_refused_untouched(records, place):
    with records.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UsageError, match="later gridpatrol"):
        Records.open(place)


def test_an_alert_escalates_keeps_its_worst_and_is_never_closed_by_silence(records):
    recorder = Recorder(records)
    assert kinds(recorder.add(seen(finding("general")), NOW)) == ["raised"]
    assert act(records, "acknowledged").state == "acknowledged"
    assert kinds(recorder.add(seen(finding("general")), NOW + HOUR)) == []
    assert kinds(recorder.add(seen(finding("critical")), NOW + 2 * HOUR)) == ["escalated"]
    assert kinds(recorder.add(seen(finding("serious")), NOW + 3 * HOUR)) == []
    for _ in range(50):
        recorder.add(seen(), NOW + 4 * HOUR)
    (alert,) = listed(records)
    assert (alert.state, alert.grade, alert.deadline) == ("open", "critical", NOW + 26 * HOUR)


def test_a_provisional_deadline_starts_on_confirming(records):
    Recorder(records).add(seen(finding(provisional=True)), NOW)
    assert listed(records)[0].deadline is None
    alert = act(records, "confirmed", now=NOW + 5 * HOUR)
    assert (alert.provisional, alert.deadline) == (False, NOW + 29 * HOUR)
    with pytest.raises(UsageError, match="not provisional"):
        act(records, "confirmed")


def test_a_firm_lower_grade_starts_a_deadline_under_a_provisional_one(records):
    recorder = Recorder(records)
    recorder.add(seen(finding(provisional=True)), NOW)
    assert [kinds(recorder.add(seen(finding("serious")), NOW + HOUR)) for _ in "12"] == [["escalated"], []]
    assert (listed(records)[0].grade, listed(records)[0].deadline) == ("critical", NOW + 169 * HOUR)


def test_a_passed_deadline_reopens_and_reminds_once_a_day(records):
    Recorder(records, "r1").add(seen(finding()), NOW)
    act(records, "acknowledged")
    with records.writing() as connection:
        for hours in (23, 25, 26, 47, 49, 30):
            lifecycle.remind(connection, "r1", NOW + hours * HOUR)
        history = alert_log.history(connection, listing.listed(connection)[0].id)
    assert [event["kind"] for event in history] == ["raised", "acknowledged", "overdue", "overdue"]
    assert listed(records)[0].state == "open"


@pytest.mark.parametrize("asset", [None, "CT-101"])
def test_after_a_repair_old_frames_stay_with_the_old_alert_and_new_heat_is_a_new_one(records, asset):
    recorder = Recorder(records)
    recorder.add(seen(finding(asset=asset), taken=NOW), NOW)
    with pytest.raises(UsageError, match="say why"):
        act(records, "resolved")
    act(records, "resolved", "clamp replaced", NOW + HOUR)
    assert kinds(recorder.add(seen(finding(asset=asset), taken=NOW), NOW + 2 * HOUR)) == []
    assert kinds(recorder.add(seen(finding(asset=asset)), NOW + 2 * HOUR)) == ["raised"]
    new, old = listed(records)
    assert (new.state, old.state) == ("open", "resolved")
    with records.reading() as connection:
        event = alert_log.history(connection, new.id)[0]["id"]
    assert [case["remedy"] for case in listing.notice(records, event, NOW).cases] == ["clamp replaced"]


@pytest.mark.parametrize(
    ("first", "then", "hours", "raised"),
    [
        ("general", "general", 48, 0),
        ("general", "serious", 0.1, 1),
        ("critical", "critical", 0.5, 0),
        ("critical", "critical", 2, 1),
    ],
)
def test_a_dismissal_never_hides_a_grave_fault_for_long(records, first, then, hours, raised):
    recorder = Recorder(records)
    recorder.add(seen(finding(first)), NOW)
    act(records, "dismissed", "a lamp")
    assert len(recorder.add(seen(finding(then)), NOW + hours * HOUR).events) == raised


def test_a_person_whose_clock_is_behind_can_still_close(records):
    Recorder(records).add(seen(finding()), NOW)
    assert act(records, "resolved", "done", NOW - HOUR).state == "resolved"


def test_two_defects_in_a_frame_and_the_next_phase_are_alerts_of_their_own(records):
    recorder, near = Recorder(records), finding(peak=(233, 86))
    first, second = recorder.add(seen(finding(), near), NOW).alerts
    assert first != second
    assert recorder.add(seen(near, finding()), NOW).alerts == [second, first]
    assert recorder.add(seen(near), NOW).alerts == [second]
    # It is near enough to be compared with both.
    assert kinds(recorder.add(seen(finding(peak=(205, 84), box=(194, 74, 216, 94))), NOW)) == ["raised"]


def test_the_pose_tells_bays_apart_that_look_alike(records):
    poses = (0, 0, 0), (0.1, 0, 0.02), (12, 0, 0), (0, 0, 3.1), (12, 0.1, 0)
    raised = [len(Recorder(records, "r1").add(seen(finding()), NOW, pose).events) for pose in poses]
    assert raised == [1, 0, 1, 1, 0]


def test_a_defect_seen_on_the_way_to_its_point_is_one_alert(records):
    on_the_way, at_the_point = seen(finding()), seen(finding(asset="CT-102", phase="B", part="clamp"), point="bay")
    first = Recorder(records)
    assert [kinds(first.add(each, NOW)) for each in (on_the_way, at_the_point, on_the_way)] == [
        ["raised"],
        ["identified"],
        [],
    ]
    assert [kinds(Recorder(records).add(each, NOW + 24 * HOUR)) for each in (on_the_way, at_the_point)] == [[], []]
    assert [(alert.asset, alert.point, alert.finding.phase) for alert in listed(records)] == [("CT-102", "bay", "B")]
    assert kinds(first.add(seen(finding(asset="CT-202", phase="B", part="clamp")), NOW)) == ["raised"]


def test_a_part_that_could_not_be_judged_is_open_until_it_is_measured(records):
    part = {"asset": "CT-102", "part": "clamp"}
    sound = Measurement(
        kind="thermal", quantity="temperature", value=25, unit="°C", grade="normal", box=(0, 0, 9, 9), **part
    )
    recorder = Recorder(records)
    for hour, grade in ((0, "unknown"), (2, "general")):
        recorder.add(seen(finding(grade, **part)), NOW + hour * HOUR)
        recorder.add(seen(measurements=[sound]), NOW + (hour + 1) * HOUR)
    assert [(alert.grade, alert.state) for alert in listed(records)] == [
        ("general", "open"),
        ("unknown", "resolved"),
    ]


def test_a_robot_that_drives_past_raises_one_alert(records):
    recorder = Recorder(records, live=True)
    for step in range(15):
        x = 228 - 9 * step
        moved = finding(peak=(x, 84), box=(x - 11, 74, x + 11, 94))
        recorder.add(seen(moved, pixels=np.roll(BAY, -9 * step, 1)), NOW, (0.2 * step, 0, 0))
    assert len(listed(records)) == 1


def test_real_scenes_hot_at_one_pixel_stay_apart_and_each_is_known_again(data):
    frames = list(Recording([data / "substation/val/thermal"], Camera("centikelvin")))[::3]
    records, rng = Records.in_memory(), np.random.default_rng(0)
    first = [Recorder(records).add(seen(finding(), pixels=frame.pixels), NOW).alerts for frame in frames]
    assert len(listed(records)) == len(frames)
    for frame, names in zip(frames, first, strict=True):
        x, y = rng.integers(-6, 7, 2).tolist()
        again = np.roll(frame.pixels, (y, x), (0, 1)) + 7 + rng.normal(0, 0.1, BAY.shape).astype(np.float32)
        assert Recorder(records).add(seen(finding(peak=(228 + x, 84 + y)), pixels=again), NOW).alerts == names


@given(
    st.lists(st.tuples(st.sampled_from(["general", "serious", "critical"]), st.booleans()), min_size=1), st.integers()
)
def test_the_order_of_sightings_does_not_change_the_grade_or_the_deadline(sightings, seed):
    def event(grade, provisional):
        found = finding(grade, provisional=provisional)
        deadline = None if provisional or not found.deadline_hours else NOW + found.deadline_hours * HOUR
        return {"kind": "raised", "at": NOW, "quiet": False, "finding": found.record(), "deadline": deadline}

    history = [event(*each) | {"source": "", "evidence": None, "point": None} for each in sightings]
    folded = alert_log.fold(history)
    assert folded == alert_log.fold(random.Random(seed).sample(history, len(history)))
    assert SEVERITY[folded["grade"]] == max(SEVERITY[grade] for grade, _ in sightings)


def test_evidence_holds_the_temperatures_and_can_be_inspected_again(records, tmp_path):
    pixels = BAY.copy()
    pixels[0, 0] = np.nan
    Recorder(records).add(seen(finding(), pixels=pixels), NOW)
    name = listed(records)[0].evidence
    with records.reading() as connection:
        kept = evidence.load(records, connection, name)
    (tmp_path / "raw.tiff").write_bytes(kept["raw"])
    (frame,) = Recording([tmp_path / "raw.tiff"], Camera("kelvin"))
    np.testing.assert_array_equal(frame.pixels, pixels)
    assert kept["picture"].startswith(b"\xff\xd8")


def test_retention_never_takes_the_evidence_of_an_open_alert(records):
    recorder = Recorder(records)
    for number in range(6):
        recorder.add(seen(finding(asset=f"A{number}"), pixels=BAY + number), NOW + number * HOUR)
    for _ in range(4):
        act(records, "resolved", "done", NOW + 9 * HOUR)
    assert prune(records, RetentionSettings(evidence_mb=0.001, history_rows=1)) > 0
    needed = {alert.evidence for alert in listed(records) if alert.state == "open"}
    assert {row["id"] for row in records.rows(select(schema.evidence.c.id))} == needed
    assert {row["evidence"] for row in records.rows(select(schema.findings))} == needed
    assert len(listed(records)) == 6
    if records.folder:
        assert {file.name.partition(".")[0] for file in (records.folder / "evidence").iterdir()} == needed


def test_an_hour_of_staring_keeps_one_picture_and_few_rows(records):
    recorder = Recorder(records, live=True)
    for step in range(120):
        recorder.add(seen(finding(t1=118 + step % 4 / 10), pixels=BAY + step / 100), NOW + step * HOUR / 120)
    assert [len(records.rows(select(table))) for table in (schema.evidence, schema.events, schema.findings)] == [
        1,
        1,
        6,
    ]


def test_the_command_walks_an_alert_through_its_life(records, place, command):
    Recorder(records).add(seen(finding(asset="[red]T1 «ü»", provisional=True)), NOW)
    (line,) = lines(command("alerts", place, "--json")[1])
    assert (line["asset"], line["grade"], line["state"], line["deadline"]) == ("[red]T1 «ü»", "critical", "open", None)
    assert "[red]T1 «ü», connector" in command("alerts", place)[1]
    name = line["id"][:5]
    assert lines(command("alerts", place, "confirm", name, "--json")[1])[0]["deadline"]
    assert command("alerts", place, "acknowledge", name, "nonesuch")[0] == 2
    assert listed(records)[0].state == "open"
    assert command("alerts", place, "resolve", name, "--by", "Crew 2", "--why", "bolts tightened")[0] == 0
    assert "by Crew 2: bolts tightened" in command("alerts", place, "show", name)[1]
    assert "already resolved" in command("alerts", place, "dismiss", name, "--why", "x")[2]
    assert command("alerts", place, "--open", "--json")[1] == ""


def test_one_defect_in_twenty_frames_inspected_twice_is_one_alert(command, tmp_path):
    folder = bay_folder(tmp_path / "bays", [118 + number / 2 for number in range(20)])
    (folder / "broken.png").write_bytes(b"not an image")
    for _ in range(2):
        command("inspect", folder, "--camera", "centikelvin", "--output", tmp_path / "out")
    assert len(lines(command("alerts", tmp_path / "out", "--json")[1])) == 1
    assert "could not be judged: 1." in command("alerts", tmp_path / "out")[1]
    other = np.flipud(render_bay(fault=None).celsius).copy()
    other[70:98, 214:242] = BAY[70:98, 214:242]
    write_centikelvin(tmp_path / "other.png", other)
    command("inspect", tmp_path / "other.png", "--camera", "centikelvin", "--output", tmp_path / "out")
    found = lines(command("alerts", tmp_path / "out", "--json")[1])
    assert [alert["grade"] for alert in found if alert["finding"]["t1"] > 100] == ["critical", "critical"]


@pytest.mark.parametrize(
    "wrong", ["nowhere", "mysql://a:hunter2@127.0.0.1/x", "postgresql://a:hunter2@x@127.0.0.1:no/x"]
)
def test_a_wrong_place_is_one_line_without_its_password(command, wrong, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, error = command("alerts", wrong)
    assert (status, error.count("\n"), "hunter2" in error, list(tmp_path.iterdir())) == (2, 1, False, [])
