"""The mission: at every tick, work out where the robot should be, and take one step towards that."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from gridpatrol.errors import UsageError
from gridpatrol.inspectors.thermal.rules import RuleSet
from gridpatrol.patrol.agenda import PatrolAgenda
from gridpatrol.patrol.capture import CaptureStep
from gridpatrol.patrol.fleet import member
from gridpatrol.patrol.motion import MotionController
from gridpatrol.patrol.planner import Planner
from gridpatrol.patrol.robot import Journal, PatrolRun, RobotInterface, Visit
from gridpatrol.patrol.settings import MissionSettings
from gridpatrol.site.model import InspectionPoint
from gridpatrol.site.schedule import Schedule

State = Literal["idle", "patrolling", "returning", "docked", "paused", "needs_help"]
NOT_CHARGING_SECONDS = 900


class Mission:
    """Drives one robot through its patrols, charging and pauses.

    In its methods, `now` is the wall-clock time, which may jump, and `steady` is a monotonic time in seconds.
    """

    def __init__(
        self,
        planner: Planner,
        name: str,
        robot: RobotInterface,
        journal: Journal,
        rules: RuleSet,
        settings: MissionSettings,
    ) -> None:
        self.site, self._robot, self._journal, self._settings = planner.site, robot, journal, settings
        self._member = member(self.site, name if self.site.robots else None)
        self.memory = journal.load()
        self.duty = PatrolAgenda(planner, name, self._member, robot, journal, self.memory, rules)
        self._motion_controller = MotionController(robot, self._member.dock, self.memory, self._save, settings)
        self._scheduled = self.site.schedule != Schedule()
        self.state: State = "idle"
        self.reason = ""
        self._capture: CaptureStep | None = None
        self._capture_attempts = 0
        self._inhibited = self._homing = False
        self._stuck: str | None = None
        self._asked_for: set[str] = set()
        self._steady = 0.0
        self._since: dict[str, float] = {}

    def _save(self) -> None:
        self._journal.save(self.memory)

    def pause(self, why: str) -> None:
        self.memory.paused, self._homing = self.memory.paused or why, False
        self._save()

    def inhibit(self, active: bool) -> None:
        """Pause when the inhibit signal becomes active.

        Its release does not resume the mission, because freeing an emergency stop must not set a robot moving.
        """
        if active and not self._inhibited:
            self.pause("it was inhibited")
        self._inhibited = active

    def resume(self) -> None:
        self._accept_command()
        self.memory.paused = None
        self._save()

    def go_home(self, now: datetime) -> None:
        """End the running patrol and send the robot to its dock. A paused robot goes too, and stays paused."""
        self._accept_command()
        self._homing = self.memory.asked = True
        self.cancel(now)
        self._save()

    def _accept_command(self) -> None:
        if self._inhibited:
            raise UsageError("the robot is inhibited")
        self._stuck = None
        self._motion_controller.give_up_motion()
        self._motion_controller.try_afresh()

    def start(self, points: Sequence[str], now: datetime) -> PatrolRun:
        """Start a patrol that a person asks for, of all points unless some are named."""
        route = [self.site.point(name).id for name in dict.fromkeys(points)] or list(self.site.by_id)
        charge, battery = self._robot.charge(), self.site.battery
        hindrance = self._hindrance(manual=True)
        if self.memory.run:
            hindrance = f"the patrol '{self.memory.run.name}' is in hand"
        elif charge and charge.percent < battery.start:
            hindrance = hindrance or f"the battery is at {charge.percent:.0f} %, under {battery.start:g} %"
        if hindrance:
            raise UsageError(hindrance)
        self.memory.asked, self.memory.recharging, self._homing = True, False, False
        return self.duty.ask(route, now)

    def cancel(self, now: datetime) -> None:
        self.duty.close(now, "a person ended the patrol", cancelled=True)

    def stop(self, steady: float) -> bool:
        """Cancel any motion before the process exits. Returns whether a cancelled motion has yet to end."""
        self._motion_controller.hold(steady)
        return self._motion_controller.is_busy

    def result(self, visit: str, judged: bool, grade: str, reason: str | None) -> None:
        if self._capture:
            self._capture.take(visit, judged, grade, reason, self._steady)

    def tick(self, now: datetime, steady: float) -> None:
        self._steady, saved = steady, self.memory
        self._watch_battery()
        if self.duty.keep(now, self._hindrance(manual=False)) and self._stuck:
            # A robot that is stuck gets a new set of attempts whenever a slot begins.
            self._stuck = None
            self._motion_controller.try_afresh()
        run = saved.run
        hindrance = self._hindrance(manual=bool(run and run.kind == "manual"))
        if self._capture and (hindrance or not run or self._capture.announcement.patrol != run.id):
            self._capture.end()
            self._capture, self._capture_attempts = None, 0
        if saved.paused and not self._homing:
            self._stand("paused", saved.paused)
            self._motion_controller.forget_place()
        elif self._stuck:
            self._stand("needs_help", self._stuck)
        elif run and not hindrance:
            self._patrol(run, now)
        elif self._robot.charge() is None and not self._lasted("battery", self._settings.battery_timeout):
            self._stand("idle", "waiting for the battery's state")
        elif self._scheduled or saved.asked:
            self._return(hindrance or "")
        else:
            self._stand(self.state if self.state == "docked" else "idle", "the site has no schedule")
        if self._motion_controller.obstacle:
            self.state, self.reason = "needs_help", self._motion_controller.obstacle
        self._ask_for_help_once(
            "Nav2", self._motion_controller.obstacle, "Check that Nav2 and its docking server are running and active."
        )

    def _lasted(self, what: str, seconds: float) -> bool:
        return self._steady - self._since.get(what, self._steady) >= seconds

    def _track_condition(self, what: str, holds: bool) -> None:
        if holds:
            self._since.setdefault(what, self._steady)
        else:
            self._since.pop(what, None)

    def _ask_for_help_once(self, subject: str, reason: str | None, advice: str) -> None:
        """Ask for help when a problem begins, and not again until it has cleared. An empty `reason` clears it."""
        if reason and subject not in self._asked_for:
            self._robot.ask_for_help(subject, reason, advice)
        self._asked_for = self._asked_for | {subject} if reason else self._asked_for - {subject}

    def _watch_battery(self) -> None:
        charge, battery, saved = self._robot.charge(), self.site.battery, self.memory
        self._track_condition("battery", charge is None)
        unknown = (self._scheduled or saved.asked) and self._lasted("battery", self._settings.battery_timeout)
        self._ask_for_help_once(
            "battery",
            "the battery's state is unknown" if unknown else None,
            "Check the battery's driver, and its scale.",
        )
        if charge is None:
            return
        # Between the `stop` and `start` levels, a running patrol goes on, but none may start or resume.
        low = charge.percent <= battery.stop or (charge.percent < battery.start and (saved.recharging or not saved.run))
        if low != saved.recharging:
            saved.recharging = low
            self._save()
        self._track_condition("not charging", self.state == "docked" and low and charge.on_charger is False)
        not_charging = self._lasted("not charging", NOT_CHARGING_SECONDS)
        self._ask_for_help_once(
            "charging",
            "the robot is docked, but is not charging" if not_charging else None,
            "Check the dock's supply and contacts.",
        )
        if self._stuck and charge.on_charger and self._motion_controller.failed_kind == "dock":
            self._stuck = None
            self._motion_controller.try_afresh()

    def _hindrance(self, manual: bool) -> str | None:
        """The reason why the robot cannot patrol just now, or None if it can."""
        kinds = {slot.kind for slot in self.duty.current}
        causes = {
            f"it is paused: {self.memory.paused}": self.memory.paused,
            self._stuck or "": self._stuck,
            "it was sent home": self._homing and not manual,
            "it is a blackout": "blackout" in kinds,
            "it is time to charge": "charging" in kinds and not manual,
            "the battery's state is unknown": self._robot.charge() is None,
            "the battery is low": self.memory.recharging,
        }
        return next((cause for cause, holds in causes.items() if holds), None)

    def _stand(self, state: State, reason: str) -> None:
        self._motion_controller.hold(self._steady)
        self.state, self.reason = state, reason

    def _patrol(self, run: PatrolRun, now: datetime) -> None:
        self.state, self.reason = "patrolling", ""
        if (name := run.next_point) is None:
            self.duty.close(now, "")
            self.state = "returning"
            return
        point = self.site.by_id.get(name)
        if point is None or point.pose is None:
            self._record_visit(Visit(status="missed", at=now, reason="the site file gives it no pose"))
        elif (progress := self._motion_controller.go(point.pose, self._steady)) == "there":
            self._measure(point, run, now)
        elif progress == "failed" and self._motion_controller.failed_kind == "undock":
            self._get_stuck("undocking")
        elif progress == "failed":
            self._record_visit(
                Visit(status="missed", at=now, reason=f"it cannot be reached: {self._motion_controller.failure}")
            )

    def _measure(self, point: InspectionPoint, run: PatrolRun, now: datetime) -> None:
        self._capture = self._capture or CaptureStep(self._robot, point, run, self._settings, self._steady)
        if visit := self._capture.outcome(now, self._steady):
            self._capture, self._capture_attempts = None, self._capture_attempts + 1
            if visit.status == "ok" or self._capture_attempts >= self._settings.attempts:
                self._record_visit(visit)
            elif self._capture_attempts == self._settings.attempts - 1:
                # Forget the robot's place, so that it drives to the pose again before the last attempt.
                self._motion_controller.place = None

    def _record_visit(self, visit: Visit) -> None:
        self._capture_attempts = 0
        self._motion_controller.try_afresh()
        self.duty.note(visit)

    def _return(self, reason: str) -> None:
        """Go to the dock. A robot that shares a dock parks instead, unless it is its turn or it needs to charge."""
        own, charge = self._member, self._robot.charge()
        has_turn = any(slot.kind == "charging" for slot in self.duty.current)
        needs = charge is None or charge.percent <= self.site.battery.stop
        stays = self._motion_controller.place == own.dock and self.memory.recharging and not self.duty.dock_is_wanted
        goal = own.park if own.shares_dock and not (has_turn or needs or stays) else own.dock
        progress = self._motion_controller.go(goal, self._steady)
        self.state = "returning" if progress != "there" else "docked" if goal == own.dock else "idle"
        self.reason = reason
        if progress == "failed":
            self._get_stuck("docking" if goal == own.dock else "parking")
        elif progress == "there" and (self._homing or (self.memory.asked and not self.memory.run)):
            self._homing, self.memory.asked = False, self.memory.run is not None
            self._save()

    def _get_stuck(self, subject: str) -> None:
        self._stuck, self._homing = self._motion_controller.failure, False
        self._robot.ask_for_help(subject, self._stuck, "Go to the robot, clear its way and its dock, and resume it.")
