"""Sightings, actions, restarts, late data and sync in seeded random order, beside a model of what must be told."""

import random
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from making import BAY, finding, listed, seen

from gridpatrol.alerts import lifecycle
from gridpatrol.errors import UsageError
from gridpatrol.findings import SEVERITY
from gridpatrol.recording.recorder import Recorder
from gridpatrol.storage.database import Records
from gridpatrol.storage.sync import synchronise

READINGS = [("general", 50), ("serious", 85), ("critical", 115), ("critical", 190)]
ASSETS = "CT-101", "CT-102"


def is_accounted_for(alerts, grade, t1, taken):
    """An alert at least as bad is open, or was closed after this was seen, or was dismissed just before."""
    bad_enough = [a for a in alerts if SEVERITY[a.grade] >= SEVERITY[grade] and a.finding.details.t1 >= t1]
    grace = {"resolved": timedelta(), "dismissed": timedelta(hours=1)}
    return any(alert.is_active or taken <= alert.closed + grace[alert.state] for alert in bad_enough)


@pytest.mark.parametrize("seed", range(6))
def test_no_serious_finding_goes_untold_and_one_defect_has_one_open_alert(records, tmp_path, seed):
    rng, now = random.Random(seed), datetime(2030, 5, 1, tzinfo=UTC)
    robots = {name: Recorder(Records.open(tmp_path / name), name) for name in ("r1", "r2")}
    places = [records, *(robot.records for robot in robots.values())]
    for step in range(100):
        now += timedelta(minutes=rng.choice([1, 20, 600]))
        name, asset = rng.choice(list(robots)), rng.choice(ASSETS)
        robot = robots[name]
        move = rng.choices(["sight", "late", "act", "restart", "sync"], [4, 1, 4, 1, 3])[0]
        if move in ("sight", "late"):
            (grade, t1), taken = rng.choice(READINGS), now - timedelta(hours=rng.uniform(1, 40) * (move == "late"))
            robot.add(seen(finding(grade, asset, t1=t1), pixels=BAY[::8, ::8], taken=taken, source=f"{step}.png"), now)
            assert grade == "general" or is_accounted_for(listed(robot.records, asset), grade, t1, taken), step
        elif move == "act" and (alerts := listed(place := rng.choice(places), asset)):
            action = rng.choice(["acknowledged", "resolved", "dismissed", "reopened"])
            with suppress(UsageError), place.writing() as connection:
                lifecycle.act(connection, rng.choice(alerts).id, action, "Shift B", "checked", now)
        elif move == "restart":
            robots[name] = Recorder(robot.records, name, live=rng.random() < 0.5)
        elif move == "sync":
            was_open = {alert.id: alert for alert in listed(robot.records) if alert.is_active}
            synchronise(robot.records, records, name, now)
            for alert in was_open.values():
                at_centre = listed(records, alert.asset)
                assert is_accounted_for(at_centre, alert.grade, alert.finding.details.t1, alert.raised), step
        for place in places:
            assert max(Counter(a.asset for a in listed(place) if a.is_active).values(), default=0) <= 1, step
    for name in [*robots, *robots]:
        synchronise(robots[name].records, records, name, now)
    central = {alert.id: (alert.state, alert.grade) for alert in listed(records)}
    for robot in robots.values():
        assert {alert.id: (alert.state, alert.grade) for alert in listed(robot.records)}.items() <= central.items()
