"""A rendered three-phase bay with one hot connector, through the five nodes, on loopback."""

import tempfile
from pathlib import Path

from launch.actions import LogInfo, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnShutdown

from gridpatrol.records.folder import PICTURES
from gridpatrol_nodes.isolation import isolate
from gridpatrol_nodes.launching import Chain, arguments
from gridpatrol_sim.bay import render_bay, write_centikelvin
from launch import Action, LaunchContext, LaunchDescription


def start(context: LaunchContext) -> list[Action]:
    isolate(context.environment)
    output = Path(context.launch_configurations["output"] or tempfile.mkdtemp(prefix="gridpatrol-demo-")).absolute()
    output.mkdir(parents=True, exist_ok=True)
    write_centikelvin(output / "rendered-bay.png", render_bay().celsius)
    context.launch_configurations.update(camera="centikelvin", output=str(output), notify="false")
    chain = Chain(context, replay=True)
    chain.add_stages(chain.add_driver("camera_driver", str(output / "rendered-bay.png")))

    def name_pictures(*_: object) -> list[Action]:
        return [LogInfo(msg=f"The annotated picture is {path}") for path in sorted((output / PICTURES).glob("*.jpg"))]

    return [
        LogInfo(msg="This scene is rendered, not a real thermogram: a three-phase bay with one hot connector."),
        LogInfo(msg=f"The nodes run on loopback, in ROS domain {context.environment['ROS_DOMAIN_ID']}."),
        *chain.actions,
        RegisterEventHandler(OnShutdown(on_shutdown=name_pictures, handle_once=True)),
    ]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*arguments(namespace="demo"), OpaqueFunction(function=start)])
