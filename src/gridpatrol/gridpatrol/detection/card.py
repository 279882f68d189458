"""What a model file says about itself."""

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
    """Show the network the equipment without its background."""

    @property
    def channels(self) -> int:
        return 1 if self.kind == "thermal" else 3


class Card(Strict):
    """Stored as JSON in the ONNX file's metadata."""

    format: Literal[1] = 1
    classes: list[str] = Field(min_length=1)
    input: Input
    min_score: float = Field(0.4, ge=0, le=1)
    max_overlap: float = Field(0.5, gt=0, le=1)
    provisional: bool = False
    """The model learned from rendered defects, so each of its findings asks for a check."""
    network: dict[str, Any] = {}
    """The architecture, for fine-tuning."""
