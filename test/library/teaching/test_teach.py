import random
import textwrap

import cv2
import numpy as np
import pytest
from making import BAY, lines
from taught import moved

from gridpatrol.inspectors.registry import site_model
from gridpatrol.site.editing import editing
from gridpatrol.site.loading import load_site
from gridpatrol.teaching.proposals import propose
from gridpatrol_sim.bay import render_bay, write_centikelvin

SOUND = render_bay(fault=None).celsius
WRITTEN = """# North yard
timezone: Europe/Berlin   # as the office keeps it

points:
- id: 007
  reference: old.png
  parts:
  # the clamp that was replaced
  - {asset: CT-102, phase: B, type: connector, box: [217, 74, 239, 94], emissivity: 0.90}  # bare
schedule:
  patrols: [{name: noon, at: 12:30, duration: 1h}]
"""


@pytest.fixture
def teach(command, tmp_path):
    def run(celsius, point, *options):
        write_centikelvin(tmp_path / "frame.png", celsius)
        words = tmp_path / "frame.png", "--camera", "centikelvin", "--site", tmp_path / "site.yaml"
        return command("teach", *words, "--point", point, *options)

    return run


def test_clamps_go_with_their_units_and_sisters_are_grouped():
    parts = render_bay().parts
    proposed = {tuple(part["box"]): part for part in propose(random.Random(0).sample(parts, len(parts)), "bay")}
    found = [proposed[part.box] for part in parts]
    assert [part["phase"] for part in found] == list("AAABBBCCC")
    assert len({part["asset"] for part in found}) == 1
    assert [len({part["group"] for part in found[seat::3]}) for seat in range(3)] == [1, 1, 1]
    assert len({part["group"] for part in found}) == 3


def test_a_new_site_from_one_frame_then_names_a_fault(teach, command, tmp_path):
    status, output, _ = teach(SOUND, "../bay 1", "--pose", 4, -2.5, 1.57, "--pan", 0.2)
    (point,) = load_site(tmp_path / "site.yaml", site_model()).site.points
    assert (status, point.id, point.pose.y, point.pan, len(point.parts) >= 6) == (0, "../bay 1", -2.5, 0.2, True)
    (preview,) = (tmp_path / "references").glob("*.preview.jpg")
    assert str(preview) in output
    assert cv2.imread(str(preview)) is not None
    write_centikelvin(tmp_path / "visit.png", moved(BAY, (9, 4))[0])
    words = "--camera", "centikelvin", "--site", tmp_path / "site.yaml", "--point", point.id, "--json"
    (found,) = lines(command("inspect", tmp_path / "visit.png", *words)[1])[0]["findings"]
    assert (found["phase"], found["grade"]) == ("B", "critical")


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_teaching_again_moves_the_boxes_and_keeps_all_else(teach, tmp_path, newline, encoding):
    write_centikelvin(tmp_path / "old.png", SOUND)
    (tmp_path / "site.yaml").write_bytes(WRITTEN.replace("\n", newline).encode(encoding))
    assert teach(moved(SOUND, (10, -6))[0], "007")[0] == 0
    after = (tmp_path / "site.yaml").read_bytes().decode(encoding).split(newline)
    expected = WRITTEN.replace("[217, 74, 239, 94]", "[227, 68, 249, 88]").split("\n")
    assert [line.split() for line in after if "reference" not in line and "camera" not in line] == [
        line.split() for line in expected if "reference" not in line
    ]
    assert (tmp_path / "old.png").exists()
    assert teach(SOUND, "007", "--add")[0] == 0
    first, *others = load_site(tmp_path / "site.yaml", site_model()).site.points[0].parts
    assert (first.asset, first.box, len(others) >= 5) == ("CT-102", (217, 74, 239, 94), True)


def test_another_view_or_an_interruption_changes_nothing(teach, tmp_path):
    teach(SOUND, "bay")
    before = (tmp_path / "site.yaml").read_bytes()
    status, _, error = teach(np.rot90(SOUND), "bay")
    assert (status, "--force" in error) == (2, True)
    with pytest.raises(KeyboardInterrupt), editing(tmp_path / "site.yaml", site_model(), "bay") as draft:
        draft.entry["parts"].clear()
        raise KeyboardInterrupt
    assert (tmp_path / "site.yaml").read_bytes() == before


def test_a_fault_on_the_reference_is_named_and_stays_a_fault(teach, command, tmp_path):
    assert "Already critical" in teach(BAY, "bay")[1]
    words = "--camera", "centikelvin", "--site", tmp_path / "site.yaml", "--point", "bay", "--json"
    assert lines(command("inspect", tmp_path / "frame.png", *words)[1])[0]["findings"][0]["grade"] == "critical"


@pytest.mark.parametrize("indent", ["", "  ", "    "])
@pytest.mark.parametrize("name", ["p0", "p2", "p4", "new"])
def test_editing_one_point_leaves_the_text_of_the_others(tmp_path, indent, name):
    point = "- id: p{0}  # no. {0}\n  pan: 0.5\n\n# after {0}\n"
    points = "".join(textwrap.indent(point.format(number), indent) for number in range(5))
    (tmp_path / "site.yaml").write_text(before := f"# Yard\npoints:\n{points}timezone: UTC\n")
    with editing(tmp_path / "site.yaml", site_model(), name) as draft:
        draft.entry["pan"] = 0.25
    after = (tmp_path / "site.yaml").read_text()
    pans = {point.id: point.pan for point in load_site(tmp_path / "site.yaml", site_model()).site.points}
    assert pans == {f"p{number}": 0.5 for number in range(5)} | {name: 0.25}
    assert after.replace("0.25", "0.5").replace(f"{indent}- id: new\n{indent}  pan: 0.5\n", "") == before
