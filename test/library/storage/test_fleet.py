import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from making import BAY, finding, seen
from servers import unsteady_link
from sqlalchemy import make_url, select

from gridpatrol.alerts import lifecycle
from gridpatrol.errors import RecordsError
from gridpatrol.inspectors.thermal.rules import load_rules
from gridpatrol.monitoring.sensors import SensorReading
from gridpatrol.recording.recorder import Recorder
from gridpatrol.storage import alert_log, evidence, schema
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records, put
from gridpatrol.storage.sync import synchronise

SMALL = BAY[::4, ::4]
COPIED = (schema.alerts, schema.events, schema.findings, schema.readings, schema.evidence)


def ids(records, table):
    return {row["id"] for row in records.rows(select(table.c.id))}


@pytest.fixture
def robots(tmp_path):
    return [Recorder(Records.open(tmp_path / name), name) for name in ("r1", "r2")]


def meet(central, *robots):
    return [synchronise(robot.records, central, robot.robot, utc_now()) for robot in robots]


def test_two_robots_share_one_alert_and_learn_that_it_was_closed(records, robots):
    for robot, grade in zip(robots, ("serious", "critical"), strict=True):
        robot.add(seen(finding(grade, "CT-101")), utc_now())
    meet(records, *robots)
    (alert,) = records.rows(select(schema.alerts))
    with records.writing() as connection:
        assert evidence.load(records, connection, alert["evidence"])["raw"]
        closed = lifecycle.act(connection, alert["id"], "resolved", "Crew 2", "clamp replaced")
    assert (alert["grade"], closed.state) == ("critical", "resolved")
    assert meet(records, *robots) == [0, 0]
    for robot in robots:
        assert [row["state"] for row in robot.records.rows(select(schema.alerts))] == ["resolved"]
        assert [row["remedy"] for row in robot.records.rows(select(schema.cases))] == ["clamp replaced"]
    waiting = select(schema.events.c.kind).join(schema.outbox, schema.outbox.c.event == schema.events.c.id)
    assert [sorted(row["kind"] for row in r.records.rows(waiting)) for r in robots] == [
        ["raised", "resolved"],
        ["raised"],
    ]
    assert robots[1].add(seen(finding(asset="CT-101")), utc_now()).alerts != [alert["id"]]


def test_a_fault_that_a_robot_found_offline_reopens_an_alert_closed_before(records, robots):
    name = robots[0].add(seen(finding(asset="CT-101")), utc_now()).alerts[0]
    meet(records, robots[0])
    with records.writing() as connection:
        lifecycle.act(connection, name, "resolved", "Crew 2", "done")
    later = utc_now() + timedelta(days=90)
    robots[1].add(seen(finding("serious", "CT-101")), later)
    meet(records, robots[1])
    (alert,) = records.rows(select(schema.alerts))
    assert (alert["state"], alert["grade"], alert["deadline"]) == ("open", "serious", later + timedelta(days=7))


def test_the_centres_limits_reach_the_robot(records, robots):
    robot, raised = robots[0], []
    for high in (90, 70):
        with records.writing() as connection:
            put(connection, schema.limits, [{"id": "one", "quantity": "oil", "high": high, "grade": "serious"}])
        meet(records, robot)
        raised.append(
            len(robot.add_sensor(SensorReading("T1", "oil", 80, None, utc_now()), load_rules("dlt664"), utc_now()))
        )
    assert raised == [0, 1]


def test_a_new_central_database_is_sent_everything(records, robots):
    robots[0].add(seen(finding()), utc_now())
    meet(Records.in_memory(), robots[0])
    meet(records, robots[0])
    assert all(ids(records, table) == ids(robots[0].records, table) for table in COPIED)


def test_twenty_writers_on_a_failing_link_reach_one_postgresql(postgres, tmp_path):
    url, chance, cuts, rules = make_url(postgres()), random.Random(0), [], load_rules("dlt664")
    calm = threading.Event()

    def cut():
        cuts.append(not calm.is_set() and chance.random() < 0.004)
        return cuts[-1]

    def attempt(robot, link, central):
        try:
            central = central or Records.open(link)
            return central, synchronise(robot.records, central, robot.robot, utc_now())
        except RecordsError:
            time.sleep(0.01)
            return central, None

    def work(robot, link):
        central = None
        for step in range(4):
            found = (
                finding(["general", "serious", "critical"][step % 3], f"shared-{step // 2}"),
                finding(asset=f"{robot.robot}-{step}"),
            )
            robot.add(seen(*found, pixels=SMALL + step), utc_now())
            robot.add_sensor(SensorReading(robot.robot, f"q{step}", step, None, utc_now()), rules, utc_now())
            central, _ = attempt(robot, link, central)
        return central

    robots = [Recorder(Records.open(tmp_path / f"r{number}"), f"r{number}") for number in range(20)]
    with unsteady_link(url.port, cut) as port, ThreadPoolExecutor(20) as pool:
        link = url.set(port=port).render_as_string(hide_password=False)
        links = list(pool.map(work, robots, [link] * 20))
        calm.set()
        for central, sent in list(pool.map(attempt, robots, [link] * 20, links)):
            assert sent is not None
            central.close()
    central = Records.open(url.render_as_string(hide_password=False))
    assert sum(cuts) > 20
    for table in COPIED:
        assert ids(central, table) == set().union(*(ids(robot.records, table) for robot in robots))
    grades = {row["asset"]: row["grade"] for row in central.rows(select(schema.alerts))}
    assert (len(grades), len(ids(central, schema.alerts)), len(ids(central, schema.readings))) == (82, 82, 80)
    assert (grades["shared-0"], grades["shared-1"]) == ("serious", "critical")
    with central.reading() as connection:
        for alert in central.rows(select(schema.alerts)):
            assert alert_log.fold(alert_log.history(connection, alert["id"])).items() <= alert.items()
