import itertools
from datetime import date, datetime, time, timedelta

import pytest
from driving import site_of
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from making import lines

from gridpatrol.errors import UsageError
from gridpatrol.patrol.planner import Planner

USUAL = """schedule:
  patrols: [{name: morning, at: 08:00, duration: 90m}]
  charging: [12:00-14:00, 23:00-01:00]
  night_patrol: {window: 21:00-05:00, duration: 60m}
"""
TWO = "robots: [{name: r1}, {name: r2}]\ndocks: [{id: d}]\n"


def local(site, first, days=1):
    planner = Planner(site)
    return [
        (slot.robot, slot.kind, *(f"{edge.astimezone(planner.zone):%H:%M%z}"[:8] for edge in (slot.start, slot.end)))[
            not slot.robot :
        ]
        for slot in planner.slots(date.fromisoformat(first), days)
    ]


def test_the_command_prints_slots_and_a_timeline(command, tmp_path):
    (tmp_path / "site.yaml").write_text("timezone: Europe/Berlin\n" + USUAL)
    words = "plan", "--site", tmp_path / "site.yaml", "--from", "2030-07-01", "--days", 1
    assert [(s["kind"], s["start"][11:], s["end"]) for s in lines(command(*words, "--json")[1])] == [
        ("patrol", "08:00:00+02:00", "2030-07-01T09:30:00+02:00"),
        ("charging", "12:00:00+02:00", "2030-07-01T14:00:00+02:00"),
        ("night_patrol", "21:00:00+02:00", "2030-07-01T22:00:00+02:00"),
        ("charging", "23:00:00+02:00", "2030-07-02T01:00:00+02:00"),
    ]
    assert "Mon 2030-07-01  ==..............PPP.....====..............NN..==" in command(*words)[1]


def test_a_skipped_time_runs_at_the_jump_and_a_repeated_one_once():
    site = site_of("schedule: {patrols: [{name: a, at: 02:30, duration: 1h}], charging: [03:45-05:00]}")
    assert local(site, "2030-03-31") == [("patrol", "03:00+02", "03:45+02"), ("charging", "03:45+02", "05:00+02")]
    assert local(site, "2030-10-27") == [("patrol", "02:30+02", "02:30+01"), ("charging", "03:45+01", "05:00+01")]


def test_weekdays_blackouts_and_outages_take_patrols_out():
    schedule = """schedule:
      patrols: [{name: a, at: 08:00, duration: 1h, days: mon-fri}]
      blackouts: [{window: 08:30-12:00, days: [Tue]}]
      outages: [{start: 2030-07-04 00:00, end: 2030-07-04 08:01}]"""
    assert [slot.day.day for slot in Planner(site_of(schedule)).slots(date(2030, 7, 1), 8)] == [1, 3, 5, 8]


def test_the_night_patrol_leaves_time_to_charge_before_and_after():
    schedule = "schedule:\n  patrols: [{name: a, at: 20:30, duration: 1h}, {name: b, at: %s, duration: 1h}]\n"
    schedule += "  night_patrol: {window: 21:00-05:00, duration: 1h}\n"
    assert ("night_patrol", "22:30+02", "23:30+02") in local(site_of(schedule % "06:00"), "2030-07-01")
    assert ("night_patrol", "01:45+02", "02:45+02") in local(site_of(schedule % "23:45"), "2030-07-01")


def test_two_robots_share_the_points_the_dock_and_the_nights():
    site = site_of(USUAL + TWO, points=5)
    slots = Planner(site).slots(date(2030, 7, 1), 2)
    assert [slot.points for slot in slots[1:3]] == [("p0", "p1", "p2"), ("p3", "p4")]
    assert local(site, "2030-07-01")[3:5] == [
        ("r1", "charging", "12:00+02", "13:00+02"),
        ("r2", "charging", "13:00+02", "14:00+02"),
    ]
    assert sorted(slot.robot for slot in slots if slot.kind == "night_patrol") == ["r1", "r2"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (USUAL.replace("08:00", "11:00"), "'morning' overlaps the charging window 12:00-14:00"),
        (USUAL.replace("08:00", "00:30"), "overlaps the charging window 23:00-01:00"),
        (
            USUAL.replace("90m}", "90m}, {name: b, at: 09:00, duration: 1m, days: sun}"),
            "overlaps the patrol 'b' on Sundays",
        ),
        (USUAL + "  blackouts: [09:00-10:00]", "meets a blackout on every one of its days"),
        (USUAL.replace("21:00-05:00", "22:30-01:30"), "fits on no night"),
        (USUAL + "battery: {endurance: 100m, charge_time: 2h}", "end it with 10 %"),
        (USUAL.replace("[12:00-14:00, 23:00-01:00]", "[]") + TWO, "needs a charging window"),
        (
            USUAL.replace("23:00-01:00", "{window: 16:00-18:00, robot: r1}, {window: 17:00-19:00, robot: r2}") + TWO,
            "both need the dock",
        ),
    ],
    ids=lambda text: text[-20:],
)
def test_a_plan_that_cannot_be_kept_is_refused_with_the_reason(text, reason):
    with pytest.raises(UsageError, match=reason):
        Planner(site_of(text))


