"""A rendered yard of three bays and a transformer, with its site file."""

import functools
import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from gridpatrol.geometry import Box, Pose
from gridpatrol.imaging.frame import Array
from gridpatrol_sim.bay import render_bay, write_centikelvin
from gridpatrol_sim.oil import equipment, ground, marks
from gridpatrol_sim.oil.layer import Layer

BAYS = {"bay-1": (8.0, 6.0, 1.57), "bay-2": (20.0, 6.0, 1.57), "bay-3": (32.0, 6.0, 1.57)}
PIT = "transformer-pit", (20.0, -8.0, -1.57)
HOT_BAY, WARM_BAY = "bay-2", "bay-3"
IN_VIEW_METRES = 0.3
SCHEDULE = {
    "patrols": [{"name": "morning", "at": "08:00", "duration": "30m"}],
    "charging": ["12:00-14:00"],
    "night_patrol": {"window": "22:00-05:00", "duration": "30m"},
}


def oil_photo(surfaces: list[str], seed: int = 3) -> tuple[Array, list[Box]]:
    """A tank behind gravel and concrete with a stain on each surface named, and the stains' boxes."""
    rng = np.random.default_rng(seed)
    scene = Layer.opaque(np.full((480, 640, 3), 0.7))
    tank, concrete = equipment.tank(rng, 640, 220), ground.concrete(rng, (260, 200))
    gravel, stones = ground.gravel(rng, (260, 440), ground.rendered_bed(seed))
    for number, surface in enumerate(surfaces):
        left = 30 + 220 * surfaces[:number].count(surface)
        if surface == "tank":
            marks.streaks(rng, tank, surface, (left + 60, 50, left + 160, 190))
        elif surface == "stone":
            marks.wet_stones(rng, gravel, (left, 70, left + 150, 200), stones)
        else:
            marks.pool(rng, concrete, surface, (35, 80, 165, 190))
    for layer, x, y in ((tank, 0, 0), (gravel, 0, 220), (concrete, 440, 220)):
        scene.put(layer, np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]]))
    boxes = [cv2.boundingRect((mask > 0.4).astype(np.uint8)) for _, mask in scene.stains]
    return cv2.convertScaleAbs(scene.colour.clip(0, 1), alpha=255), [(x, y, x + w, y + h) for x, y, w, h in boxes]


def bay_parts(bay: int) -> list[dict[str, Any]]:
    """The current transformers, and the clamps on their right, as a site file lists them."""
    drawn = render_bay(fault=None).parts
    return [
        {"asset": f"CT-{bay}0{number + 1}", "phase": phase, "type": seen.label, "box": list(seen.box), "group": group}
        for number, phase in enumerate("ABC")
        for seen, group in ((drawn[3 * number], "bodies"), (drawn[3 * number + 2], "clamps"))
    ]


def write_site(folder: Path) -> Path:
    """Taught while all was sound."""
    (folder / "references").mkdir(parents=True, exist_ok=True)
    write_centikelvin(folder / "references/bay.png", render_bay(fault=None).celsius)
    cv2.imwrite(str(folder / "references/pit.png"), _pit(leaking=False))
    surfaces = {"tank": [0, 0, 640, 220], "stone": [0, 220, 440, 480], "ground": [440, 220, 640, 480]}
    views = [(*bay, "bay", "centikelvin", bay_parts(number)) for number, bay in enumerate(BAYS.items(), 1)]
    views.append(
        (*PIT, "pit", "visible", [{"asset": "T1", "type": name, "box": box} for name, box in surfaces.items()])
    )
    points = [
        {"id": name, "pose": {"x": x, "y": y, "yaw": yaw}, "pan": 0.0, "tilt": 0.2}
        | {"reference": f"references/{picture}.png", "camera": camera, "parts": parts}
        for name, (x, y, yaw), picture, camera, parts in views
    ]
    site = {"name": "Rendered yard", "timezone": "Europe/Berlin", "points": points, "schedule": SCHEDULE}
    site["docks"] = [{"id": "dock", "pose": {"x": 0, "y": 0}}]
    (folder / "site.yaml").write_text(yaml.safe_dump(site, sort_keys=False, default_flow_style=None, width=120))
    return folder / "site.yaml"


@functools.cache
def _pit(leaking: bool) -> Array:
    return oil_photo(["ground"] * leaking)[0]


@functools.cache
def _bay_photo() -> Array:
    """Pale porcelain and steel against a blue sky, shaded as the thermogram is."""
    rise = cv2.resize(render_bay(0, fault=None).celsius, (640, 480), interpolation=cv2.INTER_CUBIC)
    sky = np.linspace((225, 170, 120), (240, 220, 200), 480)[:, None]
    solid = ((rise + 6.5) / 3).clip(0, 1)[..., None]
    return np.asarray(cv2.convertScaleAbs(sky * (1 - solid) + (165 + 14 * rise.clip(-4, 4))[..., None] * solid))


def air(dark: bool) -> float:
    return 11 if dark else 20


@functools.cache
def _bay(name: str | None, dark: bool) -> Array:
    fault = air(dark) + 98 if name == HOT_BAY else None
    return render_bay(air(dark), fault, warm_body=4 * (dark and name == WARM_BAY)).celsius


def views(pose: Pose, dark: bool, rng: np.random.Generator) -> tuple[Array, Array]:
    """The thermogram and the photo from this pose.

    One clamp is hot and the transformer leaks. One current transformer is warm, which shows only in the dark.
    """
    name = next((name for name, at in [*BAYS.items(), PIT] if math.dist(at[:2], pose[:2]) < IN_VIEW_METRES), None)
    # The robot never stops twice on the same spot.
    off = np.array([[1, 0, 4 * math.sin(pose[0] + dark)], [0, 1, 3 * math.cos(pose[0] + dark)]])

    def seen(pixels: Array) -> Array:
        return cv2.warpAffine(pixels, off, pixels.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)

    photo = _pit(leaking=True) if name == PIT[0] else _bay_photo()
    celsius = seen(_bay(name, dark))
    celsius += 0.03 * rng.standard_normal(celsius.shape, np.float32)
    return celsius, cv2.convertScaleAbs(seen(photo), alpha=0.08 if dark else rng.uniform(0.9, 1))
