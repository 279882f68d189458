import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gridpatrol.chain import Diagnoser
from gridpatrol.detection.detector import Detection
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspection import Inspection
from gridpatrol.inspectors.defect_rules import RENDERED_NOTE, load_defect_rules

RULES, DIAGNOSER = load_defect_rules("default"), Diagnoser()
PHOTO = Frame("photo", "visible", np.zeros((480, 640, 3), np.uint8))
LEFT, RIGHT = (0, 0, 100, 100), (300, 0, 400, 100)


def examine(*seen, rendered=False):
    detections = [Detection(label, 0.9 - n / 100, box) for n, (label, box) in enumerate(seen)]
    inspection = DIAGNOSER(Inspection(PHOTO, detections=detections, provisional_model=rendered))
    return inspection.findings, inspection.oil_level


@pytest.mark.parametrize(
    ("seen", "level", "grade", "hours", "leaks"),
    [
        ([("tank", LEFT), ("stone", RIGHT)], 1, "critical", 1, 2),
        ([("stone", LEFT), ("stone", RIGHT)], 2, "serious", 6, 2),
        ([("valve", LEFT)], 3, "general", 12, 1),
        ([("stone", LEFT), ("stone", (20, 20, 60, 60))], 3, "general", 12, 1),
        ([("stone", LEFT), ("ground", (10, 0, 110, 100))], 3, "general", 12, 1),
        ([("stone", LEFT), ("stone", RIGHT), ("stone", (0, 0, 400, 100))], 3, "general", 12, 1),
    ],
)
def test_levels(seen, level, grade, hours, leaks):
    findings, found = examine(*seen)
    assert found == level
    assert [(f.kind, f.grade, f.deadline_hours) for f in findings] == [("oil", grade, hours)] * leaks


corners = st.integers(0, 300)
stains = st.tuples(
    st.sampled_from(RULES.oil.surfaces), st.builds(lambda x, y: (x, y, x + 80, y + 50), corners, corners)
)


@given(st.lists(stains, min_size=1, max_size=6))
def test_seeing_each_stain_twice_changes_nothing(seen):
    assert {*examine(*seen, *seen)[0]} == {*examine(*seen)[0]}


def test_insulators_and_classes_of_the_users_own():
    findings, level = examine(("insulator", LEFT), ("pollution-flashover", LEFT), ("broken", LEFT), ("nest", RIGHT))
    assert level is None
    assert [(f.label, f.grade) for f in findings] == [
        ("broken", "serious"),
        ("pollution-flashover", "general"),
        ("nest", "unknown"),
    ]


def test_a_doubt_makes_a_finding_provisional():
    (finding,), _ = examine(("tank", LEFT), rendered=True)
    assert (finding.provisional, finding.notes) == (True, (RENDERED_NOTE,))
