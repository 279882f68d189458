"""A simulated robot patrols a rendered yard for a day and a night, through the real nodes, on loopback."""

import atexit
import shlex
import tempfile
from argparse import Namespace
from datetime import datetime, time, timedelta
from pathlib import Path

from launch.actions import EmitEvent, LogInfo, OpaqueFunction
from launch.events import Shutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from gridpatrol.cli import report
from gridpatrol.errors import UsageError
from gridpatrol.resources import time_zone
from gridpatrol_nodes.launching.chain import Chain, arguments
from gridpatrol_nodes.transport.isolation import isolate
from gridpatrol_sim.yard import write_site
from launch import Action, LaunchContext, LaunchDescription

HOURS = 22


def start(context: LaunchContext) -> list[Action]:
    isolate(context.environment)
    output = Path(context.launch_configurations["output"] or tempfile.gettempdir()).expanduser().absolute()
    # The demo gets an empty folder, so that its records never mix with real ones.
    if output.exists() and (any(output.iterdir()) or not context.launch_configurations["output"]):
        output = Path(tempfile.mkdtemp(prefix="gridpatrol-demo-", dir=output))
    site = str(write_site(output / "site"))
    console = "gridpatrol", "serve", str(output), "--site", site
    fixed = {"camera": "centikelvin", "output": str(output), "site": site}
    context.launch_configurations.update(fixed, use_sim_time="true", robot="demo-robot")
    chain = Chain(context, replay=False, deliver=False)
    chain.add_stages({"thermal", "visible"})
    zone = time_zone("Europe/Berlin")
    dawn = datetime.combine((datetime.now(zone) - timedelta(hours=HOURS + 8)).date(), time(7, 55), zone)

    def end(event: ProcessExited, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        if event.returncode:
            raise UsageError(f"the simulated robot stopped with status {event.returncode}")
        report.run(
            Namespace(records=output, output=output / "report.html", site=site, patrol=None, first=None, last=None)
        )
        atexit.register(print, f"\nThe report: {output}/report.html\nThe console: ./run {shlex.join(console)}")
        return [EmitEvent(event=Shutdown(reason="the night is over"))]

    robot = Node(
        package="gridpatrol_sim",
        executable="simulated_robot",
        namespace=chain.namespace,
        parameters=[{"start": dawn.timestamp(), "hours": HOURS}],
        output="screen",
        on_exit=end,
    )
    return [
        LogInfo(msg="The robot is simulated and the yard is rendered: three bays, and a transformer's pit."),
        LogInfo(msg=f"The nodes run on loopback, in ROS domain {context.environment['ROS_DOMAIN_ID']}."),
        *chain.actions,
        robot,
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*arguments(namespace="demo"), OpaqueFunction(function=start)])
