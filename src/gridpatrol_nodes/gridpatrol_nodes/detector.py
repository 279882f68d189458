"""Runs an exported model: after the segmenter on thermal frames, or straight on a colour camera's."""

from typing import Any

from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from gridpatrol.chain import detected
from gridpatrol.detection.detector import Detector
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspection import Inspection
from gridpatrol_msgs import msg
from gridpatrol_nodes.settings import DetectorNodeSettings
from gridpatrol_nodes.stage import Stage
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.camera_input import CameraInput
from gridpatrol_nodes.transport.convert import inspection_message, read_inspection


class DetectorNode(Stage):
    def __init__(self) -> None:
        super().__init__("detector")
        settings = self.read_settings(DetectorNodeSettings)
        self._detector = Detector(settings, settings.kind)
        self._output = self.create_publisher(msg.Inspection, f"{settings.kind}/detected", qos.chain(settings.replay))
        self._detections = self.create_publisher(Detection2DArray, f"{settings.kind}/detections", qos.OUTPUT)
        if settings.kind == "thermal":
            self.receive(msg.Inspection, "thermal/segmented", self._on_segmented, qos.chain(settings.replay))
        else:
            self._input = CameraInput(self, settings, Camera("visible"), self._on_photo)

    def _on_segmented(self, message: msg.Inspection) -> None:
        self._detect(read_inspection(message), message.header, number=message.number, image=message.image)

    def _on_photo(self, frame: Frame, header: Header) -> None:
        self._detect(Inspection(frame), header, number=self.number)

    def _detect(self, inspection: Inspection, header: Header, **unchanged: Any) -> None:
        message = inspection_message(detected(inspection, self._detector), header, **unchanged)
        self._output.publish(message)
        self._detections.publish(Detection2DArray(header=header, detections=message.detections))
