"""Each node's parameters, declared once. They feed the nodes, the launch arguments and docs/nodes/."""

from pydantic import Field

from gridpatrol.detection.detector import DetectorSettings
from gridpatrol.imaging.cameras import CameraSettings
from gridpatrol.imaging.frame import CameraKind
from gridpatrol.imaging.sources import TopicSettings
from gridpatrol.inspectors.settings import DiagnosisSettings
from gridpatrol.patrol.settings import MissionSettings
from gridpatrol.resources import Strict
from gridpatrol.storage.settings import RetentionSettings


class StageSettings(Strict):
    replay: bool = Field(False, description="lose no frame, instead of keeping only the newest")


class HeadSettings(StageSettings, CameraSettings):
    stale_after: float = Field(5, gt=0, description="seconds without a new image before the camera is reported")
    lost_after: float = Field(120, gt=0, description="seconds without a new image before that also raises an alert")


class DriverSettings(StageSettings, CameraSettings, TopicSettings):
    source: str = Field(description="a V4L2 device, an RTSP URL, a video, a folder or a bag")
    frame_id: str = Field("camera", description="the frame of images that bring none")
    rate: float = Field(10, gt=0, description="frames a second of a recording, outside replay")
    loop: bool = Field(False, description="start a recording again when it ends, outside replay")
    field_of_view: float | None = Field(None, gt=0, lt=180, description="horizontal, in degrees, for CameraInfo")
    patience: float = Field(600, gt=0, description="in replay, seconds to wait for the chain before giving up")


class DetectorNodeSettings(HeadSettings, DetectorSettings):
    kind: CameraKind = Field("thermal", description="the branch: thermal, or visible")


class RulesSettings(StageSettings, DiagnosisSettings, CameraSettings):
    air_valid_for: float = Field(900, gt=0, description="seconds for which a reading of the air or a current holds")


class AlertSettings(StageSettings, RetentionSettings):
    output: str = Field("gridpatrol-output", description="the folder for the results, the database and the evidence")
    robot: str | None = Field(None, description="this robot's name in the records; by default its last, or the host's")
    delivery: str | None = Field(None, description="the file that names the receivers and the central database")
    notify: bool = Field(False, description="use the delivery file in a replay too")
    rules: str = Field("dlt664", description="thermal rule set: dlt664, dlt664-2016, neta, or a file")


class SchedulerSettings(StageSettings, MissionSettings):
    site: str = Field(description="the site file")
    output: str = Field(description="the alert publisher's folder")
    robot: str | None = Field(None, description="this robot's name; needed where the site lists several")
    rules: str = Field("dlt664", description="the rule set, which says what heats by voltage")
    main_camera: CameraKind = Field("thermal", description="whose result counts at a point without a reference")
    map_frame: str = Field("map", description="the frame of the site's poses")
    pan_joint: str = Field("pan", description="its name in joint_states")
    tilt_joint: str = Field("tilt", description="its name in joint_states")
    aim_time: float = Field(1, gt=0, description="seconds that the pan-tilt unit is given to turn")


SETTINGS: dict[str, type[StageSettings]] = {
    "camera_driver": DriverSettings,
    "thermal_segmenter": HeadSettings,
    "detector": DetectorNodeSettings,
    "diagnosis_rules": RulesSettings,
    "alert_publisher": AlertSettings,
    "patrol_scheduler": SchedulerSettings,
}
