"""Video files, V4L2 devices and network streams."""

import os
import re
from collections.abc import Iterator

import cv2

from gridpatrol.errors import UnreadableError
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import Array

VIDEO_SUFFIXES = {".mp4", ".avi", ".mkv", ".mov", ".webm"}
STREAM_TIMEOUT_MS = 5000
URLS_VARIABLE = "GRIDPATROL_CAMERA_URLS"
"""Whole URLs, parted by line breaks or spaces. Any node can read a parameter, and a bag of all topics records it."""


def is_live(source: str) -> bool:
    return (source.startswith("/dev/") and not source.startswith("/dev/shm/")) or "://" in source


def public_name(source: str) -> str:
    """The source without the password or token that a URL may carry."""
    return re.sub(r"(?<=://).*@", "", source).partition("?")[0] if "://" in source else source


def whole_url(source: str) -> str:
    """The source with its password or token, where the environment has those."""
    return next((url for url in os.environ.get(URLS_VARIABLE, "").split() if public_name(url) == source), source)


def read_video(source: str, camera: Camera) -> Iterator[Array]:
    """The pictures of a file until it ends, or of a camera until it fails."""
    capture = _open(source, camera)
    try:
        if not capture.isOpened():
            raise UnreadableError(f"{public_name(source)} cannot be opened as a camera or a video")
        expected, count = capture.get(cv2.CAP_PROP_FRAME_COUNT), 0
        while (picture := capture.read()[1]) is not None:
            count += 1
            yield picture
        if is_live(source):
            raise UnreadableError(f"{public_name(source)} stopped sending pictures")
        # Containers only estimate their length.
        if count == 0 or count < 0.9 * expected - 2:
            raise UnreadableError(f"the video ends after {count} of its {expected:.0f} frames")
    finally:
        capture.release()


def _open(source: str, camera: Camera) -> cv2.VideoCapture:
    # OpenCV's and FFmpeg's own messages repeat the URL, password included.
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    # Newer OpenCVs have this in another place.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    if "://" in source:
        limits = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, STREAM_TIMEOUT_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, STREAM_TIMEOUT_MS]
        return cv2.VideoCapture(source, cv2.CAP_FFMPEG, limits)
    capture = cv2.VideoCapture(source, cv2.CAP_V4L2 if is_live(source) else cv2.CAP_FFMPEG)
    if is_live(source):
        capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
    if camera.preset.scale is not None:
        y16 = cv2.VideoWriter.fourcc(*"Y16 ")
        if is_live(source):
            capture.set(cv2.CAP_PROP_FOURCC, y16)
        gray16 = cv2.VideoWriter.fourcc("Y", "1", "\0", "\x10")
        if capture.get(cv2.CAP_PROP_FOURCC) == y16 or capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) == gray16:
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
    return capture
