import cv2
import numpy as np
import pytest

TINY = """
input: {kind: thermal, width: 96, height: 64}
network: {backbone: mobilenetv3_small_050, width: 32, proposals: 16, samples: 16}
augment: {scale: [1, 1], rotation: 0, shift: 0, flip: 0, light: 0, mosaic: 0, paste: 0}
schedule: {steps: 4, batch: 4, rate: 0.004, backbone_rate: 1}
"""


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "tiny.yaml"
    path.write_text(TINY)
    return path


@pytest.fixture(scope="session")
def shapes():
    """Seven 16-bit pictures, each with a disc and a bar, and their boxes."""
    rng = np.random.default_rng(0)
    made = []
    for _ in range(7):
        picture = rng.normal(29000, 20, (64, 96)).astype(np.uint16)
        (x, y), (left, top) = rng.integers((12, 12), (34, 52)).tolist(), rng.integers((52, 2), (80, 26)).tolist()
        cv2.circle(picture, (x, y), 10, 31000, -1)
        picture[top : top + 36, left : left + 14] = 30200
        made.append((picture, [("disc", (x - 10, y - 10, x + 10, y + 10)), ("bar", (left, top, left + 14, top + 36))]))
    return made


@pytest.fixture
def voc(tmp_path, shapes):
    root = tmp_path / "voc"
    for folder in ("Annotations", "JPEGImages"):
        (root / folder).mkdir(parents=True)
    for number, (picture, boxes) in enumerate(shapes):
        cv2.imwrite(str(root / f"JPEGImages/{number}.png"), picture)
        objects = "".join(
            f"<object><name>{name}</name><bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax>"
            "</bndbox></object>"
            for name, (x0, y0, x1, y1) in boxes
        )
        (root / f"Annotations/{number}.xml").write_text(
            f"<annotation><filename>{number}.png</filename>{objects}</annotation>"
        )
    return root
