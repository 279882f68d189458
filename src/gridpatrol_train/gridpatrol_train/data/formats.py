"""COCO, Pascal VOC and YOLO labels, laid out as CVAT, Label Studio and Roboflow export them."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

from gridpatrol.errors import UsageError
from gridpatrol.imaging.sources import natural_order
from gridpatrol.resources import read_yaml
from gridpatrol_train.data.labels import Label, LabelledSet, Sample, pictures

VAL_NAMES = {"val", "valid", "validation"}
SPLITS = {"train": "train", "trainval": None, "test": "test"} | dict.fromkeys(VAL_NAMES, "val")
CLASS_LISTS = ("data.yaml", "dataset.yaml", "classes.txt", "obj.names", "_darknet.labels")


class Finder:
    """Finds a picture from the name that a label file gives, which is often a path on another computer."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in pictures(root):
            self._by_stem[path.stem].append(path)

    def __call__(self, name: str, label_file: Path) -> Path:
        wanted = Path(name.replace("\\", "/"))
        if (label_file.parent / wanted).is_file():
            return label_file.parent / wanted
        found = self._by_stem.get(wanted.stem) or self._by_stem.get(unquote(wanted.stem)) or [self.root / wanted]
        hints = {*label_file.parts, *wanted.parts, label_file.stem.rpartition("_")[2]}
        return max(found, key=lambda path: len(hints.intersection(path.parts)))


def read_held_out(path: Path) -> LabelledSet:
    """The pictures to score on: the validation split, or else the test split, or else the training split."""
    splits = _read(path)
    return splits.get("val") or splits.get("test") or splits["train"]


def read_splits(path: Path) -> tuple[LabelledSet, LabelledSet | None]:
    """The training set, and the validation set where the export has one. A test set is left alone."""
    splits = _read(path)
    if "train" not in splits:
        raise UsageError(f"{path} holds only the {' and '.join(splits)} split, which is not for training")
    return splits["train"], splits.get("val")


def _read(path: Path) -> dict[str, LabelledSet]:
    if not path.exists():
        raise UsageError(f"no such file or folder: {path}")
    root = path if path.is_dir() else path.parent.parent if path.parent.name == "annotations" else path.parent
    found = LabelledSet([], [])
    files = [path] if path.is_file() else [file for file in sorted(root.rglob("*.[jJ][sS][oO][nN]")) if _is_coco(file)]
    if files:
        origins = _coco(files, root, found)
    elif files := sorted(root.rglob("*.[xX][mM][lL]")):
        origins = _voc(files, root, found)
    else:
        origins = _yolo(root, found)
    if not found.samples:
        raise UsageError("; ".join([f"{path} holds no COCO, Pascal VOC or YOLO labels", *found.problems[:1]]))
    used = {label.name for sample in found.samples for label in sample.labels}
    classes = [name for name in dict.fromkeys(found.classes) if name in used] + sorted(used - set(found.classes))
    listed = _listed_splits(root)
    splits: dict[str, LabelledSet] = {}
    for sample, origin in sorted(
        zip(found.samples, origins, strict=True), key=lambda pair: natural_order(pair[0].path)
    ):
        split = listed.get(sample.path.stem) or _named_split(origin.relative_to(root)) or "train"
        splits.setdefault(split, LabelledSet(classes, [], found.problems)).samples.append(sample)
    return splits


def _named_split(label_file: Path) -> str | None:
    """The split that a path names, as valid/, obj_Validation_data/ and instances_val2017.json do, or None."""
    names = [*label_file.parts[:-1], label_file.stem if label_file.suffix.lower() == ".json" else ""]
    words = (word.rstrip("0123456789") for name in names for word in name.lower().split("_"))
    return next(filter(None, map(SPLITS.get, words)), None)


def _listed_splits(root: Path) -> dict[str, str]:
    """Each picture's split, by its stem, from Pascal VOC's lists such as ImageSets/Main/val.txt."""
    return {
        line.strip(): split
        for listing in root.glob("**/ImageSets/Main/*.txt")
        if (split := SPLITS.get(listing.stem.lower()))
        for line in _text(listing).splitlines()
    }


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


@contextmanager
def _reading(place: object, found: LabelledSet) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        found.problems.append(f"{place}: {error} is missing or unknown")
    except (ValueError, TypeError, IndexError, AttributeError, OSError, ElementTree.ParseError) as error:
        found.problems.append(f"{place}: {error}")


