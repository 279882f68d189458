import cv2
import pytest
from making import bag_image, bay_folder, counts, lines, write_bag

from gridpatrol_sim.bay import render_bay


def replayed(launch, tmp_path, source, **arguments):
    run = launch("replay", source=source, output=tmp_path / "out", **arguments)
    assert run.finish() == 0
    assert "Traceback" not in run.output
    return (tmp_path / "out/results.jsonl").read_text()


@pytest.mark.parametrize("form", ["folder", "MCAP", "SQLITE3"])
def test_real_frames_give_what_inspect_gives(launch, command, tmp_path, data, form):
    source = data / "substation/val/thermal"
    if form != "folder":
        images = (bag_image(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), "mono16") for path in sorted(source.iterdir()))
        source = write_bag(tmp_path / "bag", [("/ir/image_raw", image) for image in images], form)
    results = replayed(launch, tmp_path, source, camera="centikelvin")
    assert results == command("inspect", source, "--camera", "centikelvin", "--json")[1]
    assert len(lines(results)) == 75
    assert sum(bool(result["detections"]) for result in lines(results)) > 75 / 2


def test_a_broken_frame_is_reported_and_the_rest_go_on(launch, command, tmp_path):
    folder = bay_folder(tmp_path / "bay: «1» #2")
    (folder / "bay1.png").write_bytes((folder / "bay1.png").read_bytes()[:999])
    cv2.imwrite(str(folder / "bay3.jpg"), render_bay().celsius.clip(0, 60) * 4)
    (folder / "bay4.csv").write_text("\n".join(",".join(map(str, row)) for row in render_bay().celsius[::3, ::3]))
    results = replayed(launch, tmp_path, folder, camera="centikelvin", ambient=15, rules="neta")
    assert [result["status"] for result in lines(results)] == ["ok", "unreadable", "ok", "unmeasured", "ok"]
    assert (
        results
        == command("inspect", folder, "--camera", "centikelvin", "--ambient", 15, "--rules", "neta", "--json")[1]
    )


def test_two_replays_at_once_do_not_mix(launch, tmp_path):
    faults = {"a": (118, 120, 125), "b": (None, None)}
    runs = [
        launch("replay", source=bay_folder(tmp_path / name, each), camera="centikelvin", output=f"{name}-out")
        for name, each in faults.items()
    ]
    assert [run.finish() for run in runs] == [0, 0]
    found = [
        [len(r["findings"]) for r in lines((tmp_path / f"{name}-out/results.jsonl").read_text())] for name in faults
    ]
    assert found == [[1, 1, 1], [0, 0]]


def test_a_parameter_file_sets_what_no_argument_does(launch, tmp_path):
    (tmp_path / "site.yaml").write_text(
        "thermal_segmenter: {ros__parameters: {camera: centikelvin}}\n"
        "diagnosis_rules: {ros__parameters: {rules: neta, ambient: 5}}\n"
    )
    bag = write_bag(tmp_path / "bag", [("/ir", bag_image(counts(render_bay().celsius), "16UC1"))])
    (result,) = lines(replayed(launch, tmp_path, bag, params_file="site.yaml", ambient=19))
    assert (result["findings"][0]["rule"], result["findings"][0]["t0"]) == ("neta", 19)


@pytest.mark.parametrize(
    ("file", "wrong", "cause"),
    [
        ("replay", {"source": "nowhere"}, "no such file or folder: nowhere"),
        ("replay", {"camera": "kelvn"}, "unknown camera preset 'kelvn'"),
        ("replay", {"model": "therml"}, "unknown model 'therml'"),
        ("replay", {"output": "bays/bay0.png/x"}, "cannot write to the output folder"),
        ("robot", {"source": "/dev/video99"}, "no such camera: /dev/video99"),
        ("robot", {"min_score": "high"}, "min_score"),
        ("robot", {"params_file": "nowhere.yaml"}, "nowhere.yaml"),
    ],
)
def test_a_wrong_setting_is_one_line_and_a_failing_status(launch, tmp_path, file, wrong, cause):
    run = launch(file, **{"source": bay_folder(tmp_path / "bays", [None]), "camera": "centikelvin"} | wrong)
    assert run.finish() != 0
    assert len([line for line in run.output.splitlines() if cause in line]) == 1
    assert "Traceback" not in run.output
