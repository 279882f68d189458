"""Keeps the site's plan: drives the patrols through Nav2, and sees to charging."""

import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import Bool
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from gridpatrol.errors import UsageError
from gridpatrol.inspectors.registry import site_model
from gridpatrol.inspectors.thermal.rules import load_rules
from gridpatrol.patrol.fleet import member
from gridpatrol.patrol.mission import Mission
from gridpatrol.patrol.planner import Planner
from gridpatrol.site.loading import load_site
from gridpatrol.storage.journal import RecordsJournal
from gridpatrol.storage.robot_name import robot_name
from gridpatrol_msgs import msg
from gridpatrol_nodes.navigation.patrol_action import PatrolAction
from gridpatrol_nodes.navigation.robot import RosRobot
from gridpatrol_nodes.rviz.route import route_markers
from gridpatrol_nodes.settings import SchedulerSettings
from gridpatrol_nodes.stage import Health, Stage
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.convert import time_message

TICK_SECONDS, SIMULATED_TICK_SECONDS = 0.25, 0.05
DISCOVERY_SECONDS = 1.0
"""The wait after starting, so that a latched inhibit message can arrive before anything moves."""
SHOWN_SLOTS = 5


class PatrolScheduler(Stage):
    def __init__(self) -> None:
        super().__init__("patrol_scheduler")
        self._settings = settings = self.read_settings(SchedulerSettings)
        self._site = site = load_site(settings.site, site_model()).site
        name = robot_name(Path(settings.output).expanduser(), member(site, settings.robot).name or settings.robot)
        self._robot = RosRobot(self, site.battery, settings)
        self._journal = RecordsJournal(Path(settings.output), name, site)
        self._planner = Planner(site)
        self._mission = Mission(self._planner, name, self._robot, self._journal, load_rules(settings.rules), settings)
        self._action = PatrolAction(self, self._mission)
        self._grades = self._journal.last_grades()
        self._states = self.create_publisher(msg.PatrolState, "patrol_state", qos.LATCHED)
        self._markers = self.create_publisher(MarkerArray, "patrol_markers", qos.LATCHED)
        self._shown: tuple[object, ...] = ()
        self._drawn: tuple[object, ...] = ()
        self._started, self._steady, self._last = time.monotonic(), 0.0, math.inf
        orders: dict[str, Callable[[], None]] = {
            "pause": partial(self._mission.pause, "a person paused it"),
            "resume": self._mission.resume,
            "go_home": lambda: self._mission.go_home(self.now()),
        }
        for order, carry_out in orders.items():
            self.create_service(Trigger, order, partial(self._on_order, carry_out))
        for profile in (qos.LATCHED, qos.READINGS):
            self.create_subscription(Bool, "inhibit", self._on_inhibit, profile)
        self.create_subscription(msg.PointResult, "point_results", self._on_result, qos.OUTPUT)
        self.create_timer(SIMULATED_TICK_SECONDS if self.is_simulated else TICK_SECONDS, self._tick, clock=self.steady)
        self.create_timer(5.0, self._journal.flush, clock=self.steady)
        self.health = self._health

    def _on_order(
        self, carry_out: Callable[[], None], _: Trigger.Request, answer: Trigger.Response
    ) -> Trigger.Response:
        try:
            carry_out()
        except UsageError as error:
            answer.message = str(error)
        else:
            self._tick()
            answer.success, answer.message = True, self._mission.state
        return answer

    def _on_inhibit(self, message: Bool) -> None:
        self._mission.inhibit(message.data)
        self._tick()

    def _on_result(self, result: msg.PointResult) -> None:
        point = self._site.by_id.get(result.at.point)
        # At a point without a reference, both cameras send a result. Only the main camera's counts, so that the other
        # cannot hide its failure.
        if point and (point.reference or result.kind == self._settings.main_camera):
            self._mission.result(result.at.visit, result.status == "ok", result.grade, result.reason or None)

    def _tick(self) -> None:
        now = self.now()
        if not now.timestamp() or time.monotonic() - self._started < DISCOVERY_SECONDS:
            return
        reading = now.timestamp() if self.is_simulated else time.monotonic()
        self._steady, self._last = self._steady + max(reading - self._last, 0), reading
        before = self._mission.memory.run
        self._mission.tick(now, self._steady)
        self._action.follow()
        self._grades |= {point: visit.grade for point, visit in before.visits.items()} if before else {}
        self._publish()

    def _publish(self) -> None:
        mission, run, now = self._mission, self._mission.memory.run, self.now()
        slots = [slot for slot in mission.duty.upcoming(now) if slot.kind != "blackout"][:SHOWN_SLOTS]
        charge = self._robot.charge()
        doing = mission.state, mission.reason, run.name if run else "", (run and run.next_point) or ""
        if (shown := (doing, slots, charge and round(charge.percent))) != self._shown:
            if doing != next(iter(self._shown), None) and (doing[3] or mission.state != "patrolling"):
                where = f"'{doing[2]}' {doing[3]}" if mission.state == "patrolling" else mission.reason
                self.get_logger().info(f"{now.astimezone(self._planner.zone):%a %H:%M} {mission.state} {where}".strip())
            self._shown = shown
            state = msg.PatrolState(**dict(zip(("state", "reason", "patrol", "point"), doing, strict=True)))
            state.header.stamp, state.battery = time_message(now), charge.percent if charge else math.nan
            state.next = [
                msg.Slot(kind=slot.kind, name=slot.name, start=time_message(slot.start), end=time_message(slot.end))
                for slot in slots
            ]
            self._states.publish(state)
        route = run.points if run else next((list(slot.points) for slot in slots if slot.points), [])
        if (drawn := (route, dict(self._grades))) != self._drawn:
            self._drawn = drawn
            self._markers.publish(route_markers(self._site, route, self._grades, self._settings.map_frame))

    def _health(self) -> Health:
        mission = self._mission
        if self._journal.fault:
            return DiagnosticStatus.ERROR, f"patrols are not recorded: {self._journal.fault}"
        levels = {"needs_help": DiagnosticStatus.ERROR, "paused": DiagnosticStatus.WARN}
        return levels.get(mission.state, DiagnosticStatus.OK), f"{mission.state}: {mission.reason}".rstrip(": ")

    def close(self) -> None:
        """Cancel any motion, so that the robot does not drive on after its scheduler has stopped."""
        if self._mission.stop(self._steady):
            time.sleep(0.3)
        self._robot.announce(None)
        self._journal.flush()
