import os
import re
import signal
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from ament_index_python import get_package_prefix
from making import lines
from rclpy.action import ActionClient
from sqlalchemy import select
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger

from gridpatrol.storage import schema
from gridpatrol.storage.database import Records
from gridpatrol_msgs.action import Patrol
from gridpatrol_msgs.msg import Alert, PatrolState
from gridpatrol_nodes.transport import qos
from gridpatrol_sim.yard import write_site

START = datetime.fromisoformat("2030-07-01T07:59:30+02:00").timestamp()
PARAMETERS = "patrol_scheduler: {ros__parameters: {motion_timeout: %d, retry_wait: 2, attempts: 2, settle: 1}}"


class Yard:
    """robot.launch.py, with the simulated robot in Nav2's place."""

    def __init__(self, launch, probe, folder, scheduled=True, navigate="succeed", motion_timeout=9000):
        self.probe, self.folder, site = probe, folder, write_site(folder / "site")
        if not scheduled:
            site.write_text(re.sub(r"(?m)^schedule:\n(  .*\n)+", "", site.read_text()))
        (folder / "p.yaml").write_text(PARAMETERS % motion_timeout)
        usual = {
            "camera": "centikelvin",
            "visible_topic": "visible/image_raw",
            "use_sim_time": "true",
            "use_respawn": "true",
        }
        self.run = launch("robot", namespace=probe.namespace, site=site, output="out", params_file="p.yaml", **usual)
        program = Path(get_package_prefix("gridpatrol_sim"), "lib/gridpatrol_sim/simulated_robot")
        options = "-r", f"__ns:={probe.namespace}", "-p", f"start:={START}", "-p", "speed:=50"
        options += "-p", f"order:=navigate {navigate}"
        self.robot = subprocess.Popen(
            [program, "--ros-args", *options], env=os.environ | {"ROS_LOG_DIR": str(folder / "log")}
        )
        self.states, self.alerts = probe.listen(PatrolState, "patrol_state"), probe.listen(Alert, "alerts", qos.ALERTS)
        self.goals = probe.listen(GoalStatusArray, "navigate_to_pose/_action/status", qos.LATCHED)
        self._orders = probe.node.create_publisher(String, "simulate", 10)
        probe.until(self._orders.get_subscription_count)

    def order(self, text):
        self._orders.publish(String(data=text))

    def until(self, **wanted):
        seen = len(self.states) - bool(self.states)
        self.probe.until(lambda: any(all(getattr(s, k) == v for k, v in wanted.items()) for s in self.states[seen:]))

    def call(self, service):
        client = self.probe.node.create_client(Trigger, service)
        # A killed scheduler's services stay listed for a while, and take requests that nobody answers.
        asked = []
        answers = lambda: [future.result() for future in asked if future.done()]  # noqa: E731
        return self.probe.until(answers, lambda: asked.append(client.call_async(Trigger.Request())))[0]

    def last_goal(self):
        return self.goals and max(
            self.goals[-1].status_list, key=lambda goal: (goal.goal_info.stamp.sec, goal.goal_info.stamp.nanosec)
        )

    def hanging_goal(self):
        """Wait for the second goal to be under way."""
        self.probe.until(lambda: self.goals and len(self.goals[-1].status_list) > 1)
        self.probe.until(lambda: self.last_goal().status == GoalStatus.STATUS_EXECUTING)
        return self.last_goal()

    def kill_scheduler(self):
        next(node for node in self.run.nodes if "__node:=patrol_scheduler" in node.cmdline()).kill()

    def visits(self):
        records = Records.open(self.folder / "out")
        mornings = select(schema.patrols).where(schema.patrols.c.name == "morning")
        self.probe.until(lambda: records.rows(mornings.where(schema.patrols.c.ended.is_not(None))))
        (morning,) = records.rows(mornings)
        visits = records.rows(select(schema.visits).where(schema.visits.c.patrol == morning["id"]))
        return {row["point"]: (row["status"], row["reason"]) for row in visits}


@pytest.fixture
def yards(launch, probe, tmp_path):
    made = []

    def make(**how):
        made.append(Yard(launch, probe, tmp_path, **how))
        return made[-1]

    yield make
    for yard in made:
        yard.robot.send_signal(signal.SIGINT)
        yard.robot.wait(30)
        assert "Traceback" not in yard.run.output


