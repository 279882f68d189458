"""Time a frame through the library, the command and the nodes. Run it on a quiet machine.

The inputs are real `val` frames, resized. `--peer PYTHON` also times YOLO26n with that interpreter, which must have
Ultralytics (AGPL) and OpenVINO in an environment of its own.
Its weights are untrained, which does not change its time.
"""

import json
import os
import subprocess
import tempfile
import time
from argparse import ArgumentParser
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import psutil
from live import RATE, Robot
from timing import milliseconds

from gridpatrol.chain import Diagnoser, inspect, segmented
from gridpatrol.detection.detector import Detector, DetectorSettings
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.files import read_file
from gridpatrol.imaging.frame import Frame
from gridpatrol_nodes.transport.frame_counter import COUNTS_FILE
from gridpatrol_nodes.transport.isolation import isolate

CASES = [
    *(("centikelvin", size) for size in ((160, 120), (384, 288), (640, 512), (1280, 1024))),
    *(("visible", size) for size in ((640, 480), (1920, 1080), (3840, 2160))),
]
PEER = """
import glob, statistics, sys, time, cv2
from ultralytics import YOLO
paths, size = sorted(glob.glob(sys.argv[1] + "/*"))[:40], (int(sys.argv[3]), int(sys.argv[2]))
def median(model, inputs):
    times = []
    for each in inputs:
        started = time.perf_counter()
        model.predict(each, imgsz=size, verbose=False)
        times.append(time.perf_counter() - started)
    return statistics.median(times[5:]) * 1000
installed = median(YOLO("yolo26n.yaml"), paths)
exported = YOLO(YOLO("yolo26n.yaml").export(format="openvino", imgsz=size), task="detect")
print(installed, median(exported, list(map(cv2.imread, paths))))
"""
FRAMES = 200
IDLE_SECONDS = 10


def write_inputs(folder: Path, preset: str, size: tuple[int, int]) -> list[Path]:
    originals = Path(os.environ["GRIDPATROL_DATA"], "substation/val", "visible" if preset == "visible" else "thermal")
    folder.mkdir()
    for path in sorted(originals.iterdir()):
        cv2.imwrite(str(folder / path.name), cv2.resize(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), size))
    return sorted(folder.iterdir())


def library(paths: list[Path], preset: str) -> dict[str, float]:
    camera, diagnoser = Camera(preset), Diagnoser()
    detector = Detector(DetectorSettings(), camera.kind)

    def read(path: Path) -> Frame:
        return next(read_file(path, camera))

    frames = [read(path) for path in paths[::2]]
    pairs = [(frame, detector(frame)) for frame in frames]
    whole = milliseconds(lambda path: inspect(read(path), detector, diagnoser).line(), paths)
    rest = milliseconds(lambda pair: diagnoser(replace(segmented(pair[0]), detections=pair[1])), pairs)
    return {
        "read": median(milliseconds(read, paths[::2])),
        "detect": median(milliseconds(detector, frames)),
        "segment and grade": median(rest),
        "library": median(whole),
        "its 99th percentile": float(np.quantile(whole, 0.99)),
    }


