"""A detector's mistakes at its working threshold, one by one."""

from dataclasses import dataclass

from gridpatrol.detection.detector import Detection
from gridpatrol.geometry import area, iou, shared_area
from gridpatrol_train.data.labels import Label
from gridpatrol_train.scoring import Attempt

MATCH_IOU = 0.5


@dataclass(frozen=True)
class Pairing:
    """A label with its detection. A miss has no detection, and a false alarm no label."""

    label: Label | None
    detection: Detection | None

    @property
    def right(self) -> bool:
        return self.label is not None and self.detection is not None and self.label.name == self.detection.label


def pair_up(attempt: Attempt, min_score: float) -> list[Pairing]:
    """Match within each class first, and then what is left across classes."""
    labels = [label for label in attempt.labels if not label.ignore]
    detections = [detection for detection in attempt.detections if detection.score >= min_score]
    pairs = []
    for same_class in (True, False):
        for detection in list(detections):
            fitting = (label for label in labels if not same_class or label.name == detection.label)
            best = max(fitting, key=lambda label: iou(label.box, detection.box), default=None)
            if best and iou(best.box, detection.box) >= MATCH_IOU:
                pairs.append(Pairing(best, detection))
                labels.remove(best)
                detections.remove(detection)
    ignored = [label.box for label in attempt.labels if label.ignore]
    false = [d for d in detections if all(shared_area(d.box, box) < MATCH_IOU * area(d.box) for box in ignored)]
    return pairs + [Pairing(label, None) for label in labels] + [Pairing(None, detection) for detection in false]
