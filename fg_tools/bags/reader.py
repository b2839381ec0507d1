"""A bag's topics and messages."""

import struct
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from rosbags import rosbag2
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from fg_core.errors import InputError
from fg_core.sync import SECOND

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
TF_TYPE = "tf2_msgs/msg/TFMessage"


def is_bag(path: Path) -> bool:
    """Judged by the name, or by what a folder holds."""
    return path.suffix in (".mcap", ".db3", ".bag") or (path.is_dir() and bool(_parts(path)))


def _parts(folder: Path) -> list[Path]:
    """The folder itself or, if the recorder was killed before it wrote metadata, its files."""
    if (folder / "metadata.yaml").exists():
        return [folder]
    files = [path for path in folder.iterdir() if path.suffix in (".mcap", ".db3")]
    return sorted(files, key=lambda path: (len(path.name), path.name))


class Bag:
    """A ROS 2 bag in MCAP or SQLite: its folder, or one file of it. It is read as a stream."""

    def __init__(self, path: str | Path) -> None:
        self.path = path = Path(path)
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if path.name == "metadata.yaml":
            path = path.parent
        if path.suffix == ".bag" and path.is_file():
            raise InputError(f"{path} is a ROS 1 bag: convert it with `rosbags-convert`")
        if not is_bag(path):
            raise InputError(f"{path} is no bag: give a bag's folder, or an .mcap or .db3 file")
        self._readers = []
        for part in _parts(path) if path.is_dir() else [path]:
            try:
                reader = rosbag2.Reader(part)
                reader.open()
            except Exception as error:  # Each storage library has its own errors.
                mend = ". If it was cut off, try `mcap recover`" * (part.suffix != ".db3")
                raise InputError(
                    f"{part} cannot be read as a bag: {str(error).rstrip('.')}{mend}"
                ) from None
            self._readers.append(reader)
        # Only standard types are read, so a bag's other types cannot get in the way.
        self._store = get_typestore(Stores.ROS2_JAZZY)
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        for reader in self._readers:
            for connection in reader.connections:
                self.types[_absolute(connection.topic)] = connection.msgtype
                self.counts[_absolute(connection.topic)] += connection.msgcount
        self.duration_s = sum(reader.duration for reader in self._readers) / SECOND

    def topics(self, *types: str) -> list[str]:
        """The topics of these types that have messages."""
        return sorted(t for t, kind in self.types.items() if kind in types and self.counts[t])

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """(topic, log time in ns, message) in recorded order. A damaged message is None."""
        for reader in self._readers:
            connections = [c for c in reader.connections if _absolute(c.topic) in topics]
            try:
                for connection, logged_ns, data in (
                    reader.messages(connections) if connections else ()
                ):
                    yield _absolute(connection.topic), logged_ns, self._decoded(data, connection)
            except Exception as error:
                raise InputError(f"{self.path} is damaged: {error}") from None

    def first(self, topic: str) -> Any:
        """The first readable message of a topic, or None."""
        return next((m for _, _, m in self.messages([topic]) if m is not None), None)

    def close(self) -> None:
        """Release the files."""
        while self._readers:
            self._readers.pop().close()

    def _decoded(self, data: bytes, connection: Any) -> Any:
        try:
            return self._store.deserialize_cdr(data, connection.msgtype)
        except (SerdeError, AssertionError, ValueError, IndexError, struct.error):
            return None


def _absolute(topic: str) -> str:
    return "/" + topic.removeprefix("/")
