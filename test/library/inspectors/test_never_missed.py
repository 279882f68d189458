"""Heat above Tc is critical wherever it is, and teaching a view hides no fault."""

import cv2
import numpy as np
import pytest
import taught
from making import bay_site

from gridpatrol.chain import Diagnoser, inspect
from gridpatrol.detection.detector import Detector, DetectorSettings
from gridpatrol.findings import SEVERITY
from gridpatrol.geometry import centre, contains
from gridpatrol.imaging.cameras import Camera, centikelvin
from gridpatrol.imaging.frame import Frame
from gridpatrol.imaging.sources import Recording
from gridpatrol.inspectors.settings import DiagnosisSettings
from gridpatrol.teaching.points import TeachingView, teach
from gridpatrol_sim.bay import render_bay, write_centikelvin

UNTAUGHT, CAMERA = Diagnoser(), Camera("centikelvin")


@pytest.fixture(scope="module")
def detector():
    return Detector(DetectorSettings())


@pytest.fixture(scope="module")
def frames(data):
    return list(Recording([data / "substation/val/thermal"], CAMERA))


def taught_on(frame, detector, folder):
    teach(folder / "site.yaml", "here", TeachingView(frame), detector)
    return Diagnoser(DiagnosisSettings(site=str(folder / "site.yaml"), point="here"), CAMERA)


def grade_at(inspection, pixel):
    return max((SEVERITY[each.grade] for each in inspection.findings if contains(each.box, pixel)), default=0)


def test_a_source_above_tc_of_any_size_is_critical_anywhere_taught_or_not(frames, detector, tmp_path):
    rng = np.random.default_rng(0)
    for number, frame in enumerate(frames[::2]):
        at_point = taught_on(frame, detector, tmp_path / str(number))
        rims = [np.add(part.box[2:], rng.integers(-8, 8, 2)) for part in at_point.points.site.points[0].parts[:2]]
        for corner in [(0, 0), cv2.minMaxLoc(frame.pixels)[3], rng.integers(0, (384, 288)), *rims]:
            sides = rng.choice([1, 2, 3, 6, 25, 120], 2)
            x, y = np.clip(corner, 0, (384, 288) - sides).astype(int).tolist()
            celsius = frame.pixels.copy()
            celsius[y : y + sides[1], x : x + sides[0]] = rng.uniform(131, 300)
            for diagnoser in (UNTAUGHT, at_point):
                inspection = inspect(Frame("hot", "thermal", celsius), detector, diagnoser)
                for pixel in ((x, y), (x + sides[0] - 1, y + sides[1] - 1)):
                    assert grade_at(inspection, pixel) == SEVERITY["critical"], (frame.source, x, y, sides)


def test_teaching_a_view_never_lowers_a_faults_grade(frames, detector, tmp_path):
    rng, faults = np.random.default_rng(0), 0
    for number, frame in enumerate(frames):
        parts, pictures = detector(frame), [frame.pixels]
        for index in rng.permutation(len(parts))[:2]:
            x, y = centre(parts[index].box)
            glow = np.exp(-((np.hypot(*np.ogrid[-y : 288 - y, -x : 384 - x]) / rng.uniform(2, 6)) ** 2))
            pictures.append(frame.pixels + rng.uniform(12, 70) * glow)
        for version, celsius in enumerate(pictures):
            seen = CAMERA.frame("seen", centikelvin(celsius))
            before = inspect(seen, detector, UNTAUGHT)
            if not before.findings:
                continue
            after = inspect(seen, detector, taught_on(seen, detector, tmp_path / f"{number}-{version}"))
            # Taught sisters that are just as warm may clear a provisional finding of a few kelvin.
            for finding in (each for each in before.findings if each.details.t1 - each.details.t0 >= 15):
                faults += 1
                pixel = finding.peak or centre(finding.box)
                assert grade_at(after, pixel) >= SEVERITY[finding.grade], (frame.source, version, finding)
    assert faults > 100


@pytest.mark.parametrize("gap", range(1, 8))
def test_heat_just_outside_a_taught_box_is_critical(detector, tmp_path, gap):
    diagnoser = Diagnoser(DiagnosisSettings(site=str(bay_site(tmp_path)), point="bay"), CAMERA)
    celsius = render_bay(fault=None).celsius
    celsius[82:85, 239 + gap : 242 + gap] = 140
    assert (
        grade_at(inspect(Frame("visit", "thermal", celsius), detector, diagnoser), (240 + gap, 83))
        == SEVERITY["critical"]
    )


@pytest.mark.parametrize(("kelvin", "expected"), [(1.5, []), (4.5, [("CT-102", "serious")])])
def test_a_body_that_was_too_warm_at_teaching_is_still_reported(tmp_path, kelvin, expected):
    site, celsius = bay_site(tmp_path), render_bay(fault=None, warm_body=kelvin).celsius
    write_centikelvin(tmp_path / "bay.png", celsius)
    diagnoser = Diagnoser(DiagnosisSettings(site=str(site), point="bay"), CAMERA)
    findings = inspect(Frame("visit", "thermal", celsius), Detector(DetectorSettings(min_score=1)), diagnoser).findings
    assert [(finding.asset, finding.grade) for finding in findings] == expected


def test_t2_is_the_coolest_sound_peer_of_a_large_group(detector, tmp_path):
    celsius = np.maximum.reduce([render_bay(fault=t1, phase=phase).celsius for phase, t1 in enumerate((33, 60, 29))])
    clamps = [part for part in render_bay().parts if part.label == "connector"]
    celsius[74:94, 35:57] = np.minimum(celsius[74:94, 35:57], 5)
    parts = [
        {"asset": str(n), "type": "connector", "box": list(part.box), "group": "all"} for n, part in enumerate(clamps)
    ]
    diagnoser = taught.taught(tmp_path, centikelvin(celsius), "centikelvin", parts)
    finding = inspect(Frame("visit", "thermal", celsius), detector, diagnoser).findings[0]
    assert (finding.asset, finding.details.t2) == ("3", pytest.approx(25, abs=1))
