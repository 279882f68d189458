"""An alert shows the right figures, announces what matters, and stands for exactly one defect."""

from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import pytest
from making import BAY, bay_folder, finding, lines, listed, seen
from sqlalchemy import select

from gridpatrol.alerts import lifecycle
from gridpatrol.alerts.delivery.round import deliver_once
from gridpatrol.alerts.delivery.settings import Delivery
from gridpatrol.errors import UsageError
from gridpatrol.findings import Measurement
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspection import Inspection
from gridpatrol.recording.recorder import Recorder
from gridpatrol.storage import schema
from gridpatrol.storage.database import Records

NOW = datetime(2030, 5, 1, 8, tzinfo=UTC)
HOUR = timedelta(hours=1)
either = pytest.mark.parametrize("asset", [None, "CT-101"])


def act(records, action, now=NOW, **how):
    name = listed(records)[-1].id
    with records.writing() as connection:
        return lifecycle.act(connection, name, action, "Shift B", "checked", now, **how)


def read(recorder, t1, hours, asset=None, grade="critical"):
    """Records one reading of the clamp, and returns the kinds of event that people are told of."""
    taken = NOW + hours * HOUR
    return [event["kind"] for event in recorder.add(seen(finding(grade, asset, t1=t1), taken=taken), taken).events]


def texture(seed, shape=BAY.shape):
    noise = np.random.default_rng(seed).normal(size=shape).astype(np.float32)
    return 20 + 80 * cv2.GaussianBlur(noise, (0, 0), 7)


