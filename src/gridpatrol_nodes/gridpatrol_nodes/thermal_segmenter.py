"""Turns a thermal camera's images into temperatures, and finds their hot spots."""

from std_msgs.msg import Header

from gridpatrol.chain import segmented
from gridpatrol.errors import UsageError
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspectors.thermal.spots.dead_pixels import DeadPixelTracker
from gridpatrol_msgs import msg
from gridpatrol_nodes.settings import HeadSettings
from gridpatrol_nodes.stage import Stage
from gridpatrol_nodes.transport import qos
from gridpatrol_nodes.transport.camera_input import CameraInput
from gridpatrol_nodes.transport.convert import inspection_message


class ThermalSegmenter(Stage):
    def __init__(self) -> None:
        super().__init__("thermal_segmenter")
        settings = self.read_settings(HeadSettings)
        camera = Camera(settings)
        if camera.kind != "thermal":
            raise UsageError("the segmenter needs a thermal camera's preset; colour images go straight to the detector")
        self._dead_pixels = DeadPixelTracker()
        self._output = self.create_publisher(msg.Inspection, "thermal/segmented", qos.chain(settings.replay))
        self._input = CameraInput(self, settings, camera, self._segment)

    def _segment(self, frame: Frame, header: Header) -> None:
        self._output.publish(inspection_message(segmented(self._dead_pixels.mark(frame)), header, number=self.number))
