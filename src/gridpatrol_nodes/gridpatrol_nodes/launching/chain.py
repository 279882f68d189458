"""What the three launch files share: their arguments, the check of all settings, and the nodes."""

import uuid
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, EmitEvent
from launch.events import Shutdown
from launch.events.process import ProcessExited
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from gridpatrol.chain import Diagnoser
from gridpatrol.detection.detector import Detector, DetectorSettings
from gridpatrol.errors import UsageError
from gridpatrol.imaging.cameras import Camera, CameraSettings
from gridpatrol.imaging.frame import CameraKind
from gridpatrol.imaging.sources import Recording, TopicSettings
from gridpatrol.imaging.video import URLS_VARIABLE, is_live, public_name
from gridpatrol.inspectors.settings import DiagnosisSettings
from gridpatrol.patrol.fleet import member
from gridpatrol.patrol.planner import Planner
from gridpatrol.resources import CONFIG, read_yaml, validate
from gridpatrol_nodes.main import LAUNCHED_VARIABLE
from gridpatrol_nodes.settings import SETTINGS, AlertSettings, DetectorNodeSettings, DriverSettings
from gridpatrol_nodes.transport.shared_memory import room_for_frames
from launch import Action, LaunchContext

PASSED_ON = CameraSettings, TopicSettings, DetectorSettings, DiagnosisSettings, AlertSettings
COLOUR_ONLY = {"visible_model": "model", "visible_min_score": "min_score"}
LINKS = (
    "processed",
    "diagnosed",
    *(f"{k}/{s}" for k in ("thermal", "visible") for s in ("frames", "segmented", "detected")),
)


def arguments(namespace: str = "", **more: str) -> list[Action]:
    """Declare the launch arguments: Nav2's usual ones, the library's settings, and `more`.

    A setting whose argument is left empty keeps its value from the parameter file.
    """
    usual = {
        "namespace": (namespace, "namespace of all nodes and topics"),
        "use_sim_time": ("false", "follow /clock"),
        "params_file": (str(CONFIG / "gridpatrol.yaml"), "parameters, by node"),
        "log_level": ("info", "debug, info, warn or error"),
        "use_respawn": ("false", "restart a node that dies, outside replay"),
        "rviz": ("false", "open RViz on the annotated images and markers"),
        "keep_running": ("false", "stay up after a replay has ended, as rviz:=true does until RViz is closed"),
    }
    passed = {name: field.description for settings in PASSED_ON for name, field in settings.model_fields.items()}
    passed |= {name: f"as {own}, for the colour camera where there are two" for name, own in COLOUR_ONLY.items()}
    described = usual | {name: ("", text or "") for name, text in (passed | more).items() if name != "replay"}
    return [
        DeclareLaunchArgument(name, default_value=value, description=text) for name, (value, text) in described.items()
    ]


