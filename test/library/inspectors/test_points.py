import cv2
import numpy as np
import pytest
import taught
from hypothesis import given, settings
from hypothesis import strategies as st
from making import BAY, bay_site, lines
from taught import moved

from gridpatrol.alignment.reference import Reference
from gridpatrol.chain import Diagnoser, segmented
from gridpatrol.detection.detector import Detection, Detector, DetectorSettings
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspection import Inspection
from gridpatrol.inspectors.settings import DiagnosisSettings, RobotContext
from gridpatrol.inspectors.thermal.emissivity import corrected
from gridpatrol_sim.bay import render_bay, write_centikelvin
from gridpatrol_sim.yard import oil_photo

SOUND = render_bay(fault=None, seed=1).celsius


@pytest.fixture
def visit(tmp_path):
    def run(celsius, overrides=None, context=None, **settings):
        site = bay_site(tmp_path, **overrides or {})
        diagnoser = Diagnoser(
            DiagnosisSettings(site=str(site), point="bay", ambient=20, **settings), Camera("centikelvin")
        )
        return diagnoser(segmented(Frame("visit", "thermal", celsius)), context=context or RobotContext())

    return run


def summary(inspection):
    return [(finding.asset, finding.label, finding.grade) for finding in inspection.findings]


@settings(max_examples=25)
@given(st.integers(-25, 25), st.integers(-25, 25), st.integers(-4, 4), st.integers(80, 125), st.booleans())
def test_alignment_finds_the_motion_whatever_the_contrast(right, down, roll, percent, inverted):
    seen, matrix = moved(render_bay(air=-5, fault=150, seed=2).celsius, (right, down), roll, percent / 100)
    alignment = Reference(Frame("", "thermal", SOUND)).align(Frame("", "thermal", 30 - seen if inverted else seen))
    assert alignment.refusal is None
    assert np.abs((alignment.matrix - matrix) @ [[100, 300], [80, 220], [1, 1]]).max() < 1.5


def test_a_fault_is_one_finding_by_asset_and_every_part_is_read(command, tmp_path):
    write_centikelvin(tmp_path / "visit.png", moved(BAY, (12, -9), 2, 1.05)[0])
    words = "--camera", "centikelvin", "--site", bay_site(tmp_path), "--point", "bay", "--output", tmp_path / "out"
    (result,) = lines(command("inspect", tmp_path / "visit.png", *words, "--json")[1])
    assert [(f["asset"], f["phase"], f["label"], f["grade"]) for f in result["findings"]] == [
        ("CT-102", "B", "connector", "critical")
    ]
    assert (result["status"], result["point"], result["alignment"]["accepted"]) == ("ok", "bay", True)
    assert sorted(reading["grade"] for reading in result["readings"]) == ["critical", *["normal"] * 5]
    write_centikelvin(tmp_path / "visit.png", render_bay(air=5).celsius)
    command("inspect", tmp_path / "visit.png", *words)
    assert [alert["asset"] for alert in lines(command("alerts", tmp_path / "out", "--json")[1])] == ["CT-102"]


@pytest.mark.parametrize("shift", [-110, 110])
@pytest.mark.parametrize("entering", [cv2.BORDER_REPLICATE, cv2.BORDER_CONSTANT, cv2.BORDER_WRAP])
def test_a_view_one_phase_off_never_names_the_neighbour(visit, shift, entering):
    seen = cv2.warpAffine(BAY, np.array([[1.0, 0, shift], [0, 1, 0]]), (384, 288), borderMode=entering, borderValue=8)
    inspection = visit(seen)
    (hot,) = (finding for finding in inspection.findings if finding.grade == "critical")
    assert hot.asset == (None if inspection.status == "unmeasured" else "CT-102")


def test_another_view_is_unmeasured_for_the_assets_and_its_heat_is_still_graded(visit):
    inspection = visit(np.ascontiguousarray(np.rot90(BAY)))
    assert (inspection.result()["status"], inspection.measurements) == ("unmeasured", [])
    assert "off the point 'bay'" in inspection.reason
    assert summary(inspection)[0] == (None, "unidentified", "critical")
    assert [grade for asset, _, grade in summary(inspection) if asset] == ["unknown"] * 6


def test_a_hidden_or_cut_off_part_is_unknown(visit):
    hidden = SOUND.copy()
    hidden[50:120, 100:150] = 22 + np.random.default_rng(0).normal(0, 0.06, (70, 50))
    assert summary(visit(hidden)) == [("CT-101", "connector", "unknown")]
    assert summary(visit(moved(SOUND, (45, 0))[0])) == [("CT-103", "connector", "unknown")]


def test_heat_beside_the_taught_parts_is_still_found(visit):
    seen = SOUND.copy()
    cv2.circle(seen, (156, 84), 4, (125,), -1)
    assert summary(visit(seen)) == [(None, "unidentified", "critical")]


