import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from making import lines

from gridpatrol.detection.card import Card
from gridpatrol.detection.detector import Detector, DetectorSettings
from gridpatrol.errors import UsageError
from gridpatrol.resources import CONFIG
from gridpatrol_train.export import agreement, export
from gridpatrol_train.network.model import TwoStage
from gridpatrol_train.recipe import load_recipe
from gridpatrol_train.weights import load_model, transfer


def test_from_a_voc_folder_to_a_model_that_knows_it_and_runs_in_ros(command, voc, tiny, tmp_path):
    run = tmp_path / "run"
    assert command("train", voc, "--recipe", tiny, "--steps", 150, "--output", run)[0] == 0
    made = {"model.onnx", "losses.png", "precision_recall.png", "confusion.png", "worst.jpg", "scores.json"}
    assert made <= {path.name for path in run.iterdir()}
    for number in (5, 6):
        (voc / f"Annotations/{number}.xml").unlink()
    assert json.loads(command("evaluate", run / "model.onnx", voc, "--json")[1])["ap50"] > 0.95
    arguments = (
        f"source:={voc}/JPEGImages/0.png",
        "camera:=centikelvin",
        f"model:={run}/model.onnx",
        f"output:={tmp_path}/out",
    )
    subprocess.run(["ros2", "launch", "gridpatrol_bringup", "replay.launch.py", *arguments], check=True, timeout=120)
    (result,) = lines((tmp_path / "out/results.jsonl").read_text())
    assert {detection["label"] for detection in result["detections"]} == {"disc", "bar"}


def test_the_papers_anchors_and_ohem_overfit_too(command, voc, tiny, tmp_path):
    paper = "network={proposer: anchors, anchor_sizes: [16, 24, 40], proposals: 50, bins: 7, samples: 32}"
    assert command("train", voc, "--recipe", tiny, "--set", paper, "--steps", 200, "--output", tmp_path / "run")[0] == 0
    for number in (5, 6):
        (voc / f"Annotations/{number}.xml").unlink()
    assert json.loads(command("evaluate", tmp_path / "run/model.onnx", voc, "--json")[1])["ap50"] > 0.9


def test_an_8_bit_resnet_is_smaller_and_as_good(command, voc, tiny, tmp_path):
    resnet = "network={backbone: resnet18}", "schedule.rate=0.001"
    command("train", voc, "--recipe", tiny, "--set", resnet[0], "--set", resnet[1], "--steps", 60, "--output", tmp_path)
    assert command("export", tmp_path, "--int8", voc / "JPEGImages", "--output", tmp_path / "int8.onnx")[0] == 0
    models = tmp_path / "model.onnx", tmp_path / "int8.onnx"
    before, after = (json.loads(command("evaluate", model, voc, "--json")[1])["ap50"] for model in models)
    assert after >= before - 0.05 > 0.4
    assert models[1].stat().st_size < 0.7 * models[0].stat().st_size


def test_a_killed_run_resumes_at_its_step_and_ends_as_an_unbroken_one(voc, tiny, tmp_path):
    def words(output):
        options = (
            "--recipe",
            tiny,
            "--steps",
            40,
            "--set",
            "augment.light=1",
            "--save-seconds",
            0.2,
            "--output",
            tmp_path / output,
        )
        return [sys.executable, "-m", "gridpatrol", "train", voc, *map(str, options)]

    with subprocess.Popen(words("killed")) as process:
        while not (tmp_path / "killed/checkpoint.pt").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    step = torch.load(tmp_path / "killed/checkpoint.pt")["position"][0]
    assert 0 < step < 40
    assert (
        f"Resuming at step {step}" in subprocess.run(words("killed"), check=True, capture_output=True, text=True).stderr
    )
    subprocess.run(words("whole"), check=True)
    resumed, whole = (torch.load(tmp_path / name / "checkpoint.pt")["averaged"] for name in ("killed", "whole"))
    torch.testing.assert_close(resumed, whole)


def test_a_folder_with_another_run_is_left_alone(command, voc, tiny, tmp_path):
    words = "train", voc, "--recipe", tiny, "--output", tmp_path / "run"
    assert command(*words, "--steps", 100_000, "--minutes", 0.01)[0] == 0
    assert lines((tmp_path / "run/losses.jsonl").read_text())[-1]["step"] < 1000
    status, _, errors = command(*words)
    assert (status, "another recipe" in errors) == (2, True)


def test_two_processes_keep_equal_weights(offline, voc, tiny, tmp_path):
    torchrun = "torchrun", "--nproc-per-node=2", "--master-addr=127.0.0.1", Path(__file__).with_name("two_processes.py")
    # torchrun listens on every interface, so it is given a network that has only loopback.
    subprocess.run(
        [*offline, *torchrun, voc, tiny, tmp_path / "run"], check=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    )
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert not torch.equal(first["batch"], second["batch"])
    torch.testing.assert_close(first["weights"], second["weights"], rtol=0, atol=0)


