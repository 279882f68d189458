"""Image topics in rosbags: MCAP and sqlite3, whole folders or single files."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gridpatrol.errors import UnreadableError, UsageError
from gridpatrol.imaging.cameras import Camera
from gridpatrol.imaging.frame import Frame
from gridpatrol.imaging.messages import read_message

BAG_SUFFIXES = {".mcap", ".db3"}
IMAGE_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() if path.is_dir() else path.suffix.lower() in BAG_SUFFIXES


class Bag:
    """The chosen image topics of one bag, each with its camera."""

    def __init__(self, path: Path, camera: Camera, thermal_topic: str | None, visible_topic: str | None) -> None:
        self.path = path
        reader = self._open()
        counts = {name: topic.msgcount for name, topic in reader.topics.items() if topic.msgtype in IMAGE_TYPES}
        reader.close()
        if thermal_topic and camera.kind == "visible":
            raise UsageError("the thermal topic needs a thermal camera's preset, not 'visible'")
        named = ((thermal_topic, camera), (visible_topic, Camera("visible")))
        self.cameras = {"/" + topic.lstrip("/"): camera for topic, camera in named if topic}
        stored = {"/" + name.lstrip("/"): count for name, count in counts.items() if count}
        choices = ", ".join(stored) or "none"
        for topic in self.cameras.keys() - stored.keys():
            raise UsageError(f"{path} has no images on {topic}; its image topics are: {choices}")
        if not self.cameras:
            if len(stored) != 1:
                raise UsageError(f"{path}: name the thermal or the visible topic; its image topics are: {choices}")
            self.cameras = dict.fromkeys(stored, camera)
        self.count = sum(stored[topic] for topic in self.cameras)

    def _open(self) -> Any:
        from rosbags.rosbag2 import Reader

        try:
            reader = Reader(self.path)
            reader.open()
        except Exception as error:  # rosbags passes on the errors of each storage library
            raise UnreadableError(f"the bag cannot be opened ({error})") from error
        return reader

    def __iter__(self) -> Iterator[tuple[Frame, Any]]:
        """Each frame with its message's header, in recorded order."""
        from rosbags.serde import SerdeError
        from rosbags.typesys import Stores, get_typestore

        types = get_typestore(Stores.ROS2_JAZZY)
        reader = self._open()
        seen: Counter[str] = Counter()
        try:
            wanted = [c for c in reader.connections if "/" + c.topic.lstrip("/") in self.cameras]
            for connection, _, data in _messages(reader, wanted):
                topic = "/" + connection.topic.lstrip("/")
                source, camera = f"{self.path}:{topic}#{seen[topic]}", self.cameras[topic]
                seen[topic] += 1
                try:
                    message: Any = types.deserialize_cdr(data, connection.msgtype)
                except (SerdeError, AssertionError, ValueError) as error:
                    yield Frame.unreadable(source, camera.kind, f"the message is damaged ({error})"), None
                else:
                    yield read_message(source, message, camera), message.header
        finally:
            reader.close()
        if seen.total() < self.count:
            raise UnreadableError(f"the bag ends after {seen.total()} of its {self.count} images")


def _messages(reader: Any, connections: list[Any]) -> Iterator[Any]:
    try:
        yield from reader.messages(connections)
    except Exception as error:  # as in Bag._open
        raise UnreadableError(f"the rest of the bag is damaged ({error})") from error