def command(folder: Path, preset: str, *options: str) -> dict[str, float]:
    def run(paths: list[Path]) -> tuple[float, float, float]:
        """Milliseconds on the clock and on the processor, and the memory in MB."""
        words = ["gridpatrol", "inspect", *map(str, paths), "--camera", preset, "--json", *options]
        start, memory = time.perf_counter(), 0.0
        with psutil.Popen(words, stdout=subprocess.PIPE) as process:
            for _ in zip(paths, process.stdout, strict=False):
                # After its last line, the process may already have let go of its memory.
                memory, processor = process.memory_info().rss / 1e6 or memory, 1000 * _processor_seconds([process])
        return 1000 * (time.perf_counter() - start), processor, memory

    files = (sorted(folder.iterdir()) * 3)[:FRAMES]
    cold, few, many = sorted(run(files[:1]) for _ in range(3))[1], run(files[: FRAMES // 10]), run(files)
    return {
        "inspect": (many[0] - cold[0]) / (FRAMES - 1),
        "its processor time": (many[1] - cold[1]) / (FRAMES - 1),
        "its cold start": cold[0],
        f"MB after {FRAMES // 10} frames": few[2],
        f"MB after {FRAMES}": many[2],
    }


def nodes(folder: Path, preset: str) -> dict[str, float]:
    """Replay writes a picture for each frame as it ends, so their times give the pace without the start-up."""
    output = folder.with_name(folder.name + "-out")
    arguments = f"source:={folder}", f"camera:={preset}", f"output:={output}"
    subprocess.run(
        ["ros2", "launch", "gridpatrol_bringup", "replay.launch.py", *arguments], check=True, capture_output=True
    )
    times = sorted(path.stat().st_mtime for path in (output / "annotated").iterdir())
    return {"replay": (times[-1] - times[5]) / (len(times) - 6) * 1000}


def _processor_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def live(folder: Path, seconds: int = 40) -> str:
    """All five nodes, with gridpatrol's own driver playing the frames. It is then stopped, so that none arrive."""
    output, parameters = folder.with_name("driven"), folder.with_name("parameters.yaml")
    parameters.write_text(f"camera_driver: {{ros__parameters: {{rate: {RATE}, loop: true}}}}")
    with closing(Robot(folder, output, f"source:={folder}", f"params_file:={parameters}")) as robot:
        robot.wait(15)
        robot.delays.clear()
        before = json.loads((output / COUNTS_FILE).read_text())["thermal"]
        robot.wait(seconds)
        after, memory = json.loads((output / COUNTS_FILE).read_text())["thermal"], robot.megabytes()
        driver = next(node for node in robot.nodes if "__node:=camera_driver" in node.cmdline())
        driver.suspend()
        used = _processor_seconds(robot.nodes)
        time.sleep(IDLE_SECONDS)
        idle = (_processor_seconds(robot.nodes) - used) / IDLE_SECONDS
        driver.resume()
    processed, dropped = (after[name] - before[name] for name in ("processed", "dropped"))
    middle, worst = np.quantile(robot.delays, (0.5, 0.99)) * 1000
    return (
        f"five nodes at {RATE} Hz: {processed} processed and {dropped} dropped in {seconds} s; median {middle:.0f} ms, "
        f"99th percentile {worst:.0f} ms; {memory:.0f} MB; idle at {idle:.1%} of a core"
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON")
    args = parser.parse_args()
    isolate(os.environ)
    with tempfile.TemporaryDirectory() as scratch:
        # First, as a process that has run a model would share the nodes' libraries, and lower their memory.
        write_inputs(Path(scratch, "live"), "centikelvin", (384, 288))
        print(live(Path(scratch, "live")), flush=True)
        for preset, size in CASES:
            folder = Path(scratch, f"{preset}{size[0]}")
            times = (
                library(write_inputs(folder, preset, size), preset) | command(folder, preset) | nodes(folder, preset)
            )
            if size == (640, 480):
                times["inspect with the insulator model"] = command(folder, preset, "--model", "insulator")["inspect"]
            if args.peer and size in ((384, 288), (640, 480)):
                offline = {"PATH": os.defpath, "HOME": scratch, "YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0"}
                # Both libraries report to their makers, so they get no network.
                words = "unshare", "--map-root-user", "--net", args.peer, "-c", PEER, folder, *map(str, size)
                printed = subprocess.check_output(words, env=offline, cwd=scratch)
                times |= zip(
                    ("YOLO26n", "YOLO26n on OpenVINO, from memory"), map(float, printed.split()[-2:]), strict=True
                )
            print(
                f"{preset} {size[0]} x {size[1]}, ms:", "; ".join(f"{k} {v:.1f}" for k, v in times.items()), flush=True
            )


if __name__ == "__main__":
    main()
