"""A bag's topics and messages."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import zstandard
from zstandard import ZstdError

from fg_core.documents import user_path
from fg_core.errors import InputError
from fg_core.footage import check_not_url
from fg_core.messages.cdr import deserialise
from fg_core.sync import SECOND
from fg_tools.bags.storage import SUFFIXES, StorageFile, UnpackedFiles, open_storage, storage_files

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
TF_TYPE = "tf2_msgs/msg/TFMessage"
MAX_MESSAGE_BYTES = 256 << 20
"""A compressed message that unpacks to more than this counts as damaged."""
_BLOCK_BYTES = 1 << 20


def is_bag(path: Path) -> bool:
    """Judged by the name, or by what a folder holds."""
    if path.is_dir():
        return (path / "metadata.yaml").exists() or bool(storage_files(path))
    return path.name.endswith((*SUFFIXES, ".bag"))


class Bag:
    """A ROS 2 bag in MCAP or SQLite: its folder, or one file of it. It is read as a stream."""

    def __init__(self, path: str | Path) -> None:
        check_not_url(str(path), Path())
        self.path = path = user_path(path)
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        if path.name == "metadata.yaml":
            path = path.parent
        if path.suffix == ".bag" and path.is_file():
            raise InputError(f"{path} is a ROS 1 bag: convert it with `rosbags-convert`")
        if not is_bag(path):
            raise InputError(f"{path} is no bag: give a bag's folder, or an .mcap or .db3 file")
        self._files: list[StorageFile] = []
        self._unpacked = UnpackedFiles()
        for part in storage_files(path) if path.is_dir() else [path]:
            try:
                self._files.append(open_storage(part, self._unpacked))
            except Exception as error:  # Each storage library has its own errors.
                self.close()
                advice = ". If it was cut off, try `mcap recover`" * (".mcap" in part.suffixes)
                raise InputError(
                    f"{part} cannot be read as a bag: {str(error).rstrip('.')}{advice}"
                ) from None
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        for topic, kind, count in (each for file in self._files for each in file.topics):
            self.types[topic] = kind
            self.counts[topic] += count
        self.duration_s = sum(file.duration_ns for file in self._files) / SECOND

    def topics(self, *types: str) -> list[str]:
        """The topics of these types that have messages."""
        return sorted(t for t, kind in self.types.items() if kind in types and self.counts[t])

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """(topic, log time in ns, message) in recorded order. A damaged message is None."""
        for file in self._files:
            try:
                for topic, kind, logged_ns, data in file.messages(topics):
                    yield topic, logged_ns, self._decoded(data, kind)
            except Exception as error:
                raise InputError(f"{file.path} cannot be read to its end: {error}") from None

    def first(self, topic: str) -> Any:
        """The first readable message of a topic, or None."""
        return next((m for _, _, m in self.messages([topic]) if m is not None), None)

    def close(self) -> None:
        """Release the files."""
        while self._files:
            self._files.pop().close()
        self._unpacked.close()

    def _decoded(self, data: bytes, kind: str) -> Any:
        try:
            # A single file does not say whether its messages are compressed. CDR starts with 0.
            if data[:4] == zstandard.FRAME_HEADER:
                with zstandard.ZstdDecompressor().stream_reader(data) as stream:
                    data = _read_at_most(stream, MAX_MESSAGE_BYTES)
        except ZstdError:
            return None
        return deserialise(data, kind)


def _read_at_most(stream: Any, limit: int) -> bytes:
    blocks = islice(iter(lambda: stream.read(_BLOCK_BYTES), b""), limit // _BLOCK_BYTES)
    return b"".join(blocks)
