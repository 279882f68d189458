import random
from collections import Counter
from datetime import date, timedelta

import pytest
from driving import Drive, site_of
from making import finding, seen

from gridpatrol.errors import UsageError
from gridpatrol.inspectors.registry import site_model
from gridpatrol.recording.recorder import Recorder
from gridpatrol.site.loading import parse_site

MORNING = "schedule:\n  patrols: [{name: morning, at: 08:00, duration: 30m}]\n  charging: [12:00-14:00]\n"
START = "2030-07-01T07:58+02:00"


@pytest.fixture
def drive():
    return Drive(site_of(MORNING), START)


def on_the_way(drive, looks=1):
    drive.until(lambda: len(drive.looks) == looks and drive.body.goal)


def test_a_patrol_visits_each_point_once_and_returns(drive):
    drive.run(1.5)
    assert (drive.mission.state, drive.body.docked) == ("docked", True)
    drive.run(60)
    assert [look.point for look in drive.looks] == ["p0", "p1", "p2"]
    assert (drive.summary(), drive.body.docked, drive.calls) == ((["done"], ["ok"] * 3), True, [])


def test_nothing_moves_without_a_schedule_unless_a_person_asks():
    drive = Drive(site_of(""), START, docked=False, pose=(3, 3, 0))
    drive.run(60)
    assert drive.goals == {}
    drive.mission.start(["p1"], drive.now)
    with pytest.raises(UsageError, match="in hand"):
        drive.mission.start([], drive.now)
    drive.run(10)
    assert (drive.summary(), drive.body.docked) == ((["done"], ["ok"]), True)


@pytest.mark.parametrize("fate", ["refuse", "abort", "hang"])
def test_an_unreachable_point_is_skipped_and_recorded(drive, fate):
    drive.body.fate = lambda kind: (
        fate if kind == "navigate" and drive.mission.memory.run.next_point == "p1" else "succeed"
    )
    drive.run(60)
    assert (drive.summary(), drive.calls) == ((["incomplete"], ["ok", "missed", "ok"]), ["points not inspected"])
    assert (drive.visits()[1]["grade"], "tried 3 times" in drive.visits()[1]["reason"]) == ("unknown", True)


@pytest.mark.parametrize(
    ("verdict", "reason"), [((False, "unknown", "off the point"), "off the point"), (None, "no result")]
)
def test_a_point_that_cannot_be_measured_is_tried_three_times(drive, verdict, reason):
    drive.verdict = lambda point: verdict if point == "p0" else (True, "normal", None)
    drive.run(30)
    assert [look.point for look in drive.looks] == ["p0", "p0", "p0", "p1", "p2"]
    assert (drive.summary()[1], reason in drive.visits()[0]["reason"]) == (["unmeasured", "ok", "ok"], True)


def test_a_late_result_of_another_visit_is_not_taken(drive):
    drive.verdict = lambda point: None
    drive.until(lambda: len(drive.looks) == 2)
    drive.mission.result(drive.looks[0].visit, True, "normal", None)
    drive.run(10)
    assert drive.summary()[1] == ["unmeasured"] * 3


def test_after_a_low_battery_it_charges_to_the_start_level_and_resumes(drive):
    on_the_way(drive)
    drive.body.percent = 24
    drive.until(lambda: drive.body.docked)
    drive.restart()
    drive.until(lambda: not drive.body.docked)
    assert 59 < drive.body.percent < 61
    drive.run(10)
    assert ([look.point for look in drive.looks], drive.summary()[0]) == (["p0", "p1", "p2"], ["done"])


def test_between_the_two_levels_a_patrol_goes_on_but_none_starts():
    drive = Drive(site_of(MORNING), START, percent=30)
    drive.run(60)
    assert (drive.summary(), drive.patrols()[0]["reason"]) == ((["missed"], ["missed"] * 3), "the battery is low")
    drive = Drive(site_of(MORNING), START)
    on_the_way(drive)
    drive.body.percent = 30
    drive.run(10)
    assert drive.summary()[0] == ["done"]


