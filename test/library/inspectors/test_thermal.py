"""Segmentation and measurement, on the rendered bay with its true boxes."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from making import counts

from gridpatrol.chain import Diagnoser, segmented
from gridpatrol.detection.detector import Detection
from gridpatrol.geometry import contains, window
from gridpatrol.imaging import palettes
from gridpatrol.imaging.cameras import Camera, CameraSettings
from gridpatrol.inspectors.settings import RobotContext
from gridpatrol_sim.bay import render_bay

HEALTHY = render_bay(fault=None)
DIAGNOSER = Diagnoser()
FAULT_AT = 228, 84


def examine(pixels, parts=HEALTHY.parts, air=20, camera=None):
    return DIAGNOSER(replace(segmented(Camera(camera).frame("x", pixels)), detections=parts), context=RobotContext(air))


def changed(rows, columns, value):
    celsius = HEALTHY.celsius.copy()
    celsius[rows, columns] = value
    return celsius


def test_a_healthy_bay_has_no_finding():
    assert examine(HEALTHY.celsius).findings == []


@pytest.mark.parametrize(("t1", "grade"), [(40, "general"), (60, "serious"), (118, "critical")])
@pytest.mark.parametrize("zoom", [0.5, 1, 3.3])
def test_a_hot_connector_is_one_finding_read_against_its_peers(t1, grade, zoom):
    parts = [replace(part, box=tuple(edge * zoom for edge in part.box)) for part in HEALTHY.parts]
    (finding,) = examine(cv2.resize(render_bay(fault=t1).celsius, None, fx=zoom, fy=zoom), parts).findings
    assert (finding.label, finding.grade, finding.provisional, finding.details.heating) == (
        "connector",
        grade,
        False,
        "current",
    )
    assert (finding.details.t1, finding.details.t2, finding.details.t0) == pytest.approx((t1, 25, 20), abs=0.5)
    assert contains(finding.box, (FAULT_AT[0] * zoom, FAULT_AT[1] * zoom))
    assert not finding.details.at_least


def test_three_equally_hot_phases_are_all_critical():
    celsius = np.maximum.reduce([render_bay(fault=115, phase=phase).celsius for phase in range(3)])
    assert [finding.grade for finding in examine(celsius).findings] == ["critical"] * 3


def test_two_hot_phases_are_read_against_the_third():
    celsius = np.maximum.reduce([render_bay(fault=60, phase=phase).celsius for phase in range(2)])
    assert [finding.grade for finding in examine(celsius, HEALTHY.parts[2::3]).findings] == ["serious"] * 2


def test_a_miss_by_the_detector_hides_nothing():
    (finding,) = examine(render_bay(fault=118).celsius, parts=[]).findings
    assert (finding.label, finding.grade, finding.provisional, finding.details.t2) == (
        "unidentified",
        "critical",
        True,
        None,
    )
    assert "no peer" in finding.notes[0]


def test_a_clamp_on_a_current_transformer_is_held_to_a_connectors_limits():
    wide = Detection("current_transformer", 1, (150, 50, 250, 250))
    (finding,) = examine(render_bay(fault=95).celsius, [wide, HEALTHY.parts[5]]).findings
    assert (finding.label, finding.grade) == ("connector", "serious")


def test_a_part_that_is_evenly_above_ts_needs_no_hot_spot():
    celsius = np.random.default_rng(0).normal(57, 0.05, (120, 160)).astype(np.float32)
    findings = examine(celsius, [Detection("circuit_breaker", 1, (40, 30, 120, 90))], air=50).findings
    assert {(finding.grade, finding.provisional) for finding in findings} == {("serious", False)}


def test_a_part_on_the_slope_of_something_hotter_is_still_read():
    slope = np.tile(np.linspace(50, 75, 160, dtype=np.float32), (120, 1))
    findings = examine(slope, [Detection("capacitor", 1, (40, 30, 100, 90))], air=50).findings
    assert [finding.grade for finding in findings if finding.label == "capacitor"] == ["serious"]


@pytest.mark.parametrize(("rows", "excess", "grade"), [((112, 226), 2.5, "general"), ((112, 226), 4, "serious"),
                                                       ((140, 175), 5, "serious")])  # fmt: skip
def test_a_warm_body_is_voltage_heating(rows, excess, grade):
    celsius = HEALTHY.celsius.copy()
    celsius[slice(*rows), 175:210] += excess
    (finding,) = examine(celsius).findings
    assert (finding.details.heating, finding.grade, finding.provisional) == ("voltage", grade, True)
    assert finding.box == HEALTHY.parts[3].box
    assert finding.details.t1 - finding.details.t2 == pytest.approx(excess, abs=0.5)


def test_the_ambient_estimate_ignores_the_sky():
    celsius = render_bay(fault=118).celsius
    celsius[celsius < 15] -= 50
    (finding,) = examine(celsius, air=None).findings
    assert finding.details.t0_estimated
    assert finding.details.t0 == pytest.approx(20, abs=2)


@given(st.integers(0, 287), st.integers(0, 383), st.floats(60, 380))
@settings(max_examples=60)
def test_a_dead_pixel_is_no_hot_spot(row, column, reading):
    inspection = examine(changed(row, column, reading))
    assert inspection.findings == []
    assert inspection.result()["temperature"]["max"] < 30


def test_a_tiny_real_source_reads_at_least():
    source = np.zeros_like(HEALTHY.celsius)
    source[FAULT_AT[::-1]] = 300
    for celsius in (
        changed(np.s_[84:86], np.s_[228:230], 140),
        HEALTHY.celsius + cv2.GaussianBlur(source, (0, 0), 0.6),
    ):
        (finding,) = examine(celsius).findings
        assert (finding.grade, finding.details.at_least) == ("critical", True)


@pytest.mark.parametrize("ceiling", [382.2, 140])
def test_a_clipped_reading_is_at_least(ceiling):
    (finding,) = examine(counts(render_bay(fault=500).celsius.clip(max=ceiling)), camera="centikelvin").findings
    assert (finding.grade, finding.details.at_least, finding.details.t1) == ("critical", True, ceiling)


def test_heat_beyond_a_pictures_range_is_never_normal():
    picture = (render_bay(fault=118).celsius / 28 * 255).clip(0, 255).astype(np.uint8)
    findings = examine(picture, camera=CameraSettings(palette="white_hot", range_min=0, range_max=28)).findings
    assert [finding.grade for finding in findings if contains(finding.box, FAULT_AT)] == ["unknown"]


@pytest.mark.parametrize("junk", [np.nan, np.inf])
def test_a_part_without_readings_is_unknown(junk):
    inspection = examine(changed(*window(HEALTHY.parts[5].box), junk))
    assert [(finding.label, finding.grade) for finding in inspection.findings] == [("connector", "unknown")]
    assert "NaN" not in inspection.line()


def test_more_hot_regions_than_are_usually_tried_are_all_found():
    places = [(x, y) for x in range(20, 380, 40) for y in range(20, 280, 40)]
    celsius = HEALTHY.celsius.copy()
    for number, (x, y) in enumerate(places):
        celsius[y - 2 : y + 3, x - 2 : x + 3] = 82 + number
    findings = examine(celsius, parts=[]).findings
    assert all(any(contains(finding.box, place) for finding in findings) for place in places)


@pytest.mark.parametrize("palette", ["iron", "rainbow", "jet", "white_hot"])
def test_false_colour_is_segmented_but_never_graded(palette):
    grey = (render_bay(fault=60).celsius / 58 * 255).clip(0, 255).astype(np.uint8)
    inspection = examine(palettes.known()[palette].paint(grey))
    (spot,) = inspection.hot_spots
    assert contains(spot.box, FAULT_AT)
    assert contains(spot.body, (192, 84))
    assert (inspection.frame.status, spot.t_max) == ("unmeasured", None)
    assert [(finding.label, finding.grade) for finding in inspection.findings] == [("connector", "unknown")]
