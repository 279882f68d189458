"""Makes a point of a frame."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2

from gridpatrol.alignment.reference import Reference
from gridpatrol.detection.detector import Detection
from gridpatrol.errors import UsageError
from gridpatrol.geometry import Pose, cover, iou
from gridpatrol.imaging.cameras import Camera, centikelvin
from gridpatrol.imaging.files import read_file
from gridpatrol.imaging.frame import Frame
from gridpatrol.inspectors.registry import site_model
from gridpatrol.resources import writing_whole
from gridpatrol.site.editing import SiteDraft, editing, on_one_line
from gridpatrol.site.model import InspectionPoint
from gridpatrol.teaching.proposals import propose

FOLDER = "references"


@dataclass(frozen=True)
class TeachingView:
    """A frame, and how the robot stood for it."""

    frame: Frame
    pose: Pose | None = None
    pan: float | None = None
    tilt: float | None = None


def teach(
    path: Path,
    name: str,
    view: TeachingView,
    detect: Callable[[Frame], list[Detection]],
    add: bool = False,
    force: bool = False,
) -> None:
    """The parts of a point that has some are kept, and moved to the new picture. `add` proposes more beside them."""
    frame = view.frame
    false_colour = frame.kind == "thermal" and frame.status == "unmeasured" and frame.pixels.dtype == "uint8"
    if frame.reason and not false_colour:
        raise UsageError(f"{frame.source} cannot be a reference: {frame.reason}")
    with editing(path, site_model(), name) as draft:
        old, entry = draft.file.site.by_id.get(name), draft.entry
        if old and old.parts and not force:
            for part, box in zip(entry["parts"], _moved_boxes(draft, old, frame), strict=True):
                if [float(edge) for edge in part["box"]] != box:
                    part["box"] = on_one_line(box)
        pose = view.pose and dict(zip(("x", "y", "yaw"), (round(value, 3) for value in view.pose), strict=True))
        aim = {"pan": view.pan, "tilt": view.tilt}
        entry.update({key: on_one_line(value) for key, value in ({"pose": pose} | aim).items() if value is not None})
        camera = "visible" if frame.kind == "visible" else "centikelvin" if frame.has_temperatures else "agc"
        picture = cv2.imencode(".png", centikelvin(frame.pixels) if frame.has_temperatures else frame.pixels)[
            1
        ].tobytes()
        # A new name for each picture, so the old site file stays whole until the new one replaces it.
        stem = re.sub(r"[^\w-]+", "_", name)[:50]
        entry.update(reference=f"{FOLDER}/{stem}-{hashlib.sha256(picture).hexdigest()[:8]}.png", camera=camera)
        if add or not (old and old.reference):
            kept = [tuple(map(float, part["box"])) for part in entry.get("parts") or ()]
            found = [seen for seen in detect(frame) if not any(_is_same(seen, box) for box in kept)]
            prefix = f"{name}-new" if kept else name
            if proposed := [on_one_line(part) for part in propose(found, prefix)]:
                entry["parts"] = entry.get("parts") or []
                entry["parts"].extend(proposed)
        file = draft.checked()
        target = file.reference(file.site.point(name))
        target.parent.mkdir(exist_ok=True)
        with writing_whole(target) as stream:
            stream.write(picture)


def _is_same(seen: Detection, box: tuple[float, ...]) -> bool:
    x0, y0, x1, y1 = box
    return iou(seen.box, (x0, y0, x1, y1)) > 0.3 and cover(seen.box, (x0, y0, x1, y1)) > 0.5


def _moved_boxes(draft: SiteDraft, old: InspectionPoint, frame: Frame) -> list[list[int]]:
    keep = "teach it under another id, or give --force to keep the boxes as they are"
    if old.kind not in (None, frame.kind):
        raise UsageError(f"'{old.id}' is a {old.kind} point: {keep}")
    before = next(
        read_file(draft.file.reference(old), Camera(old.camera or ("visible" if frame.kind == "visible" else None)))
    )
    if before.status == "unreadable":
        raise UsageError(f"the old reference {before.source} is unreadable ({before.reason}): {keep}")
    alignment = Reference(before).align(frame, [part.box for part in old.parts])
    if alignment.refusal:
        raise UsageError(f"the parts of '{old.id}' cannot be moved to this picture, as {alignment.refusal}: {keep}")
    boxes = [[round(edge) for edge in alignment.place(part.box).box] for part in old.parts]
    height, width = frame.pixels.shape[:2]
    for part, (x0, y0, x1, y1) in zip(old.parts, boxes, strict=True):
        if not (0 < (x0 + x1) / 2 < width and 0 < (y0 + y1) / 2 < height):
            raise UsageError(
                f"this picture does not show the {part.type} of {part.asset}: aim again, or remove that part"
            )
    return boxes