def test_an_unknown_battery_sends_it_home_and_asks_for_a_person(drive):
    on_the_way(drive)
    drive.has_battery = False
    drive.run(10)
    assert (drive.body.docked, drive.calls, len(drive.looks)) == (True, ["battery"], 1)
    drive.has_battery = True
    drive.run(10)
    assert drive.summary()[0] == ["done"]


def test_without_nav2_it_asks_for_a_person_and_uses_up_no_point(drive):
    drive.has_nav2 = False
    drive.run(10)
    assert (drive.mission.state, drive.calls, drive.visits()) == ("needs_help", ["Nav2"], [])
    drive.has_nav2 = True
    drive.run(10)
    assert drive.summary()[0] == ["done"]


@pytest.mark.parametrize(("kind", "subject"), [("dock", "docking"), ("undock", "undocking")])
def test_failed_docking_ends_standing_still_until_a_person_resumes(drive, kind, subject):
    drive.run(1)
    drive.body.fate = lambda each: "abort" if each == kind else "succeed"
    drive.run(20)
    goals = len(drive.goals)
    drive.run(60)
    assert (drive.mission.state, drive.calls, len(drive.goals)) == ("needs_help", [subject], goals)
    drive.body.fate = lambda _: "succeed"
    drive.mission.resume()
    drive.run(10)
    assert (drive.mission.state, drive.summary()[0]) == ("docked", ["done"])


def test_no_new_goal_while_nav2_holds_a_cancelled_one(drive):
    drive.body.fate, drive.obeys_cancel = lambda kind: "hang" if kind == "navigate" else "succeed", False
    drive.run(60)
    assert (drive.mission.state, drive.calls) == ("needs_help", ["Nav2"])


def test_a_restart_cancels_the_goal_in_hand_and_neither_repeats_nor_forgets(drive):
    on_the_way(drive)
    goal = drive.body.goal
    drive.restart()
    drive.step()
    assert goal.ending == "cancelled"
    drive.run(8)
    drive.restart()
    drive.run(30)
    assert ([look.point for look in drive.looks], drive.summary()[0]) == (["p0", "p1", "p2"], ["done"])


def test_patrols_missed_while_it_was_off_are_recorded_and_not_made_up(drive):
    drive.run(1)
    drive.now += timedelta(days=2, hours=3)
    drive.restart()
    drive.run(30)
    assert (drive.summary()[0], drive.looks, drive.calls) == (["missed"] * 3, [], ["points not inspected"])


def test_a_clock_that_jumps_repeats_no_patrol_and_cancels_none(drive):
    drive.run(20)
    drive.now -= timedelta(minutes=25)
    drive.run(60)
    assert len(drive.looks) == 3
    for days in (3, -3):
        drive.now += timedelta(days=days)
        drive.step()
    drive.now += timedelta(hours=23)
    drive.run(60)
    assert (drive.summary()[0], drive.summary()[1].count("ok")) == (["done", "done", "missed", "missed"], 6)


def test_a_pause_stops_it_survives_a_restart_and_an_inhibit_needs_a_resume(drive):
    on_the_way(drive)
    drive.mission.inhibit(True)
    drive.step()
    pose = drive.body.pose
    with pytest.raises(UsageError, match="inhibited"):
        drive.mission.resume()
    drive.mission.inhibit(False)
    drive.restart()
    drive.run(20)
    assert (drive.mission.state, drive.body.pose, drive.body.goal) == ("paused", pose, None)
    drive.mission.resume()
    drive.run(10)
    assert drive.summary()[0] == ["done"]


def test_go_home_ends_the_patrol_for_good(drive):
    on_the_way(drive)
    drive.mission.go_home(drive.now)
    drive.run(60)
    assert (drive.summary(), drive.body.docked, drive.calls) == ((["cancelled"], ["ok", "missed", "missed"]), True, [])


