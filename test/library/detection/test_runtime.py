import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from gridpatrol.detection.detector import Detector, DetectorSettings
from gridpatrol.errors import UsageError
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.files import read_file
from gridpatrol.resources import MODELS


def frames(data, folder, preset):
    return [next(read_file(path, Camera(preset))) for path in sorted((data / folder).glob("*g"))[::6]]


@pytest.mark.parametrize(
    ("model", "folder", "preset"),
    [("thermal", "substation/val/thermal", "centikelvin"), ("insulator", "insulators/val/images", "visible")],
)
def test_the_fastest_path_finds_what_float32_finds(data, model, folder, preset):
    exact = Detector(DetectorSettings(model=model, precision="float32", min_score=0.5))
    fast = Detector(DetectorSettings(model=model, min_score=0.3))
    matched = []
    for frame in frames(data, folder, preset):
        found = fast(frame)
        for wanted in exact(frame):
            x0, y0, x1, y1 = wanted.box
            slack = 2 + 0.1 * max(x1 - x0, y1 - y0)
            matched.append(any(d.label == wanted.label and np.allclose(d.box, wanted.box, atol=slack) for d in found))
    assert len(matched) > 15
    assert np.mean(matched) >= 0.95


@pytest.mark.parametrize("precision", ["fastest", "float32"])
def test_threads_that_share_a_detector_each_get_their_own_answer(data, precision):
    detector = Detector(DetectorSettings(precision=precision, threads=1), callers=3)
    given = frames(data, "substation/val/thermal", "centikelvin") * 3
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(detector, given)) == list(map(detector, given))


@pytest.mark.parametrize("precision", ["fastest", "float32"])
@pytest.mark.parametrize("kept", [0, 100, 1_000_000])
def test_a_model_that_is_cut_off_is_refused(tmp_path, precision, kept):
    (tmp_path / "cut.onnx").write_bytes((MODELS / "thermal.onnx").read_bytes()[:kept])
    with pytest.raises(UsageError, match="not a readable ONNX model"):
        Detector(DetectorSettings(model=str(tmp_path / "cut.onnx"), precision=precision))


FIRST_CALLS = """
import sys, threading, numpy
from gridpatrol.detection.detector import Detector, DetectorSettings
sys.setswitchinterval(1e-6)
network, start = Detector(DetectorSettings(threads=1), callers=2)._network, threading.Barrier(4)
for _ in range(4):
    threading.Thread(target=lambda: (start.wait(), print(len(network(numpy.zeros((288, 384, 1), "uint8")))))).start()
"""


def test_threads_that_all_make_the_first_call_do_not_deadlock():
    for _ in range(8):
        assert subprocess.check_output([sys.executable, "-c", FIRST_CALLS], timeout=60).count(b"2") == 4
