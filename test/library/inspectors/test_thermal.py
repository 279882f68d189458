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
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspectors.settings import RobotContext
from gridpatrol.inspectors.thermal.spots.dead_pixels import DeadPixelTracker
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


def test_without_the_detector_the_picture_gives_the_peers():
    for phase in range(3):
        (finding,) = examine(render_bay(fault=48, phase=phase).celsius, parts=[], air=None).findings
        assert (finding.label, finding.grade) == ("unidentified", "serious")
        assert finding.details.t2 == pytest.approx(25, abs=0.5)
        assert any(contains(part.box, finding.details.peer_peak) for part in HEALTHY.parts[2::3])


def test_heat_in_the_open_sky_may_be_the_sun():
    celsius = HEALTHY.celsius.copy()
    cv2.circle(celsius, (192, 14), 4, (140,), -1)
    (finding,) = examine(celsius).findings
    assert (finding.label, finding.grade, finding.provisional) == ("unidentified", "critical", True)


def test_warmth_that_three_phases_share_is_load():
    celsius = np.maximum.reduce([render_bay(fault=45, phase=phase).celsius for phase in range(3)])
    assert examine(celsius).findings == examine(celsius, parts=[]).findings == []


@pytest.mark.parametrize("parts", [HEALTHY.parts, []], ids=["detected", "undetected"])
@pytest.mark.parametrize("horizon", [150, 230])
def test_sunlit_ground_is_neither_t0_nor_a_fault(parts, horizon):
    celsius = render_bay(fault=48).celsius
    gravel = 55 + cv2.GaussianBlur(np.random.default_rng(0).normal(0, 8, celsius.shape), (0, 0), 1.5)
    behind = (celsius < 18) & (np.arange(288) >= horizon)[:, None]
    (finding,) = examine(np.where(behind, gravel, celsius).astype(np.float32), parts, air=None).findings
    assert contains(finding.box, FAULT_AT)
    assert finding.grade in ("general", "serious")
    assert 18 <= finding.details.t0 < finding.details.t2 < 26


def test_a_grade_is_firm_only_if_the_whole_range_of_t0_agrees():
    (clear,), (close,) = (examine(render_bay(fault=t1).celsius, air=None).findings for t1 in (60, 44))
    assert (clear.grade, clear.provisional, close.provisional) == ("serious", False, True)
    assert "T0 may be" in close.notes[-1]
    assert not examine(render_bay(fault=42).celsius, air=20).findings[0].provisional


@pytest.mark.parametrize(("entered", "t0"), [(18.5, 18.5), (-2, 21)])
def test_the_files_air_temperature_counts_where_the_scene_allows_it(entered, t0):
    frame = Frame("x", "thermal", render_bay(fault=60).celsius, air=entered)
    (finding,) = DIAGNOSER(replace(segmented(frame), detections=HEALTHY.parts)).findings
    assert finding.details.t0 == pytest.approx(t0, abs=1)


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


def test_a_winter_sky_that_fills_most_of_the_frame_is_graded():
    celsius = render_bay(air=-20, fault=30).celsius
    celsius[celsius < -25] = -62
    assert np.median(celsius) == -62
    (finding,) = examine(celsius, air=None).findings
    assert (finding.grade, finding.details.t0_estimated) == ("serious", True)
    assert finding.details.t0 == pytest.approx(-20, abs=2)


@given(st.integers(0, 287), st.integers(0, 383), st.floats(131, 380))
@settings(max_examples=60)
def test_a_lone_pixel_is_a_provisional_critical_and_stays_in_the_evidence(row, column, reading):
    inspection = examine(changed(row, column, reading))
    (finding,) = inspection.findings
    assert (finding.grade, finding.provisional, finding.peak, finding.details.at_least) == (
        "critical",
        True,
        (column, row),
        True,
    )
    assert inspection.frame.pixels[row, column] == np.float32(reading)


def test_a_pixel_that_stays_put_while_the_view_moves_is_dead():
    def grades(views):
        tracker, found = DeadPixelTracker(), []
        for shift, place in views:
            celsius = np.roll(HEALTHY.celsius, shift, axis=1)
            celsius[place] = 150
            inspection = DIAGNOSER(segmented(tracker.mark(Frame("x", "thermal", celsius))))
            assert inspection.frame.pixels[place] == 150
            found.append((inspection.grade, inspection.result()["temperature"]["max"] > 100))
        return found

    hot, sound = ("critical", True), ("normal", False)
    assert grades([(8 * step, (84, 228)) for step in range(5)]) == [hot, hot, sound, sound, sound]
    assert grades([(0, (84, 228))] * 5) == [hot] * 5
    assert grades([(8 * step, (84, 228 + 8 * step)) for step in range(5)]) == [hot] * 5


def test_a_hot_part_that_fills_the_view_or_a_failing_sensor_raises_no_flood():
    rng = np.random.default_rng(0)
    (finding,) = examine(rng.normal(150, 1, (120, 160)).astype(np.float32), parts=[]).findings
    assert (finding.grade, finding.box) == ("critical", (0, 0, 160, 120))
    findings = examine(changed(np.s_[5::20], np.s_[5::20], 150)).findings
    assert {(finding.grade, finding.provisional) for finding in findings} == {("critical", True)}
    assert len(findings) <= 10


def test_a_slightly_warm_lone_pixel_is_noise():
    inspection = examine(changed(84, 228, 45))
    assert (inspection.findings, inspection.hot_spots, inspection.frame.pixels[84, 228]) == ([], [], 45)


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
