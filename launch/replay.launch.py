"""Replays a bag, a folder or a video through the chain. No frame is lost, and the launch ends by itself."""

from launch.actions import OpaqueFunction

from gridpatrol.errors import UsageError
from gridpatrol_nodes.launching.chain import Chain, arguments
from launch import Action, LaunchContext, LaunchDescription


def start(context: LaunchContext) -> list[Action]:
    chain = Chain(context, replay=True)
    if "source" not in chain.given:
        raise UsageError("replay needs source:=BAG_OR_FOLDER")
    chain.add_stages(chain.add_driver("camera_driver", chain.given["source"]))
    return chain.actions


def generate_launch_description() -> LaunchDescription:
    declared = arguments(namespace="replay", source="a bag, a folder, a video or one file")
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