def test_a_refused_goal_and_one_that_never_ends_are_missed_points(yards, probe):
    yard = yards(navigate="refuse refuse hang hang succeed", motion_timeout=90)
    visits = yard.visits()
    assert [status for status, _ in map(visits.get, ("bay-1", "bay-2", "bay-3"))] == ["missed", "missed", "ok"]
    assert ("refused" in visits["bay-1"][1], "more than 90 s" in visits["bay-2"][1]) == (True, True)
    probe.until(lambda: any(g.status == GoalStatus.STATUS_CANCELED for each in yard.goals for g in each.status_list))
    probe.until(lambda: any("left 2 of 4 points" in alert.finding.reason for alert in yard.alerts))


def test_a_low_battery_in_mid_patrol_is_charged_and_the_patrol_resumed(yards):
    yard = yards(navigate="succeed hang succeed")
    yard.hanging_goal()
    yard.order("battery 20")
    yard.until(state="docked", reason="the battery is low", patrol="morning")
    yard.until(state="patrolling")
    assert yard.states[-1].battery >= 59
    assert list(yard.visits().values()) == [("ok", None)] * 4


def test_after_kill_9_it_cancels_its_old_goal_and_a_pause_holds(yards, probe):
    yard = yards(navigate="succeed hang")
    hanging = yard.hanging_goal()
    yard.kill_scheduler()
    probe.until(
        lambda: any(
            g.goal_info == hanging.goal_info and g.status == GoalStatus.STATUS_CANCELED
            for each in yard.goals
            for g in each.status_list
        )
    )
    assert yard.call("pause").success
    probe.until(lambda: yard.last_goal().status == GoalStatus.STATUS_CANCELED)
    yard.kill_scheduler()
    probe.until(lambda: yard.run.output.count("paused a person paused it") == 2)
    yard.order("navigate succeed")
    assert yard.call("resume").success
    assert list(yard.visits().values()) == [("ok", None)] * 4
    assert yard.run.output.count("patrolling 'morning' bay-1") == 1


def test_a_person_starts_and_cancels_a_patrol_and_an_inhibit_refuses_one(yards, probe):
    yard, client, feedback = yards(scheduled=False), ActionClient(probe.node, Patrol, "patrol"), []
    probe.until(lambda: client.server_is_ready() and yard.states and yard.states[-1].battery > 0)
    assert yard.goals == []

    def ask(*points):
        return probe.until(client.send_goal_async(Patrol.Goal(points=points), feedback.append).result)

    done = probe.until(ask("bay-2").get_result_async().result)
    assert (done.status, done.result.inspected, feedback[0].feedback.total) == (
        GoalStatus.STATUS_SUCCEEDED,
        ["bay-2"],
        1,
    )
    goal = ask()
    probe.until(lambda: feedback[-1].feedback.done == 1)
    goal.cancel_goal_async()
    cancelled = probe.until(goal.get_result_async().result)
    assert (cancelled.status, "transformer-pit" in cancelled.result.missed) == (GoalStatus.STATUS_CANCELED, True)
    yard.until(state="docked")
    inhibit = probe.node.create_publisher(Bool, "inhibit", qos.LATCHED)
    inhibit.publish(Bool(data=True))
    yard.until(state="paused")
    assert "inhibited" in probe.until(ask().get_result_async().result).result.message
    assert not yard.call("go_home").success


def test_the_demo_plays_a_day_and_a_night_and_sends_nothing_out(launch, watched, command, tmp_path):
    run = launch("demo", watched, output=tmp_path / "demo")
    assert run.finish() == 0
    assert "is rendered" in run.output
    assert "Traceback" not in run.output
    assert "CT-202 phase B" in Path(re.search(r"The report: (.+)", run.output)[1]).read_text()
    assert run.output.splitlines()[-1].startswith(f"The console: ./run gridpatrol serve {tmp_path}/demo --site")
    story = re.findall(r"patrolling '\w+'|docked it is time to charge", run.output)
    assert list(dict.fromkeys(story)) == ["patrolling 'morning'", "docked it is time to charge", "patrolling 'night'"]
    alerts = lines(command("alerts", tmp_path / "demo", "--json")[1])
    assert [(alert["asset"], alert["kind"], alert["grade"]) for alert in alerts] == [
        ("CT-202", "thermal", "critical"),
        ("CT-302", "thermal", "serious"),
        ("T1", "oil", "general"),
    ]
