"""The shipped models and the diagnosis on the real `val` frames."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from diagnosis import as_they_are, cases, grade_given, read_boxes

from gridpatrol.chain import Diagnoser, inspect, segmented
from gridpatrol.detection.detector import Detector, DetectorSettings
from gridpatrol.geometry import contains, iou
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import Frame
from gridpatrol.imaging.sources import Recording
from gridpatrol_sim.yard import oil_photo

DIAGNOSER = Diagnoser()


@pytest.fixture(scope="module")
def val(data):
    return data / "substation/val"


@pytest.fixture(scope="module")
def frames(val):
    return list(Recording([val / "thermal"], Camera("centikelvin")))


@pytest.fixture(scope="module")
def detector():
    return Detector(DetectorSettings())


def test_marked_hot_spots_are_found_without_a_flood(val, frames, detector):
    inspections = [inspect(frame, detector, DIAGNOSER) for frame in frames]
    found, stray, firm, any_finding = as_they_are(inspections, read_boxes(val / "hot_spots.json")).values()
    assert found >= 0.85
    assert stray <= 0.5
    assert firm <= 0.1
    assert any_finding <= 0.25


def test_a_small_spot_at_140_is_critical_wherever_it_is(frames, detector):
    rng = np.random.default_rng(0)
    for frame in frames:
        hottest = cv2.minMaxLoc(frame.pixels)[3]
        corners = [(0, 0), (378, 282), np.minimum(np.add(hottest, 4), (378, 282)), *rng.integers(0, (379, 283), (5, 2))]
        for x, y in corners:
            celsius = frame.pixels.copy()
            celsius[y : y + 6, x : x + 6] = 140
            findings = inspect(replace(frame, pixels=celsius), detector, DIAGNOSER).findings
            assert any(f.grade == "critical" and contains(f.box, (x + 3, y + 3)) for f in findings), (
                frame.source,
                x,
                y,
            )


def test_injected_faults_are_graded_and_no_critical_one_is_called_normal(val, frames, detector):
    marked, labelled = read_boxes(val / "hot_spots.json"), read_boxes(val / "equipment.json")
    named = {Path(frame.source).name: frame for frame in frames}
    right = Counter()
    for case, parts in cases([(named[name], parts) for name, parts in labelled.items() if not marked[name]], 20, 0):
        start = segmented(Frame("injected", "thermal", case.celsius))
        with_labels, with_detector = (
            grade_given(case, DIAGNOSER(replace(start, detections=boxes), case.ambient))
            for boxes in (parts, detector(start.frame))
        )
        right[with_labels == case.grade] += 1
        assert case.grade != "critical" or "normal" not in (with_labels, with_detector)
    assert right[True] / right.total() >= 0.92


def test_clean_photos_are_judged_and_seldom_alarm(val):
    oil = Detector(DetectorSettings(), "visible")
    paths = [val / line for line in (val / "no_oil.txt").read_text().split()]
    inspections = [inspect(frame, oil, DIAGNOSER) for frame in Recording(paths, Camera("visible"))]
    assert sum(inspection.frame.status == "ok" for inspection in inspections) >= 0.8 * len(paths)
    assert sum(bool(inspection.findings) for inspection in inspections) <= 3


def test_a_damaged_insulator_is_a_firm_finding(data):
    model = Detector(DetectorSettings(model="insulator"), "visible")
    frames = list(Recording([data / "insulators/val/images"], Camera("visible")))[::3]
    findings = [finding for frame in frames for finding in inspect(frame, model, DIAGNOSER).findings]
    assert {(f.kind, f.label, f.provisional) for f in findings} == {
        ("insulator", "broken", False),
        ("insulator", "pollution-flashover", False),
    }


def test_tiles_find_a_small_leak_in_a_large_photo():
    stained, (box,) = oil_photo(["tank"])
    photo = np.tile(oil_photo([])[0], (5, 5, 1))
    photo[960:1440, 1280:1920] = stained
    place = tuple(np.add(box, (1280, 960, 1280, 960)))
    found = Detector(DetectorSettings(tiles=5), "visible")(Frame("large", "visible", photo))
    assert sum(iou(detection.box, place) > 0.5 for detection in found) == 1