@pytest.mark.parametrize(
    ("kelvin", "dark", "expected"),
    [(1, True, []), (2.5, True, [("general", True)]), (4, False, [("serious", True)]), (4, True, [("serious", False)])],
)
def test_a_warm_body_is_firm_only_at_night(visit, kelvin, dark, expected):
    seen = SOUND.copy()
    seen[110:230, 282:322] += kelvin * (seen[110:230, 282:322] > 18)
    found = visit(moved(seen, (-8, 5), -2.5, 0.95)[0], context=RobotContext(dark=dark)).findings
    assert [
        (f.grade, f.provisional) for f in found if (f.asset, f.details.heating) == ("CT-103", "voltage")
    ] == expected
    assert len(found) == len(expected)


def test_a_parts_own_limits_emissivity_and_rated_current(visit):
    warm = np.max([render_bay(fault=50, phase=phase).celsius for phase in range(3)], axis=0)
    assert summary(visit(warm)) == []
    assert {finding.grade for finding in visit(warm, {"clamps": {"tc": 45}}).findings} == {"critical"}
    shiny = visit(warm, {"clamps": {"emissivity": 0.3, "rated_current": 1000}}, RobotContext(currents={"CT-101": 250}))
    assert [(finding.grade, finding.details.t1 > 95) for finding in shiny.findings] == [("serious", True)] * 3
    assert [finding.asset for finding in shiny.findings if finding.details.t1_full_load] == ["CT-101"]


def test_emissivity_against_a_case_worked_out_by_hand():
    # At 10 µm, 1 / (exp(1439 / T) - 1) is 0.007437 at 20 °C, 0.013488 at 60 °C and 0.019540 at 90.7 °C.
    assert corrected(60, 0.5, 1, 20) == pytest.approx(90.7, abs=0.15)
    assert corrected(60, 0.95, 0.95, 20) == 60


def test_a_stain_counts_when_it_is_new_or_has_grown(tmp_path):
    (clean, _), (stained, (box,)) = oil_photo([]), oil_photo(["ground"])
    smaller = np.where((np.arange(480) < (box[1] + box[3]) / 2)[:, None, None], stained, clean)
    parts = [{"asset": "T1", "type": "ground", "box": [440, 220, 640, 480]}]
    seen = Inspection(Frame("visit", "visible", stained), detections=[Detection("ground", 0.9, box)])
    new, grown, old = (
        taught.taught(tmp_path, reference, "visible", parts)(seen) for reference in (clean, smaller, stained)
    )
    assert [(summary(each), each.oil_level) for each in (new, grown)] == [([("T1", "ground", "general")], 3)] * 2
    assert (old.findings, old.oil_level) == ([], None)
    areas = [each.measurements[0].value for each in (new, grown, old)]
    assert areas[0] > areas[1] > areas[2] == 0
    unseen = taught.taught(tmp_path, clean, "visible", parts)(Inspection(seen.frame))
    assert [(finding.asset, finding.provisional) for finding in unseen.findings] == [("T1", True)]


def test_one_stain_in_many_frames_stays_at_level_three(command, tmp_path):
    taught.taught(tmp_path, oil_photo([])[0], "visible", [])
    (tmp_path / "visit").mkdir()
    for number in range(4):
        cv2.imwrite(str(tmp_path / f"visit/{number}.png"), moved(oil_photo(["ground"])[0], (-3 * number, number))[0])
    words = "--camera", "visible", "--site", tmp_path / "site.yaml", "--point", "here", "--output", tmp_path / "out"
    assert [r["oil_level"] for r in lines(command("inspect", tmp_path / "visit", *words, "--json")[1])] == [3] * 4
    assert len(lines(command("alerts", tmp_path / "out", "--json")[1])) == 1


def test_faults_on_real_frames_are_right_in_asset_and_grade(data, tmp_path):
    counts = taught.faults_by_asset(data, "val", 15, 0, tmp_path)
    assert sum(count for (_, put, given), count in counts.items() if put == given) >= 0.95 * counts.total()
    assert not any(put == "critical" and given in ("normal", "unknown") for _, put, given in counts)


def test_real_views_one_phase_off(data, tmp_path):
    counts = taught.one_phase_off(data, "val", tmp_path)
    assert (counts["wrong"], counts["right"] > 100) == (0, True)


def test_real_revisits(data):
    accepted, strangers, landmarks = (count / total for count, total in taught.revisits(data, every=6).values())
    assert (accepted >= 0.85, strangers <= 0.01, landmarks >= 0.9) == (True, True, True)


def test_stains_on_real_photos(data, tmp_path):
    outcomes = taught.stains(data, "val", 3, 0, tmp_path, Detector(DetectorSettings(), "visible"))
    (found, stains), (alarms, controls) = outcomes.pop("new stain"), np.sum(list(outcomes.values()), axis=0)
    assert (found >= 0.9 * stains, alarms <= 0.05 * controls) == (True, True)
