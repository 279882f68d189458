"""A new kind of defect is one file and one line that registers it."""

import os
import subprocess
from pathlib import Path

import cv2
import requests
import yaml
from making import lines

from gridpatrol_msgs.msg import Alert
from gridpatrol_nodes.transport import qos
from gridpatrol_sim.yard import oil_photo


def test_its_finding_reaches_every_output(launch, probe, serve, tmp_path, monkeypatch):
    (package := tmp_path / "lamps-1.dist-info").mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: lamps\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[gridpatrol.inspectors]\nlamp = lamp_inspector:LampInspector\n")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{Path(__file__).parent}:{os.environ['PYTHONPATH']}")
    monkeypatch.chdir(tmp_path)
    photo = oil_photo([])[0]
    for name, grey in (("reference.png", 250), ("visit.png", 51)):
        cv2.imwrite(name, cv2.rectangle(photo, (296, 96), (324, 124), (grey,) * 3, -1))
    lamp = {"asset": "Q1", "type": "lamp", "box": [300, 100, 320, 120], "lit_above": 60}
    point = {"id": "panel", "reference": "reference.png", "camera": "visible", "parts": [lamp]}
    Path("site.yaml").write_text(yaml.safe_dump({"points": [point]}))

    alerts = probe.listen(Alert, "alerts", qos.ALERTS)
    arguments = {"camera": "visible", "site": "site.yaml", "point": "panel", "output": "out", "keep_running": "true"}
    run = launch("replay", source="visit.png", namespace=probe.namespace, **arguments)
    (heard,) = probe.until(lambda: [alert for alert in alerts if alert.finding.kind == "lamp"])
    assert (heard.finding.asset, lines(heard.finding.details)) == ("Q1", [{"brightness": 20}])
    assert run.interrupt() == 0

    def output(*words):
        return subprocess.check_output(words, text=True)

    (result,) = lines(Path("out/results.jsonl").read_text())
    assert [(f["asset"], f["brightness"]) for f in result["findings"] if f["kind"] == "lamp"] == [("Q1", 20)]
    assert "Q1, dark lamp" in output("gridpatrol", "alerts", "out")
    output("gridpatrol", "report", "out", "--site", "site.yaml", "--output", "report.html")
    address = serve("out", "--site", "site.yaml")
    console = "".join(requests.get(address + path, timeout=30).text for path in ("/", f"/alerts/{heard.id}"))
    for page in (Path("report.html").read_text(), console):
        assert all(words in page for words in ("Q1, dark lamp", "20.0 %", "Lamp brightness", "20 % of white"))
