"""`sensor_msgs` images, from rclpy or from a bag, without importing ROS.

cv_bridge cannot serve here: the command runs without it, and some of its builds ignore `step`.
"""

import re
from typing import Any

import cv2
import numpy as np

from gridpatrol.errors import UnreadableError
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.files import read_image
from gridpatrol.imaging.frame import Array, Frame

# OpenCV names a Bayer pattern by its second row, and ROS by its first.
BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
COLOUR: dict[str, tuple[int, int | None]] = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
} | {f"bayer_{pattern}": (1, code) for pattern, code in BAYER.items()}
ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    **{f"{name}{8 * size}": (f"u{size}", *layout) for name, layout in COLOUR.items() for size in (1, 2)},
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2BGR_YUY2)),
    "8UC1": ("u1", 1, None),
    "8UC3": ("u1", 3, None),
    "16UC1": ("u2", 1, None),
    "16SC1": ("i2", 1, None),
    "32FC1": ("f4", 1, None),
    "64FC1": ("f8", 1, None),
}
COMPRESSED_DEPTH_HEADER = 12


def image_pixels(image: Any) -> Array:
    """An `Image` as one channel or BGR, in this machine's byte order."""
    if image.encoding not in ENCODINGS:
        raise UnreadableError(f"the image encoding '{image.encoding}' is not supported")
    code, channels, conversion = ENCODINGS[image.encoding]
    dtype = np.dtype((">" if image.is_bigendian else "<") + code)
    data = np.frombuffer(image.data, np.uint8)
    row = image.width * channels * dtype.itemsize
    if not data.size or image.step < row or data.size != image.step * image.height:
        raise UnreadableError(
            f"{data.size} bytes do not make a {image.width} x {image.height} {image.encoding} image "
            f"with a step of {image.step}"
        )
    pixels = data.reshape(image.height, image.step)[:, :row].view(dtype)
    pixels = np.ascontiguousarray(pixels, dtype.newbyteorder("="))
    if channels > 1:
        pixels = pixels.reshape(image.height, image.width, channels)
    try:
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    except cv2.error as error:
        raise UnreadableError(f"{image.width} x {image.height} is no valid size for {image.encoding}") from error


def read_message(source: str, message: Any, camera: Camera) -> Frame:
    """The frame in an `Image` or a `CompressedImage`. A broken one gives an `unreadable` frame."""
    try:
        if hasattr(message, "encoding"):
            return camera.frame(source, image_pixels(message))
        data = bytes(message.data)
        if "compressedDepth" in message.format:
            if not message.format.startswith("16UC1"):
                raise UnreadableError("compressedDepth quantises floats as distances: send them raw, or as 16-bit PNG")
            data = data[COMPRESSED_DEPTH_HEADER:]
        frame = read_image(source, data, camera)
        pattern = re.match(r"bayer_([rgb]{4})8", message.format)
        if pattern and pattern[1] in BAYER and camera.kind == "visible":
            return camera.frame(source, cv2.cvtColor(frame.pixels[..., 0].copy(), BAYER[pattern[1]]))
        return frame
    except UnreadableError as error:
        return Frame.unreadable(source, camera.kind, error)