class Chain:
    """Collects the nodes of one launch. A wrong setting raises before any of them starts."""

    def __init__(self, context: LaunchContext, replay: bool, deliver: bool = True) -> None:
        self.given = {name: value for name, value in context.launch_configurations.items() if value != ""}
        if replay and "delivery" in self.given:
            # A replay notifies only if `delivery` is given as an argument. The robot's parameter file may name a
            # delivery file too, and that alone must not send alerts.
            self.given.setdefault("notify", "true")
        self.replay, self._deliver = replay, deliver
        self.namespace = self.given.get("namespace", "").strip("/")
        self._file = read_yaml(Path(self.given["params_file"]).expanduser())
        self._remappings = [("/tf", "tf"), ("/tf_static", "tf_static")]
        if replay:
            # Each replay gets its own topic names, so that two replays at once do not receive each other's frames.
            run = f"run_{uuid.uuid4().hex[:8]}"
            self._remappings += [(link, f"{run}/{link}") for link in LINKS]
        self._environment = context.environment
        self.actions: list[Action] = []

    def flag(self, name: str) -> bool:
        value: str = self.given.get(name, "false").lower()
        if value not in ("true", "false"):
            raise UsageError(f"{name} must be true or false, not '{value}'")
        return value == "true"

    def stored(self, name: str) -> dict[str, Any]:
        """A node's parameters from the parameter file. Those under its bare name apply in any namespace."""
        keys = name, f"/{name}", f"/**/{name}", f"/{self.namespace}/{name}"
        return {k: v for key in keys for k, v in self._section(key).items()}

    def _section(self, key: str) -> dict[str, Any]:
        return (self._file.get(key) or {}).get("ros__parameters") or {}

    def add(self, executable: str, name: str | None = None, topic: tuple[str, str] | None = None, **fixed: Any) -> Any:
        """Add a node, and return its settings. Launch arguments override the parameter file, and `fixed` both."""
        name, model = name or executable, SETTINGS[executable]
        everywhere = self._section("/**").items()
        values = {key: value for key, value in everywhere if key in model.model_fields} | self.stored(name)
        values |= {key: value for key, value in self.given.items() if key in model.model_fields}
        values.pop("use_sim_time", None)
        values = {
            key: value for key, value in (values | fixed | {"replay": self.replay}).items() if value not in ("", None)
        }
        variables = room_for_frames(self._environment)
        if (source := values.get("source")) and source != public_name(source):
            values["source"], variables[URLS_VARIABLE] = public_name(source), source.replace(" ", "%20")
        settings = validate(model, values, name)
        parameters = {
            key: ParameterValue([TextSubstitution(text=value)], value_type=str) if isinstance(value, str) else value
            for key, value in settings.model_dump(exclude_none=True).items()
        }
        respawn = self.flag("use_respawn") and not self.replay
        self.actions.append(
            Node(
                package="gridpatrol_nodes",
                executable=executable,
                name=name,
                namespace=self.namespace,
                parameters=[parameters | {"use_sim_time": self.flag("use_sim_time")}],
                remappings=self._remappings + ([topic] if topic else []),
                ros_arguments=["--log-level", self.given["log_level"]],
                additional_env=variables | {LAUNCHED_VARIABLE: "1"},
                output="screen",
                respawn=respawn,
                respawn_delay=2.0,
                on_exit=None if respawn else self._on_exit,
            )
        )
        return settings

    def camera_settings(self) -> dict[str, Any]:
        """The thermal camera's settings. They are given once, for the segmenter, and passed to other nodes too."""
        described = self.stored("thermal_segmenter") | self.given
        return {key: described[key] for key in CameraSettings.model_fields if key in described}

    def add_driver(self, name: str, source: str, colour: bool = False) -> set[CameraKind]:
        """Add a camera driver for the source, and return the kinds of camera that it provides."""
        camera = (
            dict.fromkeys(CameraSettings.model_fields) | {"camera": "visible"} if colour else self.camera_settings()
        )
        settings: DriverSettings = self.add("camera_driver", name, source=source, **camera)
        if not is_live(source):
            return Recording([source], Camera(settings), settings).kinds
        if self.replay:
            raise UsageError("replay needs a recording; robot.launch.py takes a camera")
        if "://" not in source and not Path(source).exists():
            raise UsageError(f"no such camera: {source}")
        return {Camera(settings).kind}

    def add_stages(self, kinds: set[CameraKind], topics: dict[str, str] | None = None) -> None:
        """Add all nodes after the cameras. `topics` gives a vendor driver's image topic for each kind of camera."""
        remapped = {kind: (f"{kind}/image_raw", topic) for kind, topic in (topics or {}).items()}
        if "thermal" in kinds:
            Camera(self.add("thermal_segmenter", topic=remapped.get("thermal")))
            _check_model(self.add("detector", kind="thermal"))
        if "visible" in kinds:
            own = {key: self.stored("visible_detector").get(key) for key in COLOUR_ONLY.values() if "thermal" in kinds}
            own |= {key: self.given[name] for name, key in COLOUR_ONLY.items() if name in self.given}
            _check_model(self.add("detector", "visible_detector", remapped.get("visible"), kind="visible", **own))
        settings = self.add("diagnosis_rules", **self.camera_settings())
        diagnoser = Diagnoser(settings, Camera(settings))
        if self.replay or settings.point:
            diagnoser.check_point(kinds)
        site = diagnoser.points.site if diagnoser.points and not (self.replay or settings.point) else None
        fixed: dict[str, Any] = {} if self._deliver else {"delivery": None}
        if site and site.robots:
            fixed["robot"] = member(site, self.given.get("robot") or self.stored("alert_publisher").get("robot")).name
        alerts: AlertSettings = self.add("alert_publisher", rules=settings.rules, **fixed)
        if site:
            Planner(site)
            shared = {"site": settings.site, "rules": settings.rules, "output": alerts.output, "robot": alerts.robot}
            self.add("patrol_scheduler", main_camera=min(kinds), **shared)
        if alerts.delivery and (alerts.notify or not self.replay):
            from gridpatrol.alerts.delivery.settings import load_delivery

            load_delivery(alerts.delivery)
        if self.flag("rviz"):
            self._add_rviz()

    def _add_rviz(self) -> None:
        from ament_index_python import get_packages_with_prefixes

        if "rviz2" not in get_packages_with_prefixes():
            raise UsageError("rviz:=true needs the package rviz2, which this ROS lacks")
        rviz = Node(
            package="rviz2",
            executable="rviz2",
            namespace=self.namespace,
            arguments=["-d", str(CONFIG / "gridpatrol.rviz")],
            parameters=[{"use_sim_time": self.flag("use_sim_time")}],
            remappings=self._remappings,
            on_exit=[EmitEvent(event=Shutdown(reason="RViz was closed"))] if self.replay else None,
        )
        self.actions.append(rviz)

    def _on_exit(self, event: ProcessExited, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        # Raising is the only way to give `ros2 launch` a failing status.
        if event.returncode or "camera_driver" not in event.process_name:
            raise UsageError(f"{event.process_name} stopped with status {event.returncode}")
        return (
            []
            if self.flag("rviz") or self.flag("keep_running")
            else [EmitEvent(event=Shutdown(reason="the replay has ended"))]
        )


def _check_model(settings: DetectorNodeSettings) -> None:
    """Load the model once, to find errors before any node starts. float32 is used because it loads fastest."""
    Detector(settings.model_copy(update={"precision": "float32"}), settings.kind)
