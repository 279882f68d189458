"""A mission on the simulated robot, with no ROS between them and a clock that the test turns."""

from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import select

from gridpatrol.inspectors.registry import site_model
from gridpatrol.inspectors.thermal.rules import load_rules
from gridpatrol.patrol.mission import Mission
from gridpatrol.patrol.planner import Planner
from gridpatrol.patrol.robot import Charge
from gridpatrol.patrol.settings import MissionSettings
from gridpatrol.site.loading import parse_site
from gridpatrol.storage import schema
from gridpatrol.storage.database import Records
from gridpatrol.storage.journal import RecordsJournal
from gridpatrol_sim.robot import SimulatedRobot

RULES = load_rules("dlt664")


def site_of(text, points=3, zone="Europe/Berlin"):
    listed = "".join(f"  - {{id: p{n}, pose: {{x: {10 + 10 * n}, y: 5}}}}\n" for n in range(points))
    return parse_site(Path("site.yaml"), f"timezone: {zone}\npoints:\n{listed}{text}".encode(), site_model()).site


class Drive:
    """It is also the mission's `Robot`."""

    def __init__(self, site, start, name="r1", **robot):
        self.site, self.name, self.now, self.steady = site, name, datetime.fromisoformat(start), 0.0
        self.planner, self.records, self.body = Planner(site), Records.in_memory(), SimulatedRobot(**robot)
        self.has_nav2 = self.has_battery = self.obeys_cancel = True
        self.verdict = lambda point: (True, "normal", None)
        self.goals, self.calls, self.looks, self.at = {}, [], [], None
        self.restart()

    def restart(self):
        self.journal, self.at = RecordsJournal(self.records, self.name, self.site), None
        self.mission = Mission(self.planner, self.name, self, self.journal, RULES, MissionSettings())

    def charge(self):
        return Charge(self.body.percent, self.body.docked) if self.has_battery else None

    def can(self, kind):
        return self.has_nav2

    def start(self, motion):
        assert self.body.goal is None, "a second goal while one is in hand"
        place = motion.pose or (motion.dock.pose if motion.kind == "dock" else None)
        self.goals[motion.id] = self.body.start(motion.kind, (place.x, place.y, 0) if place else (0, 0, 0))

    def cancel(self, motion):
        if self.obeys_cancel and self.goals.get(motion.id):
            self.body.cancel(self.goals[motion.id])

    def outcome(self, motion):
        goal = self.goals[motion.id]
        return {None: "running", "succeeded": "succeeded"}.get(goal.ending, "failed") if goal else "refused"

    def aim(self, pan, tilt):
        self.aimed = pan, tilt

    def is_aimed(self):
        return True

    def announce(self, at):
        if at:
            done = (
                schema.visits.c.patrol == at.patrol,
                schema.visits.c.point == at.point,
                schema.visits.c.status == "ok",
            )
            assert not self.records.rows(select(schema.visits).where(*done)), "a point of one patrol, a second time"
        self.at = at
        self.looks += [at] * bool(at)

    def ask_for_help(self, subject, reason, advice, urgent=True):
        self.calls.append(subject)

    def step(self, seconds=5):
        self.now, self.steady = self.now + timedelta(seconds=seconds), self.steady + seconds
        self.body.advance(seconds)
        if self.at and (verdict := self.verdict(self.at.point)):
            self.mission.result(self.at.visit, *verdict)
        self.mission.tick(self.now, self.steady)

    def run(self, minutes):
        for _ in range(round(minutes * 12)):
            self.step()

    def until(self, condition, hours=12):
        for _ in range(hours * 720):
            self.step()
            if condition():
                return
        raise AssertionError(f"still {self.mission.state}: {self.mission.reason}")

    def patrols(self):
        return self.records.rows(select(schema.patrols).order_by(schema.patrols.c.at))

    def visits(self):
        return self.records.rows(select(schema.visits).order_by(schema.visits.c.at, schema.visits.c.point))

    def summary(self):
        return [row["state"] for row in self.patrols()], [row["status"] for row in self.visits()]
