import contextlib
import io
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys

import cv2
import generate
import openpyxl
import pytest
from making import BAY, ROOT, bag_image, bay_folder, bay_site, counts, lines, wait_for, write_bag

from gridpatrol_sim.bay import render_bay
from gridpatrol_sim.yard import oil_photo

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOT_RUN = {
    r"^\./run (demo|test)": "the demo has its own test",
    r"rviz:=true|/dev/video": "needs a screen or a camera",
    r"ros2 (topic|service)|--live|doctor": "needs a running robot; test/nodes does the same with one",
}
TOO_LONG = r"--recipe \w+101|ablate"
"""These are only parsed. test/training runs them at a small size."""


def commands(page):
    blocks = "".join(re.findall(r"(?ms)^```bash\n(.*?)^```", page.read_text())).replace("\\\n", "")
    wanted = (line for line in blocks.splitlines() if line.startswith("./run "))
    return [line for line in wanted if not any(re.search(pattern, line) for pattern in NOT_RUN)]


def test_the_generated_pages_are_current():
    for path, text in generate.files().items():
        assert path.read_text() == text, "run docs/generate.py"


def test_links_lead_to_a_file_and_a_heading():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("models/*.md")]:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                page,
                anchor,
            )


@pytest.fixture
def desk(tmp_path, monkeypatch, command):
    """The files that the manual names. Returns the words that stand for something else here."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.StringIO("a password of some length\n"))
    for name in ("thermograms", "frames", "visits", "new-frames", "my-voc"):
        bay_folder(tmp_path / name, [118, None])
    for name in ("photos", "drone"):
        (tmp_path / name).mkdir()
        cv2.imwrite(f"{name}/a.jpg", oil_photo([])[0])
    for name in ("bay0", "bay1"):
        box = "<bndbox><xmin>217</xmin><ymin>74</ymin><xmax>239</xmax><ymax>94</ymax></bndbox>"
        label = f"<annotation><filename>{name}.png</filename><object><name>connector</name>{box}</object></annotation>"
        (tmp_path / f"my-voc/{name}.xml").write_text(label)
    cv2.imwrite("my-voc/bay1.png", counts(BAY[::-1]))
    shutil.copy("frames/bay1.png", "bay1.png")
    shutil.copy("photos/a.jpg", "picture.png")
    thermal, photo = ("/ir", bag_image(counts(BAY), "mono16")), ("/rgb", bag_image(oil_photo([])[0], "bgr8"))
    for name, messages in (("yard", [thermal]), ("both", [thermal, photo])):
        shutil.copy(write_bag(tmp_path / name, messages) / f"{name}.mcap", tmp_path)
    bay_site(tmp_path, "timezone: UTC\nschedule: {patrols: [{name: morning, at: '08:00', duration: 1h}]}")
    (tmp_path / "delivery.yaml").write_text("webhooks: []")
    (tmp_path / "history.csv").write_text("Kennzeichen;Date;Work\nCT-101;03.04.2026;Clamp renewed\n")
    book = openpyxl.Workbook()
    list(map(book.active.append, (["Asset", "Type"], ["CT-101", "current transformer"])))
    book.save("register.xlsx")
    certificate = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=yard.example -keyout key.pem -out cert.pem"
    subprocess.run(certificate.split(), check=True, capture_output=True)
    glint = render_bay(fault=None).celsius
    glint[20, 20] = 150
    cv2.imwrite("glint.png", counts(glint))
    command("inspect", "glint.png", "--camera", "centikelvin", "--output", "out")
    alert = lines(command("alerts", "out", "--json")[1])[0]["id"]
    return {"3fa2": alert[:4], "0.0.0.0": "127.0.0.1"}


def until_it_is_up(words, sign, log):
    with log.open("w") as stream:
        process = subprocess.Popen(words, stdout=stream, stderr=stream, start_new_session=True)
    try:
        wait_for(lambda: sign() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGINT)
        process.wait(60)
    assert "Traceback" not in log.read_text()


@pytest.mark.parametrize("page", list(filter(commands, MANUAL)), ids=lambda page: page.stem)
def test_the_manuals_commands_run(page, desk, command, tmp_path):
    log = tmp_path / "log"
    for line in commands(page):
        _, *words = (desk.get(word, word) for word in shlex.split(line, comments=True))
        if words[0] == "--full":
            assert (ROOT / next(word for word in words if "/" in word)).is_file(), line
        elif re.search(TOO_LONG, line):
            assert "DATA" in command(*words[1:], *["--seeds", "1"] * (words[1] == "ablate"))[2], line
        elif "robot.launch.py" in words:
            shutil.rmtree("gridpatrol-output", ignore_errors=True)
            until_it_is_up([ROOT / "run", *words], (tmp_path / "gridpatrol-output/records.sqlite").exists, log)
        elif words[1] == "serve":
            until_it_is_up([ROOT / "run", *words, "--port", "0"], lambda: "The console is at" in log.read_text(), log)
        elif words[0] == "gridpatrol":
            status, _, errors = command(*words[1:], *["--steps", "1"] * (words[1] == "train"))
            assert status == 0, (line, errors)
        else:
            subprocess.run([ROOT / "run", *words], check=True, timeout=120)
