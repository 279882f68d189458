import json
import shutil

import cv2
import numpy as np
import pytest

from gridpatrol_train.data.batches import Batches, draw_chances, uncovered
from gridpatrol_train.data.formats import read_splits
from gridpatrol_train.data.labels import Label, Sample
from gridpatrol_train.recipe import load_recipe


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content.replace("\n", "\r\n"), encoding="utf-8-sig")
    else:
        cv2.imwrite(str(path), content)


def coco(part, name="{}.png"):
    ids = {"disc": 1, "bar": 2}
    return json.dumps({
        "categories": [{"id": 0, "name": "things"}, *({"id": n, "name": name} for name, n in ids.items())],
        "images": [{"id": n, "file_name": name.format(n), "width": 96, "height": 64} for n in part],
        "annotations": [{"image_id": n, "category_id": ids[label], "bbox": [x0, y0, x1 - x0, y1 - y0]}
                        for n, (_, boxes) in part.items() for label, (x0, y0, x1, y1) in boxes],
    })  # fmt: skip


def yolo(boxes):
    (_, (x0, y0, x1, y1)), (_, (left, top, right, foot)) = boxes
    polygon = " ".join(f"{x / 96} {y / 64}" for x, y in ((left, top), (right, top), (right, foot)))
    return f"0 {(x0 + x1) / 192} {(y0 + y1) / 128} {(x1 - x0) / 96} {(y1 - y0) / 64}\n1 {polygon}\n\n"


# Where each tool puts its pictures, its labels and its list of classes, and what it calls the second split.
LAYOUTS = {
    "CVAT COCO": ("images/{split}/{n}.png", "annotations/instances_{split}.json", None, "Validation"),
    "Roboflow COCO": ("{split}/{n}.png", "{split}/_annotations.coco.json", None, "valid"),
    "Label Studio COCO": ("images/{n}.png", "result.json", None, None),
    "CVAT YOLO": ("obj_{split}_data/{n}.png", "obj_{split}_data/{n}.txt", "obj.names", "Validation"),
    "Ultralytics": ("images/{split}/{n}.png", "labels/{split}/{n}.txt", "data.yaml", "val"),
    "Roboflow YOLO": ("{split}/images/{n}.png", "{split}/labels/{n}.txt", "data.yaml", "valid"),
    "Label Studio YOLO": ("images/{n}.png", "labels/{n}.txt", "classes.txt", None),
    "Roboflow VOC": ("{split}/{n}.png", "{split}/{n}.xml", None, "valid"),
    "CVAT VOC": ("JPEGImages/{n}.png", "Annotations/{n}.xml", "ImageSets/Main/val.txt", "val"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_exports_of_labelling_tools(tmp_path, shapes, voc, layout):
    picture_at, labels_at, listing, val_name = LAYOUTS[layout]
    root, numbered = tmp_path / "export", dict(enumerate(shapes))
    parts = (
        {"train": {n: numbered[n] for n in range(5)}, val_name: {5: numbered[5], 6: numbered[6]}}
        if val_name
        else {"": numbered}
    )
    for split, part in parts.items():
        for n, (picture, boxes) in part.items():
            write(root / picture_at.format(split=split, n=n), picture)
            texts = {
                "son": coco(part, "C:\\upload\\{}.png" if "Studio" in layout else "{}.png"),
                "txt": yolo(boxes),
                "xml": (voc / f"Annotations/{n}.xml").read_text(),
            }
            write(root / labels_at.format(split=split, n=n), texts[labels_at[-3:]])
    if listing:
        write(
            root / listing,
            {"data.yaml": "names: [disc, bar]\n", "ImageSets/Main/val.txt": "5\n6\n"}.get(listing, "disc\nbar\n"),
        )
    train, val = read_splits(root)
    assert (train.problems, set(train.classes)) == ([], {"disc", "bar"})
    assert (len(val.samples) if val else 0) == (2 if val_name else 0)
    for sample, (picture, boxes) in zip(train.samples + (val.samples if val else []), shapes, strict=True):
        assert np.array_equal(sample.frame("thermal").pixels, picture)
        assert [label.name for label in sample.labels] == ["disc", "bar"]
        assert np.allclose(sample.boxes_on(96, 64), [box for _, box in boxes])


def test_the_check_names_every_fault(command, voc, tiny, tmp_path):
    words = "train", voc, "--recipe", tiny, "--output", tmp_path / "run", "--check"
    assert command(*words)[0] == 0
    (voc / "JPEGImages/0.png").unlink()
    (voc / "Annotations/1.xml").write_text("<annotation>")
    for number, old, new in ((2, "<xmin>", "<xmin>9"), (3, "<xmax>", "<xmax>99")):
        path = voc / f"Annotations/{number}.xml"
        path.write_text(path.read_text().replace(old, new, 1))
    shutil.copy(voc / "JPEGImages/4.png", voc / "JPEGImages/6.png")
    status, _, errors = command(*words)
    assert status == 2
    for name, fault in (
        ("0.png", "No such"),
        ("1.xml", "line 1"),
        ("2.png", "no area"),
        ("3.png", "outside"),
        ("6.png", "4.png"),
    ):
        assert any(name in line and fault in line for line in errors.splitlines()), errors


def test_boxes_follow_their_objects_through_augmentation(tmp_path):
    picture = np.zeros((96, 128, 3), np.uint8)
    picture[30:60, 20:44] = 255
    cv2.imwrite(str(tmp_path / "a.png"), picture)
    changes = ["input={kind: visible, width: 128, height: 96}", "augment={light: 0, mosaic: 0, paste: 0, upend: 0.5}"]
    batches = Batches(
        load_recipe("thermal", changes), ["x"], [Sample(tmp_path / "a.png", (Label("x", (20, 30, 44, 60)),))]
    )
    checked = 0
    for step in range(6):
        for image, boxes, labels in zip(*batches[step], strict=True):
            if labels[0] == 0:
                x, y, width, height = cv2.boundingRect((image[..., 0] > 127).numpy().astype(np.uint8))
                assert boxes[0].tolist() == pytest.approx([x, y, x + width, y + height], abs=3)
                checked += 1
    assert checked > 30


def test_pasting_shrinks_ignores_or_drops_what_it_covers():
    boxes = np.array([[0, 10, 60, 20, 0], [55, 10, 70, 20, 1], [48, 10, 70, 20, 1], [0, 60, 9, 70, 2]], np.float32)
    assert uncovered(boxes, (50, 0, 100, 50)).tolist() == [[0, 10, 50, 20, 0], [48, 10, 50, 20, -1], [0, 60, 9, 70, 2]]


def test_rare_classes_are_drawn_more_often():
    samples = [Sample(None, (Label(name, (0, 0, 1, 1)),)) for name in "aaab"]
    assert draw_chances(samples, 1) == pytest.approx([1 / 6, 1 / 6, 1 / 6, 1 / 2])
    assert draw_chances(samples, 0) == pytest.approx([1 / 4] * 4)