@either
@pytest.mark.parametrize("live", [False, True])
def test_the_hottest_and_the_latest_reading_are_shown(records, place, command, tmp_path, asset, live):
    recorder = Recorder(records, live=live)
    for hour, t1 in enumerate((115, 185, 150)):
        read(recorder, t1, hour / 60, asset)
    (alert,) = lines(command("alerts", place, "--json")[1])
    assert (alert["finding"]["t1"], alert["latest"]["finding"]["t1"]) == (185, 150)
    assert "185.0 °C at worst; 150.0 °C" in command("alerts", place, "show", alert["id"])[1]
    command("report", place, "--output", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert ("185.0" in page, "150.0" in page, "115.0" in page) == (True, True, False)


@either
@pytest.mark.parametrize("steps", [[300], range(113, 140)])
def test_a_critical_fault_that_grows_is_announced_again(records, webhook, asset, steps):
    recorder = Recorder(records, "r1")
    read(recorder, 112, 0, asset)
    act(records, "acknowledged")
    assert [kind for t1 in steps for kind in read(recorder, t1, t1 / 100, asset)] == ["escalated"]
    deliver_once(records, Delivery(webhooks=[webhook.entry]), "r1", NOW)
    assert [notice["event"] for notice in webhook.taken] == ["raised", "acknowledged", "escalated"]
    assert [(alert.state, alert.finding.details.t1) for alert in listed(records)] == [("open", steps[-1])]


@either
def test_a_hotter_recording_from_before_the_closing_is_announced(records, asset):
    recorder = Recorder(records)
    read(recorder, 115, 0, asset)
    act(records, "resolved", NOW + 9 * HOUR)
    assert [read(recorder, t1, 1, asset) for t1 in (117, 190, 190)] == [[], ["raised"], []]


def test_inspecting_again_with_other_settings_corrects_the_figures(command, tmp_path):
    words = "inspect", bay_folder(tmp_path / "bays", [118]), "--camera", "centikelvin", "--output", tmp_path / "out"

    def alert_after(*options):
        command(*words, *options)
        (alert,) = lines(command("alerts", tmp_path / "out", "--json")[1])
        return lines(command("alerts", tmp_path / "out", "show", alert["id"], "--json")[1])[0]

    wrong, right, again = (alert_after("--ambient", value) for value in (5, 20, 20))
    assert (wrong["finding"]["t0"], right["finding"]["t0"]) == (5, 20)
    assert right["finding"] == right["latest"]["finding"]
    assert [event["event"] for event in again["history"]] == ["raised", "corrected"]
    assert f"{wrong['finding']['t1']:.1f}" in right["history"][1]["note"]


def test_a_correction_reaches_the_trend_and_never_closes_an_alert(records):
    def inspect(t1, grade):
        part = {"kind": "thermal", "asset": "CT-101", "part": "clamp", "quantity": "temperature", "unit": "°C"}
        measured = [Measurement(value=t1, grade=grade, box=(0, 0, 9, 9), **part)]
        found = [finding(grade, "CT-101", part="clamp", t1=t1)] * (grade != "normal")
        events = Recorder(records).add(seen(*found, taken=NOW, measurements=measured), NOW).events
        counted = records.rows(select(schema.readings).where(schema.readings.c.screened.is_(None)))
        assert [row["value"] for row in counted] == [t1]
        return [event["kind"] for event in events], [(alert.grade, alert.state) for alert in listed(records)]

    assert inspect(118, "critical") == (["raised"], [("critical", "open")])
    assert inspect(90, "serious") == (["corrected"], [("serious", "open")])
    assert inspect(118, "critical") == (["corrected"], [("critical", "open")])
    assert [inspect(30, "normal") for _ in "12"] == [(kinds, [("critical", "open")]) for kinds in (["corrected"], [])]


def test_a_photo_in_which_another_model_finds_nothing_does_not_question_its_alert(records):
    photo = Frame("a.jpg", "visible", np.zeros((120, 300, 3), np.uint8), taken=NOW.timestamp())
    Recorder(records).add(Inspection(photo, findings=[finding(kind="oil", label="ground")]), NOW)
    assert Recorder(records).add(Inspection(photo), NOW).events == []


def test_a_camera_that_measures_nothing_raises_one_alert(records):
    recorder = Recorder(records, "r1", live=True)
    blind = Inspection(Frame("camera", "thermal", BAY, "unmeasured", "the camera has no preset"))
    for minute, inspection in enumerate([blind, blind, seen(), blind, blind]):
        recorder.add(inspection, NOW + minute * HOUR / 60)
    assert listed(records) == []
    for minute in range(5, 20):
        recorder.add(blind, NOW + minute * HOUR / 60)
    (alert,) = listed(records)
    assert (alert.kind, alert.grade) == ("robot", "serious")
    assert alert.finding.reason == "nothing is being measured: the camera has no preset"


def test_an_alert_between_points_says_where_the_robot_was(records, place, command):
    (name,) = Recorder(records, live=True).add(seen(finding()), NOW, (12.04, -3.5, -1.571)).alerts
    assert "the robot stood at x 12.0 m, y -3.5 m, facing 270°" in command("alerts", place, "show", name)[1]


def test_points_that_look_alike_have_alerts_of_their_own(records):
    recorder = Recorder(records)
    names = [recorder.add(seen(finding(), point=point), NOW).alerts for point in ("east", "west", "east")]
    assert (len(listed(records)), names[0]) == (2, names[2])


@pytest.mark.parametrize("step", [10, 60, 110])
def test_a_pan_is_one_alert_forwards_backwards_and_in_part(records, step):
    yard = texture(0, (288, 760))

    def pan(lefts):
        recorder = Recorder(records, "r1", live=True)
        for left in lefts:
            x = 370 - left
            clamp = finding(peak=(x, 84), box=(x - 11, 74, x + 11, 94))
            recorder.add(seen(clamp, pixels=yard[:, left : left + 384]), NOW)
        return len(listed(records))

    lefts = list(range(0, 350, step))
    assert [pan(lefts), pan(lefts[::-1]), pan(lefts[len(lefts) // 2 :])] == [1, 1, 1]


def test_old_frames_are_known_again_among_thousands_of_alerts():
    records = Records.in_memory()

    def record(recorder, number):
        return recorder.add(seen(finding(peak=(30, 20), box=(25, 15, 35, 25)), pixels=texture(number, (72, 96))), NOW)

    recorder = Recorder(records)
    first = [record(recorder, number).alerts for number in range(2100)]
    recorder = Recorder(records)
    assert [record(recorder, number).alerts for number in range(0, 2100, 70)] == first[::70]


@pytest.mark.parametrize("closing", ["resolved", "dismissed"])
def test_a_closed_alert_can_be_reopened_unless_it_has_a_successor(records, closing):
    recorder = Recorder(records)
    read(recorder, 115, 0, "CT-101")
    with pytest.raises(UsageError, match="already open"):
        act(records, "reopened")
    act(records, closing)
    alert = act(records, "reopened")
    assert (alert.state, alert.closed, alert.deadline) == ("open", None, NOW + 24 * HOUR)
    assert read(recorder, 115, 2, "CT-101") == []
    act(records, closing, NOW + 3 * HOUR)
    assert read(recorder, 115, 9, "CT-101") == ["raised"]
    with pytest.raises(UsageError, match="already has the open alert"):
        act(records, "reopened")


@pytest.mark.parametrize(("grade", "t1", "refused"), [("serious", 86, 0), ("serious", 99, 1), ("critical", 86, 1)])
def test_an_action_is_refused_if_the_alert_got_worse_meanwhile(records, place, command, grade, t1, refused):
    recorder = Recorder(records)
    read(recorder, 85, 0, grade="serious")
    (looked,) = listed(records)
    read(recorder, t1, 1, grade=grade)
    error = command("alerts", place, "dismiss", looked.id, "--why", "a lamp", "--seen", looked.version)[2]
    assert ("has got worse" in error, listed(records)[0].is_active) == (refused, refused)


def test_escape_sequences_in_a_name_do_not_reach_the_terminal(records, place, command):
    (name,) = Recorder(records).add(seen(finding(asset="T1\x1b[2J\x9b1A\x07")), NOW).alerts
    for output in (command("alerts", place)[1], command("alerts", place, "show", name)[1]):
        assert "T1" in output
        assert not {"\x1b", "\x9b", "\x07"} & set(output)
