"""The live chain, on a vendor driver's topics or on gridpatrol's own camera driver."""

from launch.actions import OpaqueFunction

from gridpatrol.imaging.frame import CameraKind
from gridpatrol_nodes.launching.chain import Chain, arguments
from launch import Action, LaunchContext, LaunchDescription


def start(context: LaunchContext) -> list[Action]:
    chain = Chain(context, replay=False)
    main: CameraKind = "visible" if chain.camera_settings().get("camera") == "visible" else "thermal"
    sides: tuple[CameraKind, ...] = "thermal", "visible"
    topics = {kind: chain.given[f"{kind}_topic"] for kind in sides if f"{kind}_topic" in chain.given}
    kinds = {main, *topics}
    if source := chain.given.get("source") or chain.stored("camera_driver").get("source"):
        # If the driver plays a bag, these topic names select topics in the bag, so they are not remapped.
        for kind in chain.add_driver("camera_driver", source):
            topics.pop(kind, None)
    if source := chain.given.get("visible_source") or chain.stored("visible_camera_driver").get("source"):
        kinds |= chain.add_driver("visible_camera_driver", source, colour=True)
    chain.add_stages(kinds, topics)
    return chain.actions


def generate_launch_description() -> LaunchDescription:
    own = {
        "source": "a V4L2 device, an RTSP URL or a recording; without one, the chain listens on thermal_topic",
        "visible_source": "the same for a colour camera beside the thermal one",
    }
    return LaunchDescription([*arguments(**own), OpaqueFunction(function=start)])