def _is_coco(path: Path) -> bool:
    content = path.read_bytes()
    return b'"annotations"' in content and b'"images"' in content


def _coco(files: list[Path], root: Path, found: LabelledSet) -> list[Path]:
    splits = [(file.parent, _named_split(file.relative_to(root))) for file in files]
    if len(set(splits)) < len(files):
        raise UsageError(f"{root} holds several COCO files; name one of {', '.join(map(str, files))}")
    find, origins = Finder(root), []
    for file in files:
        with _reading(file, found):
            content = json.loads(file.read_bytes())
            names = {category["id"]: category["name"].strip() for category in content["categories"]}
            found.classes += names.values()
            labels: dict[Any, list[Label]] = {image["id"]: [] for image in content["images"]}
            for number, entry in enumerate(content["annotations"], 1):
                with _reading(f"{file}: annotation {number}", found):
                    x, y, width, height = map(float, entry["bbox"])
                    label = Label(
                        names[entry["category_id"]], (x, y, x + width, y + height), bool(int(entry.get("iscrowd") or 0))
                    )
                    labels[entry["image_id"]].append(label)
            for image in content["images"]:
                size = _size(image.get("width"), image.get("height"))
                found.samples.append(Sample(find(image["file_name"], file), tuple(labels[image["id"]]), size))
                origins.append(file)
    return origins


def _size(width: Any, height: Any) -> tuple[int, int] | None:
    size = round(float(width or 0)), round(float(height or 0))
    return size if min(size) > 0 else None


def _voc(files: list[Path], root: Path, found: LabelledSet) -> list[Path]:
    find, origins = Finder(root), []
    for file in files:
        with _reading(file, found):
            tree = ElementTree.parse(file).getroot()
            if tree.tag != "annotation":
                continue
            labels = []
            for entry in tree.findall("object"):
                x0, y0, x1, y1 = (float(_field(entry, f"bndbox/{key}")) for key in ("xmin", "ymin", "xmax", "ymax"))
                difficult = entry.findtext("difficult", "").strip() == "1"
                labels.append(Label(_field(entry, "name"), (x0, y0, x1, y1), difficult))
            # Look for a picture named like the label file first. The name inside the XML is often out of date, as files
            # get renamed after labelling.
            picture = find(file.stem + ".jpg", file)
            if not picture.is_file():
                picture = find(tree.findtext("filename") or picture.name, file)
            size = _size(tree.findtext("size/width"), tree.findtext("size/height"))
            found.samples.append(Sample(picture, tuple(labels), size))
            origins.append(file)
    return origins


def _field(entry: ElementTree.Element, key: str) -> str:
    text = entry.findtext(key, "").strip()
    if not text:
        raise KeyError(key)
    return text


def _yolo(root: Path, found: LabelledSet) -> list[Path]:
    """Read YOLO labels into `found`. A picture without a label file shows only background, as in YOLO's own tools."""
    places = [*root.rglob("*"), *(folder / name for folder in root.resolve().parents[:2] for name in CLASS_LISTS)]
    listing = next((path for path in places if path.name in CLASS_LISTS and path.is_file()), None)
    if listing is None:
        return []
    names = read_yaml(listing).get("names", []) if listing.suffix == ".yaml" else _text(listing).strip().splitlines()
    names = {
        index: str(name).strip() for index, name in (names.items() if isinstance(names, dict) else enumerate(names))
    }
    found.classes += names.values()
    origins = pictures(root)
    for picture in origins:
        parts = ["labels" if part == "images" else part for part in picture.with_suffix(".txt").parts]
        spellings = (path.with_suffix(suffix) for path in (Path(*parts), picture) for suffix in (".txt", ".TXT"))
        file = next((path for path in spellings if path.is_file()), None)
        labels = []
        for number, line in enumerate(_text(file).splitlines() if file else [], 1):
            with _reading(f"{file}: line {number}", found):
                if line.strip():
                    labels.append(_yolo_label(line, names))
        found.samples.append(Sample(picture, tuple(labels), (1, 1)))
    return origins


def _yolo_label(line: str, names: dict[int, str]) -> Label:
    """Parse one line: a class followed either by a centre, a size and perhaps a score, or by a polygon."""
    index, *values = map(float, line.split())
    if len(values) >= 6:
        return Label(names[int(index)], (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])))
    x, y, width, height = values[:4]
    return Label(names[int(index)], (x - width / 2, y - height / 2, x + width / 2, y + height / 2))
