import csv
import re
from contextlib import closing
from datetime import timedelta

from making import bay_folder, finding
from playwright.sync_api import expect

from gridpatrol.recording.recorder import Recorder
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records


def test_a_patrols_report_is_one_file_with_all_that_a_crew_needs(command, yard, tmp_path, page):
    assert command("report", yard.out, "--output", tmp_path / "r.html", "--patrol", "last", "--site", yard.site)[0] == 0
    assert not re.search(r"(src|href)=\"(?!data:|#)", (tmp_path / "r.html").read_text())
    page.goto((tmp_path / "r.html").as_uri())
    text, first = page.inner_text("body"), page.locator("article").first.inner_text()
    assert all(
        words in first
        for words in (yard.tricks[0], "T1", "T2", "T0", "Tc 110 °C", "load 65 %, wind 2 m/s", "Repair by")
    )
    assert re.search(r"Not inspected.*bay-1\s+missed\s+it cannot be reached", text, re.DOTALL)
    assert "accuracy on real leaks is unmeasured" in text
    assert "T1, oil on ground" in text
    assert page.pdf().startswith(b"%PDF")


def test_the_csv_keeps_names_as_text_and_numbers_as_numbers(command, yard, tmp_path):
    command("report", yard.out, "--output", tmp_path / "r.html")
    with (tmp_path / "r.readings.csv").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    assert {"'=1+1", yard.tricks[0]} <= {row["asset"] for row in rows}
    assert max(float(row["value"]) for row in rows) > 110


def test_a_period_without_records_says_so_and_still_lists_what_is_open(command, yard, tmp_path):
    command("report", yard.out, "--output", tmp_path / "r.html", "--from", (utc_now() + timedelta(days=2)).date())
    text = (tmp_path / "r.html").read_text()
    assert ("No inspection is recorded" in text, "Still open" in text, "<article" in text) == (True, True, False)


def test_the_output_of_inspect_makes_a_report(command, tmp_path):
    folder = bay_folder(tmp_path / "bays", [118, None])
    (folder / "broken.png").write_bytes(b"x")
    command("inspect", folder, "--camera", "centikelvin", "--output", tmp_path / "out")
    assert command("report", tmp_path / "out", "--output", tmp_path / "out/records.sqlite")[0] == 2
    command("report", tmp_path / "out", "--output", tmp_path / "r.html")
    text = (tmp_path / "r.html").read_text()
    assert (text.count("<article"), "3 frames" in text, "broken.png" in text) == (1, True, True)
    assert ",connector,temperature,118." in (tmp_path / "r.readings.csv").read_text()


def test_a_hand_held_cameras_own_photo_is_beside_its_thermogram(command, data, tmp_path):
    command("inspect", data / "radiometric/t640_fuses.jpg", "--output", tmp_path / "out")
    command("report", tmp_path / "out", "--output", tmp_path / "r.html")
    assert 'alt="The colour photo"' in (tmp_path / "r.html").read_text()


def test_a_long_report_is_split_into_volumes_that_link_to_each_other(command, tmp_path, page):
    with closing(Records.open(tmp_path / "out")) as records:
        recorder = Recorder(records)
        for number in range(502):
            recorder.add_finding(finding(asset=f"A{number}"), utc_now(), "sensor", utc_now())
    assert "up to" in command("report", tmp_path / "out", "--output", tmp_path / "May #1.html")[1]
    page.goto((tmp_path / "May #1.html").as_uri())
    assert page.locator("article").count() == 500
    page.get_by_role("link", name="502", exact=True).click()
    expect(page.locator("article h2")).to_have_text([re.compile(r"501\. "), re.compile(r"502\. ")])