CHANGES = {
    "Europe/Berlin": ["2030-03-31", "2030-10-27"],
    "America/Santiago": ["2030-04-07", "2030-09-08"],
    "Australia/Lord_Howe": ["2030-04-07", "2030-10-06"],
    "Antarctica/Troll": ["2030-03-31", "2030-10-27"],
    "Pacific/Apia": ["2011-12-30"],
    "Asia/Kathmandu": ["2030-01-01"],
}
quarters = st.one_of(st.integers(0, 95), st.integers(0, 16))
weekdays = st.sampled_from(["daily", "daily", "weekends", "mon-fri", "sun"])


def clock(quarter):
    return f"{quarter // 4 % 24}:{quarter % 4 * 15:02d}"


@settings(max_examples=150)
@given(
    st.sampled_from([(zone, day) for zone, days in CHANGES.items() for day in days]),
    st.lists(
        st.tuples(st.sampled_from(["patrols", "charging", "patrols"]), st.integers(0, 14), st.integers(1, 8), weekdays),
        max_size=4,
    ),
    st.lists(st.tuples(quarters, st.integers(1, 12), weekdays), max_size=2),
    quarters,
    st.tuples(st.integers(76, 100), st.integers(12, 36), st.integers(1, 6)),
    st.sampled_from(["", TWO, "robots: [{name: r1}, {name: r2}, {name: r3}]\ndocks: [{id: d}, {id: e}]\n"]),
)
def test_no_plan_has_an_overlap_or_two_night_patrols(change, entries, blackouts, at, night, fleet):
    sections = {"patrols": [], "charging": []}
    for number, (section, gap, length, days) in enumerate(entries):
        at += gap
        own = (
            f"name: n{number}, at: {clock(at)}, duration: {15 * length}m"
            if section == "patrols"
            else f"window: {clock(at)}-{clock(at + length)}"
        )
        sections[section].append(f"{{{own}, days: {days}}}")
        at += length
    sections["blackouts"] = [
        f"{{window: {clock(start)}-{clock(start + length)}, days: {days}}}" for start, length, days in blackouts
    ]
    text = "schedule:\n" + "".join(f"  {name}: [{', '.join(listed)}]\n" for name, listed in sections.items())
    text += f"  night_patrol: {{window: {clock(night[0])}-{clock(night[0] + night[1])}, duration: {15 * night[2]}m}}\n"
    try:
        planner = Planner(site_of(text + fleet, zone=change[0]))
    except UsageError:
        assume(False)
    first = date.fromisoformat(change[1]) - timedelta(days=2)
    slots = planner.slots(first, 5)
    assert slots == [slot for day in range(5) for slot in planner.slots(first + timedelta(days=day), 1)]
    docks = {each.name: each.dock for each in planner.members}
    for one, other in itertools.combinations(slots, 2):
        if one.robot == other.robot or (
            one.kind == other.kind == "charging" and docks[one.robot] == docks[other.robot]
        ):
            assert one.end <= other.start
    nights = [slot.day for slot in slots if slot.kind == "night_patrol"]
    assert len(nights) == len(set(nights))
    for slot in (slot for slot in slots if "patrol" in slot.kind):
        for minute in range(0, int((slot.end - slot.start).total_seconds() // 60), 15):
            wall = (slot.start + timedelta(minutes=minute)).astimezone(planner.zone)
            for window in (*planner.schedule.charging, *planner.schedule.blackouts) * (not wall.fold):
                for day in (wall.date(), wall.date() - timedelta(days=1)):
                    since = wall.replace(tzinfo=None) - datetime.combine(day, time())
                    assert not (day.weekday() in window.days and window.window[0] <= since < window.window[1])