def test_the_night_takes_defects_then_what_was_missed_then_voltage_heating(tmp_path):
    part = ", reference: r.png, parts: [{asset: %s, type: %s, box: [0, 0, 9, 9]}]"
    extras = [
        "",
        part % ("A", "surge_arrester"),
        "",
        part % ("B", "connector"),
        ", reference: r.png, camera: visible",
        "",
    ]
    points = "".join(f"  - {{id: p{n}, pose: {{x: {9 + n}, y: 0}}{extra}}}\n" for n, extra in enumerate(extras))
    text = f"timezone: Europe/Berlin\npoints:\n{points}{MORNING}  night_patrol: {{window: 22:00-05:00, duration: 20m}}"
    drive = Drive(parse_site(tmp_path / "site.yaml", text.encode(), site_model()).site, START)
    drive.verdict = lambda point: (point != "p5" or drive.at.dark, "normal", None)
    Recorder(drive.records).add(seen(finding(asset="B")), drive.now)
    drive.run(15 * 60)
    assert [look.point for look in drive.looks if look.dark] == ["p3", "p5", "p1", "p0"]


def test_a_year_of_two_robots_on_one_dock_with_faults():
    site = site_of(
        """schedule:
  patrols: [{name: morning, at: 08:00, duration: 45m}, {name: evening, at: 17:00, duration: 45m, days: mon-fri}]
  charging: [11:00-15:00, 01:30-05:30]
  night_patrol: {window: 21:00-05:00, duration: 30m}
robots: [{name: r1, park: {x: 0, y: 3}}, {name: r2, park: {x: 0, y: -3}}]
docks: [{id: dock}]""",
        points=4,
    )
    chance, first = random.Random(0), date(2030, 1, 1)
    drives = [
        Drive(site, "2030-01-01T00:00+01:00", name, docked=name == "r1", driving_hours=2) for name in ("r1", "r2")
    ]
    for drive, other in (drives, drives[::-1]):
        drive.body.fate = lambda _: chance.choice(["refuse", "abort", "hang"]) if chance.random() < 0.05 else "succeed"
        drive.body.dock_is_free = lambda other=other: not other.body.docked
    lowest, error, events = 100, timedelta(), Counter()
    while drives[0].steady < 365 * 86400:
        busy = any(d.mission.state in ("patrolling", "returning") or not d.has_battery for d in drives)
        seconds = 30 if busy else 900
        for drive in drives:
            drive.step(seconds)
            drive.has_battery = chance.random() > (0.002 if drive.has_battery else 0.7)
            if chance.random() < 0.003:
                drive.restart()
                events["restarts"] += 1
            lowest = min(lowest, drive.body.percent)
        if chance.random() < (0.05 if error else 0.0005):
            jump = -error or timedelta(hours=chance.uniform(-30, 30))
            error, events["jumps"] = error + jump, events["jumps"] + 1
            for drive in drives:
                drive.now += jump
    assert lowest > 5
    assert min(events["restarts"], events["jumps"], sum(drive.calls.count("battery") for drive in drives)) > 20
    for drive in drives:
        due = [slot for slot in drive.planner.slots(first, 362) if "patrol" in slot.kind and slot.robot == drive.name]
        patrols, visits = (
            {row["at"]: row for row in drive.patrols()},
            {(v["patrol"], v["point"]): v for v in drive.visits()},
        )
        assert len(patrols) == len(drive.patrols())
        for slot in due:
            patrol = patrols[slot.start]
            assert slot.kind == "night_patrol" or patrol["points"] == list(slot.points)
            assert all((patrol["id"], point) in visits for point in patrol["points"])
        assert {key for key, visit in visits.items() if visit["status"] == "ok"} <= {
            (at.patrol, at.point) for at in drive.looks
        }
        assert sum(visit["status"] == "ok" for visit in visits.values()) > 0.9 * len(visits)
