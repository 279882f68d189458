import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from making import bay_folder, lines

from gridpatrol.geometry import contains


@pytest.fixture
def bays(tmp_path):
    return bay_folder(tmp_path / "bays")


def test_results_have_the_promised_keys_in_input_order(command, bays):
    status, output, _ = command("inspect", bays / "bay2.png", bays, "--camera", "centikelvin", "--json")
    results = lines(output)
    assert status == 0
    assert [result["source"] for result in results] == [str(bays / f"bay{n}.png") for n in (2, 0, 1, 2)]
    hot, healthy = results[1:3]
    assert hot.keys() >= {"source", "status", "temperature", "detections", "hot_spots", "findings", "oil_level"}
    (finding,) = hot["findings"]
    assert finding.keys() >= {
        "kind",
        "label",
        "asset",
        "grade",
        "provisional",
        "box",
        "t1",
        "t2",
        "t0",
        "delta",
        "rule",
    }
    assert (finding["label"], finding["grade"], finding["t1"]) == ("connector", "critical", hot["temperature"]["max"])
    assert contains(finding["box"], hot["hot_spots"][0]["peak"])
    assert healthy["findings"] == []


def test_the_table_names_findings_and_frames_that_were_not_judged(command, bays):
    (bays / "[red]bay3.png").write_bytes(b"broken")
    status, output, _ = command("inspect", bays, "--camera", "centikelvin")
    assert status == 1
    assert "Tc 110" in next(line for line in output.splitlines() if "bay0.png" in line)
    assert "unreadable" in next(line for line in output.splitlines() if "[red]bay3.png" in line)
    assert "3 ok, 1 unreadable" in output


def test_output_keeps_an_earlier_run(command, bays):
    words = "inspect", bays, "--camera", "centikelvin", "--json", "--output", bays / "out"
    printed = [command(*words, "--ambient", air)[1] for air in (5, 15)]
    assert [(bays / "out" / run / "results.jsonl").read_text() for run in ("earlier/1", ".")] == printed
    assert [cv2.imread(str(path)).shape for path in (bays / "out/annotated").iterdir()] == [(576, 768, 3)] * 3
    assert lines(printed[1])[0]["findings"][0]["t0"] == 15


def test_detections_as_coco_never_overwrite_corrected_labels(command, bays):
    words = "inspect", bays, "--camera", "centikelvin", "--json", "--coco", bays / "labels.json"
    results = lines(command(*words)[1])
    coco = json.loads((bays / "labels.json").read_text())
    assert [image["file_name"] for image in coco["images"]] == ["bay0.png", "bay1.png", "bay2.png"]
    assert len(coco["annotations"]) == sum(len(result["detections"]) for result in results) > 0
    assert command(*words)[0] == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.png"], "no such file or folder: missing.png"),
        (["--camera", "kelvn"], "unknown camera preset 'kelvn'"),
        (["--model", "therml"], "unknown model 'therml'"),
        (["--model", __file__], "not a readable ONNX model"),
        (["--camera", "visible", "--model", "thermal"], "reads thermal frames"),
        (["--rules", "dlt"], "unknown rule set 'dlt'"),
        (["--min-score", "3"], "min_score"),
        (["--ambient", "nan"], "ambient"),
        (["--palette", "iron"], "give all three"),
        (["--output", __file__], "cannot write"),
    ],
)
def test_a_wrong_call_is_one_line_and_status_2(command, bays, words, cause):
    status, output, errors = command("inspect", bays, *words)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors


@pytest.mark.parametrize("shape", [(8, 8), (9, 700), (700, 9), (60, 80), (1024, 1280)])
@pytest.mark.parametrize("camera", ["centikelvin", "visible", "agc"])
def test_noise_of_any_size_gives_a_result(command, tmp_path, shape, camera):
    cv2.imwrite(str(tmp_path / "a.png"), np.random.default_rng(0).integers(27000, 45000, shape, np.uint16))
    status, output, _ = command("inspect", tmp_path / "a.png", "--camera", camera, "--json", "--output", tmp_path / "o")
    assert (status, lines(output)[0]["status"]) == (0, "ok" if camera == "centikelvin" else "unmeasured")


def test_the_command_needs_neither_ros_nor_torch(bays):
    script = (
        "import sys; sys.modules.update(rclpy=None, torch=None, cv_bridge=None)\n"
        f"from gridpatrol.cli.main import main; sys.exit(main(['inspect', '{bays}', '--camera', 'centikelvin']))"
    )
    assert (
        "critical" in subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    )
