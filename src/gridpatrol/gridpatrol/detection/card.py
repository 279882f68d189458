"""The model card: the classes, input format and thresholds that are stored in a model file."""

from typing import Any, Literal

from pydantic import Field

from gridpatrol.imaging.frame import CameraKind
from gridpatrol.resources import Strict

METADATA_KEY = "gridpatrol"


class Input(Strict):
    """How a frame is prepared for the network."""

    kind: CameraKind = "thermal"
    width: int = Field(384, ge=32, le=4096, multiple_of=32)
    height: int = Field(288, ge=32, le=4096, multiple_of=32)
    otsu: bool = False
    """Whether to black out the background, by Otsu's threshold, before the network sees the picture."""

    @property
    def channels(self) -> int:
        return 1 if self.kind == "thermal" else 3


class Card(Strict):
    """The description of a model, stored as JSON in the ONNX file's metadata."""

    format: Literal[1] = 1
    classes: list[str] = Field(min_length=1)
    input: Input
    min_score: float = Field(0.4, ge=0, le=1)
    max_overlap: float = Field(0.5, gt=0, le=1)
    provisional: bool = False
    """True for a model that was trained on rendered defects. All its findings are then provisional."""
    network: dict[str, Any] = {}
    """The architecture, for fine-tuning."""
