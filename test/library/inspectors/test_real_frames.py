"""The shipped models and the diagnosis on the real `val` frames."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from diagnosis import as_they_are, cases, grade_given, healthy_scenes, hot_clamps, inspecting

from gridpatrol.chain import Diagnoser, inspect, segmented
from gridpatrol.detection.detector import Detector, DetectorSettings
from gridpatrol.geometry import contains, iou
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.files import read_file
from gridpatrol.imaging.frame import Frame
from gridpatrol.imaging.sources import Recording
from gridpatrol_sim.yard import oil_photo

DIAGNOSER = Diagnoser()


def read(path):
    return next(read_file(path, Camera("centikelvin"))).pixels


@pytest.fixture(scope="module")
def val(data):
    return data / "substation/val"


@pytest.fixture(scope="module")
def detector():
    return Detector(DetectorSettings())


@pytest.fixture(scope="module")
def examine(detector):
    return inspecting(detector, DIAGNOSER)


def share(counts):
    return counts[0] / counts[1]


def test_real_frames_give_few_wrong_findings_and_steady_grades(val, examine):
    found, stray, wrong, wrong_and_firm, shifted, mirrored = map(share, as_they_are(val, examine).values())
    assert (found >= 0.85, stray <= 0.45, wrong <= 0.15, wrong_and_firm) == (True, True, True, 0)
    assert max(shifted, mirrored) <= 0.2


def test_a_hot_clamp_is_found_on_warm_ground_and_in_a_close_up(val, examine):
    assert min(map(share, hot_clamps(healthy_scenes(val), examine, 50, 0).values())) >= 0.9


def test_injected_faults_are_graded_and_no_critical_one_is_called_normal(val, examine):
    right = Counter()
    for case, parts in cases(healthy_scenes(val), 15, 0):
        labelled = DIAGNOSER(replace(segmented(Frame("injected", "thermal", case.celsius)), detections=parts))
        right[grade_given(case, labelled) == case.grade] += 1
        assert case.grade != "critical" or grade_given(case, examine(case.celsius)) in ("serious", "critical")
    assert right[True] / right.total() >= 0.83


@pytest.mark.parametrize("name", ["s368", "s369", "s283"])
def test_a_close_up_is_compared_with_its_neighbours(val, examine, name):
    celsius = read(val / f"thermal/{name}.png")
    (finding,) = examine(celsius).findings
    assert finding.grade in ("general", "serious")
    assert (
        finding.details.t0 < finding.details.t2 < finding.details.t1 - 10 == pytest.approx(celsius.max() - 10, abs=0.01)
    )


@pytest.mark.parametrize("name", ["s105", "s107", "s147", "s409"])
def test_delta_never_passes_100_percent_on_an_estimated_t0(data, examine, name):
    findings = examine(read(data / f"substation/train/thermal/{name}.png")).findings
    assert findings
    assert all((finding.details.delta or 0) < 100 for finding in findings)


@pytest.mark.parametrize("name", ["train/s148", "train/s409", "train/s410", "train/s413", "train/s417", "val/s190"])
def test_sunlit_ground_and_heat_outside_the_view_are_no_firm_fault(data, examine, name):
    split, frame = name.split("/")
    for finding in examine(read(data / f"substation/{split}/thermal/{frame}.png")).findings:
        assert finding.provisional or finding.grade == "unknown"
        assert finding.peak is None or contains((2, 2, 382, 286), finding.peak)
        assert split == "train"


def test_the_hot_fuse_clips_are_read_against_their_sister(data, examine):
    findings = examine(next(read_file(data / "radiometric/t640_fuses.jpg", Camera())).pixels).findings
    clips = [finding.details for finding in findings if finding.peak and contains((230, 260, 320, 300), finding.peak)]
    assert [(round(clip.t1), round(clip.t2)) for clip in clips] == [(62, 44)] * 2
    assert clips[0].t0 == pytest.approx(34, abs=1.5)


def test_a_real_fault_from_another_camera_is_serious(data, examine):
    file = (data / "cameras/state_grid_bushing.jpg").read_bytes()
    block = int.from_bytes(file[-20:-16], "little")
    finding = examine(np.frombuffer(file, "<f4", 640 * 480, block + 20).reshape(480, 640)).findings[0]
    assert (finding.grade, finding.provisional, round(finding.details.t1)) == ("serious", False, 76)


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
