"""Keeps a live camera that stares at one defect from raising an alert with every frame."""

from gridpatrol.diagnosis.finding import Finding
from gridpatrol.geometry import iou

OUT_OF_SIGHT_SECONDS = 2.0
REMINDER_SECONDS = 600.0
SAME_PLACE = 0.5


class Repeats:
    """A finding is a repeat only while one at least as urgent stays in view at the same place."""

    def __init__(self) -> None:
        self._in_view: list[tuple[Finding, float, float]] = []

    def fresh(self, findings: list[Finding], now: float) -> list[Finding]:
        """The findings to announce. `now` is in seconds on any steady clock."""
        earlier = [
            (finding, announced, seen)
            for finding, announced, seen in self._in_view
            if now - seen <= OUT_OF_SIGHT_SECONDS and now - announced <= REMINDER_SECONDS
        ]
        fresh, current = [], []
        for finding in findings:
            known = next((entry for entry in earlier if _stands_for(entry[0], finding)), None)
            if known:
                earlier.remove(known)
                current.append((known[0], known[1], now))
            else:
                fresh.append(finding)
                current.append((finding, now, now))
        self._in_view = current + earlier
        return fresh


def _stands_for(old: Finding, new: Finding) -> bool:
    return old.kind == new.kind and old.urgency >= new.urgency and iou(old.box, new.box) >= SAME_PLACE
