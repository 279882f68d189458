"""Detections as a COCO file, to be corrected in a labelling tool."""

from collections.abc import Sequence
from typing import Any

from gridpatrol.detection.detector import Detection
from gridpatrol.geometry import area

Picture = tuple[str, tuple[int, int], Sequence[Detection]]
"""A file's name, its width and height, and what was found in it."""


def coco_document(pictures: Sequence[Picture], classes: list[str]) -> dict[str, Any]:
    found = [(image, detection) for image, (*_, detections) in enumerate(pictures, 1) for detection in detections]
    return {
        "info": {"description": "Model-labelled by gridpatrol"},
        "categories": [{"id": number, "name": name} for number, name in enumerate(classes, 1)],
        "images": [
            {"id": number, "file_name": name, "width": width, "height": height}
            for number, (name, (width, height), _) in enumerate(pictures, 1)
        ],
        "annotations": [
            {
                "id": number,
                "image_id": image,
                "category_id": classes.index(d.label) + 1,
                "bbox": [*d.box[:2], round(d.box[2] - d.box[0], 1), round(d.box[3] - d.box[1], 1)],
                "area": round(area(d.box), 1),
                "iscrowd": 0,
                "score": d.score,
            }
            for number, (image, d) in enumerate(found, 1)
        ],
    }
