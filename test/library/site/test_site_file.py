import json
from datetime import timedelta

import jsonschema
import pytest
import yaml
from making import ROOT, bay_folder, bay_site

from gridpatrol.errors import UsageError
from gridpatrol.inspectors.registry import site_model
from gridpatrol.site.loading import load_site

EXAMPLE = """timezone: Europe/Berlin
points:
  - id: bay1-ct
    pose: {x: 4.0, y: 2.5, yaw: 1.57}        # in the map frame
    reference: references/bay1-ct.png
    parts:
      - {asset: CT-101, phase: A, type: connector, box: [62, 40, 98, 61], group: line-clamps}
schedule:
  patrols:
    - {name: morning, at: "08:00", duration: 90m}
  charging: ["12:00-14:00", "23:00-01:00"]
  night_patrol: {window: "21:00-05:00", duration: 60m}
"""


@pytest.fixture
def load(tmp_path):
    def run(content):
        (tmp_path / "site.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_site(tmp_path / "site.yaml", site_model()).site

    return run


def test_the_example_reads_alike_however_it_was_saved_and_fits_the_schema(load):
    clean = load(EXAMPLE)
    assert (clean.format, clean.points[0].parts[0].box) == (1, (62, 40, 98, 61))
    windows = EXAMPLE.replace("\n", "\r\n")
    for saved in (windows.encode("utf-8-sig"), windows.encode("utf-16"), "---\n" + EXAMPLE + "assets:\n...\n"):
        assert load(saved) == clean
    jsonschema.validate(yaml.safe_load(EXAMPLE), json.loads((ROOT / "docs/site.schema.json").read_text()))


def test_what_is_typed_without_quotes_means_what_it_says(load):
    site = load(
        EXAMPLE.replace('"08:00"', "12:30")
        .replace("CT-101", "007")
        .replace("phase: A", "phase: N")
        .replace("morning", "no")
    )
    part, patrol = site.points[0].parts[0], site.schedule.patrols[0]
    assert (part.asset, part.phase, patrol.name, patrol.at) == ("007", "N", "no", timedelta(hours=12.5))


def test_anchors_and_merges_work(load):
    second = "      - {<<: *first, phase: B}\nschedule:"
    first, other = load(EXAMPLE.replace("- {asset", "- &first {asset").replace("schedule:", second)).points[0].parts
    assert other == first.model_copy(update={"phase": "B"})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("group:", "gruop:", "line 7: gruop: .*did you mean 'group'"),
        ("night_patrol", "nightpatrol", "line 12: .*did you mean 'night_patrol'"),
        ("duration: 60m", "duraton: 60m", "line 12: duraton: .*did you mean 'duration'"),
        ("Berlin", "Berln", "line 1: .*like Europe/Berlin"),
        ("98, 61", "36, 21", "line 7: box: .*not a width and a height"),
        ("90m", "90", "line 10: duration: .*as in 90m"),
        ('"08:00"', "25:00", "line 10: at: .*24-hour"),
        ("1.57", "90", "line 4: yaw"),
        ("90m}", "90m, points: [bay1-cd]}", "line 10: points: .*did you mean 'bay1-ct'"),
        ("schedule:", "  - id: bay1-ct\nschedule:", "line 8: .*listed twice"),
        ("schedule:", "points: []\nschedule:", "line 8: .*given twice"),
        ("    pose", "\tpose", "line 4: .*not tabs"),
        ("timezone: Europe/Berlin", "", "line 8: .*needs the site's time zone"),
        ("timezone:", "format: 2\ntimezone:", "later gridpatrol"),
        ("Europe/Berlin", "[" * 100, "nested"),
        ("Europe/Berlin", "[&a0 [x,x]," + ",".join(f"&a{n + 1} [*a{n},*a{n}]" for n in range(40)) + "]", "aliases"),
    ],
    ids=lambda text: text[:20],
)
def test_an_error_gives_the_line_and_the_likely_fix(load, old, new, message):
    with pytest.raises(UsageError, match=message):
        load(EXAMPLE.replace(old, new))


@pytest.mark.parametrize(
    ("change", "point", "cause"),
    [
        ({"type": "conector"}, "bay", "did you mean 'connector'"),
        ({"box": [500, 0, 510, 9]}, "bay", "outside the reference of 384 x 288"),
        ({"ts": 90, "tc": 60}, "bay", "ts may not be above tc"),
        ({}, "bai", "did you mean 'bay'"),
    ],
)
def test_inspect_refuses_a_point_that_it_would_grade_wrongly(command, tmp_path, change, point, cause):
    site, frames = bay_site(tmp_path, clamps=change), bay_folder(tmp_path / "frames", [None])
    status, _, error = command("inspect", frames, "--camera", "centikelvin", "--site", site, "--point", point)
    assert (status, cause in error) == (2, True)
