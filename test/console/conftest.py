import contextlib
import re
import shutil
from types import SimpleNamespace

import pytest
from history import fill
from making import lacking
from playwright.sync_api import sync_playwright

from gridpatrol.cli.main import main
from gridpatrol.storage.alert_log import utc_now
from gridpatrol.storage.database import Records
from gridpatrol_sim.yard import write_site

TRICKS = "<script>document.title='run'</script>", "=1+1"


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yard")
    site = write_site(folder)
    text = site.read_text().replace("CT-202", f'"{TRICKS[0]}"').replace("CT-201", f'"{TRICKS[1]}"')
    site.write_text(text.replace("  parts:\n  - ", "  parts:\n  # from the left\n  - emissivity: 1.0\n    ", 1))
    with contextlib.closing(Records.open(folder / "out")) as records:
        fill(records, site, 2, utc_now())
    (folder / "work.csv").write_text(f"asset,date,work\n{TRICKS[0]},2026-03-04,Clamp <b>retightened</b>\n")
    (folder / "cases.csv").write_text("type,symptom,remedy\nconnector,Clamp overheating,Clean and retorque\n")
    for kind, file in (("maintenance", "work.csv"), ("cases", "cases.csv")):
        main(["import", str(folder / "out"), kind, str(folder / file)])
    return folder


@pytest.fixture
def yard(made_once, tmp_path):
    folder = shutil.copytree(made_once, tmp_path / "yard")
    return SimpleNamespace(out=folder / "out", site=folder / "site.yaml", tricks=TRICKS)


@pytest.fixture(scope="session")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or lacking("Chromium is not installed")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback, "--disable-gpu"])


@pytest.fixture
def page(browser):
    """Any script error, or anything that the page's own policy blocks, fails the test."""
    faults, opened = [], browser.new_page(viewport={"width": 1280, "height": 900})
    opened.on("pageerror", faults.append)
    opened.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    opened.on(
        "request",
        lambda request: re.match(r"http://127\.0\.0\.1:|data:|file:", request.url) or faults.append(request.url),
    )
    yield opened
    opened.close()
    assert faults == []