def test_a_teacher_labels_what_has_no_labels(command, voc, tiny, tmp_path):
    words = "train", voc, "--recipe", tiny
    assert command(*words, "--output", tmp_path / "a", "--unlabelled", voc)[0] == 2
    assert command(*words, "--output", tmp_path / "a")[0] == 0
    assert command(*words, "--output", tmp_path / "b", "--teacher", tmp_path / "a", "--unlabelled", voc)[0] == 0
    assert lines((tmp_path / "b/losses.jsonl").read_text())[0]["teacher's features"] > 0


def test_a_shipped_model_is_fine_tuned_on_new_classes(command, voc, tmp_path):
    assert (
        command(
            "train", voc, "--from", "thermal", "--steps", 2, "--set", "schedule.batch=2", "--output", tmp_path / "a"
        )[0]
        == 0
    )
    assert Detector(DetectorSettings(model=str(tmp_path / "a/model.onnx"))).card.classes == ["bar", "disc"]


@pytest.mark.parametrize("head", ["rfcn", "mlp"])
def test_fine_tuning_keeps_what_was_learned_of_a_shared_class(tiny, head):
    spec = load_recipe(str(tiny), [f"network.head={head}"]).network
    old, new = TwoStage(spec, 3).eval(), TwoStage(spec, 2).eval()
    transfer(old, ["a", "b", "c"], new, ["c", "z"])
    image, regions = torch.rand(1, 64, 96, 1) * 255, torch.tensor([[[4.0, 4, 50, 40]]])
    (old_features, old_dense), (new_features, new_dense) = old.first_stage(image), new.first_stage(image)
    torch.testing.assert_close(new_dense.logits[..., 0], old_dense.logits[..., 2])
    kept = old.head(old_features.for_head, regions)[..., [0, 3, 4, 5, 6, 7]]
    torch.testing.assert_close(new.head(new_features.for_head, regions)[..., [0, 1, 3, 4, 5, 6]], kept)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        *(
            (path.stem, ["network={backbone: resnet18, proposals: 8}"] * ("101" in path.stem))
            for path in sorted((CONFIG / "recipes").iterdir())
            if path.stem != "fine-tune"
        ),
        ("thermal-teacher", ["network.backbone=vit_small_patch14_dinov2"]),
    ],
)
def test_each_recipes_network_exports_and_loads_again(tmp_path, name, changes):
    recipe = load_recipe(name, ["input={width: 64, height: 64}", *changes])
    card = Card(classes=["a", "b"], input=recipe.input, network=recipe.network.model_dump(mode="json"))
    model = TwoStage(recipe.network, 2)
    export(model, card, tmp_path / "a.onnx")
    read_card, read_model = load_model(str(tmp_path / "a.onnx"))
    assert read_card == card
    torch.testing.assert_close(
        dict(read_model.named_parameters()), dict(model.named_parameters()), rtol=1e-3, atol=1e-4
    )


def test_the_export_check_tells_other_answers_apart():
    boxes, scores = np.arange(40.0).reshape(10, 4), np.linspace(0.1, 1, 10)[:, None]
    assert agreement(boxes, scores, boxes[::-1], scores[::-1]) == 1
    assert agreement(boxes, scores, boxes + 1, scores) == agreement(boxes, scores, boxes, scores + 0.02) == 0


def test_the_export_command_sets_size_and_threshold(command, tmp_path):
    assert command("export", "thermal", "--output", tmp_path / "a.onnx", "--size", 160, 128, "--min-score", 0.7)[0] == 0
    detector = Detector(DetectorSettings(model=str(tmp_path / "a.onnx")))
    assert (detector.card.input.width, detector.min_score) == (160, 0.7)


def test_several_models_are_exported_as_their_mean(command, tmp_path):
    card, model = load_model("thermal")
    bias = model.head.maps.bias.detach().clone()
    model.head.maps.bias.data += 1
    export(model, card, tmp_path / "other.onnx")
    assert command("export", "thermal", tmp_path / "other.onnx", "--output", tmp_path / "mean.onnx")[0] == 0
    torch.testing.assert_close(load_model(str(tmp_path / "mean.onnx"))[1].head.maps.bias.detach(), bias + 0.5)
    assert "same network" in command("export", "thermal", "oil", "--output", tmp_path / "no.onnx")[2]


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"card": Payload()}, tmp_path / "a.pt")
    with pytest.raises(UsageError, match="not a gridpatrol checkpoint"):
        load_model(str(tmp_path / "a.pt"))
    assert not (tmp_path / "made").exists()


def test_an_ablation_runs_each_variant_with_each_seed(command, voc, tiny, tmp_path):
    (tmp_path / "study.yaml").write_text(
        f"recipe: {tiny}\nshared: []\nvariants: {{k1: [network.bins=1], k7: [network.bins=7]}}"
    )
    status, output, _ = command("ablate", tmp_path / "study.yaml", voc, "--output", tmp_path / "runs", "--json")
    assert status == 0
    assert [(line["variant"], [run["steps"] for run in line["runs"]]) for line in lines(output)] == [
        ("k1", [4, 4]),
        ("k7", [4, 4]),
    ]
