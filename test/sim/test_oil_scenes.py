import json

import cv2
import numpy as np
import pytest

from gridpatrol.geometry import window
from gridpatrol_sim.oil.photos import Photos
from gridpatrol_sim.oil.scene import SURFACES, render_scene
from gridpatrol_sim.yard import oil_photo


@pytest.fixture
def photo_list(tmp_path):
    (tmp_path / "yard").mkdir()
    cv2.imwrite(str(tmp_path / "yard/a.jpg"), oil_photo([])[0])
    (tmp_path / "list.yaml").write_text("backgrounds: [yard]\nsurfaces: {yard/a.jpg: [[tank, [50, 20, 400, 200]]]}")
    return tmp_path / "list.yaml"


@pytest.mark.parametrize("surface", ["stone", "ground", "tank"])
def test_a_stain_darkens_its_box_and_nothing_else(surface):
    (clean, _), (stained, (box,)) = oil_photo([]), oil_photo([surface])
    change = stained.mean(axis=2) - clean.mean(axis=2)
    assert change[window(box)].mean() < -8
    change[window((box[0] - 15, box[1] - 15, box[2] + 15, box[3] + 15))] = 0
    assert np.abs(change).mean() < 0.2


def test_scenes_are_seeded_and_cover_every_surface(photo_list):
    photos = Photos(str(photo_list), photo_list.parent)
    scenes = [render_scene(photos, 0, number) for number in range(30)]
    assert {stain.label for _, stains in scenes for stain in stains} == set(SURFACES)
    assert any(not stains for _, stains in scenes)
    assert np.array_equal(render_scene(photos, 0, 7)[0], scenes[7][0])


def test_the_command_writes_a_set_that_can_be_trained_on(command, photo_list, tmp_path):
    words = "render-oil", photo_list, "--data", tmp_path, "--output", tmp_path / "set", "--count", 6
    assert command(*words)[0] == 0
    assert len(json.loads((tmp_path / "set/labels.json").read_text())["images"]) == 6
    assert command("train", tmp_path / "set", "--recipe", "oil", "--output", tmp_path / "run", "--check")[0] == 0
    assert command(*words)[0] == 2


def test_no_validation_photo_is_used_in_training(data):
    train, val = (Photos(name, data) for name in ("train", "val"))
    used = [{*photos.backgrounds, *photos.others, *(path for path, _ in photos.surfaces)} for photos in (train, val)]
    assert all("train" in path.relative_to(data).parts for path in used[0])
    assert not used[0] & used[1]
