"""The files of a bag, each read by itself.

metadata.yaml is used only to list them. rosbags' reader of whole folders skips a topic whose QoS
there differs from the file's, and unpacks all of a file-compressed bag before it reads any.
"""

import io
import shutil
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

import zstandard
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from fg_core.documents import parse_yaml, read_text
from fg_core.errors import InputError

SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_BLOCK_BYTES = 1 << 20
_TAIL_BYTES = 16 << 20
"""Holds the index at the end of an MCAP file of about 100 GB. A longer one costs a second pass."""


class TopicCount(NamedTuple):
    """One topic of one file."""

    topic: str
    type: str
    messages: int


def storage_files(folder: Path) -> list[Path]:
    """In recorded order: as metadata.yaml lists them or, if the recorder was killed, by name."""
    metadata = folder / "metadata.yaml"
    if not metadata.exists():
        files = {path for path in folder.iterdir() if path.name.endswith(SUFFIXES)}
        # `ros2 bag play` leaves an unpacked copy beside each compressed file.
        files -= {path.with_name(f"{path.name}.zstd") for path in files}
        return sorted(files, key=lambda p: (len(name := p.name.removesuffix(".zstd")), name))
    try:
        listed = parse_yaml(read_text(metadata), metadata)["rosbag2_bagfile_information"]
        paths = [folder / PurePosixPath(name).name for name in listed["relative_file_paths"]]
    except (LookupError, TypeError):
        raise InputError(f"{metadata} lists no files: delete it to read those beside it") from None
    for path in paths:
        if not path.is_file() or not path.name.endswith(SUFFIXES):
            raise InputError(f"{metadata} lists {path.name}, which is no MCAP or SQLite file here")
    return paths


def open_storage(path: Path, unpacked: "UnpackedFiles") -> "StorageFile":
    """A reader for one of `storage_files`."""
    if path.name.endswith(".mcap.zstd"):
        return _CompressedMcap(path)
    return _CompressedSqlite(path, unpacked) if path.suffix == ".zstd" else StorageFile(path)


class StorageFile:
    """An .mcap or .db3 file. Several passes over it may be under way at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._reader = self._open()
        self.topics = [
            TopicCount(_absolute(c.topic), c.msgtype, c.msgcount)
            for c in self._reader.connections
            if c.ext.serialization_format == "cdr"
        ]
        self.duration_ns: int = self._reader.metadata.duration

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, str, int, bytes]]:
        """(topic, type, log time in ns, serialised message), in order of log time."""
        if any(each.topic in topics and each.messages for each in self.topics):
            for connection, logged_ns, data in self._read(topics):
                yield _absolute(connection.topic), connection.msgtype, logged_ns, data

    def close(self) -> None:
        """Release the file."""
        self._reader.close()

    def _open(self) -> Any:
        return _opened((McapReader if self.path.suffix == ".mcap" else Sqlite3Reader)(self.path))

    def _read(self, topics: Collection[str]) -> Iterator[Any]:
        if isinstance(self._reader, Sqlite3Reader) or self._reader.chunks:
            yield from self._reader.messages(_connections(self._reader, topics))
            return
        # An MCAP file with no index is scanned, so each pass needs its own place in the file.
        # Its messages are in the order of writing, which is not quite that of their log times.
        reader = self._open()
        try:
            yield from reader.messages_scan(_connections(reader, topics))
        finally:
            reader.close()


class _CompressedMcap(StorageFile):
    """Decompressed as it is read: once for its index, and once for each pass."""

    def _open(self) -> Any:
        self._packed = _ZstdPath(self.path)
        return _opened(McapReader(self._packed))  # type: ignore[arg-type]

    def _read(self, topics: Collection[str]) -> Iterator[Any]:
        reader = _opened(McapReader(self._packed))  # type: ignore[arg-type]
        try:
            # Going by the index would seek backwards wherever chunks overlap in time.
            yield from reader.messages_scan(_connections(reader, topics))
        finally:
            reader.close()


class _CompressedSqlite(StorageFile):
    """SQLite needs a real file, so this one is unpacked while it is read."""

    def __init__(self, path: Path, unpacked: "UnpackedFiles") -> None:
        self._unpacked = unpacked
        super().__init__(path)
        self._reader.close()

    def close(self) -> None:
        pass

    def _open(self) -> Any:
        return _opened(Sqlite3Reader(self._unpacked.path_of(self.path)))

    def _read(self, topics: Collection[str]) -> Iterator[Any]:
        reader = self._open()
        try:
            yield from reader.messages(_connections(reader, topics))
        finally:
            reader.close()


class UnpackedFiles:
    """A temporary folder that holds one unpacked file at a time.

    A pass that is still reading an earlier file keeps it, as Linux does any open file.
    """

    def __init__(self) -> None:
        self._folder: TemporaryDirectory[str] | None = None
        self._source: Path | None = None

    def path_of(self, packed: Path) -> Path:
        """Where the content of a .zstd file is, until the next call."""
        if self._folder is None or packed != self._source:
            self.close()
            self._folder = TemporaryDirectory(prefix="fg3d-bag-")
            try:
                with (
                    _decompressed(packed) as source,
                    Path(self._folder.name, "bag.db3").open("wb") as target,
                ):
                    shutil.copyfileobj(source, target, _BLOCK_BYTES)
            except OSError as error:
                parent = Path(self._folder.name).parent
                self.close()
                raise InputError(
                    f"cannot unpack it into {parent} ({error.strerror}): set TMPDIR to a folder "
                    "with more room"
                ) from None
            self._source = packed
        return Path(self._folder.name, "bag.db3")

    def close(self) -> None:
        """Delete the folder."""
        if self._folder is not None:
            self._folder.cleanup()
        self._folder = self._source = None


class _ZstdPath:
    """Stands in for the path of the uncompressed file. It keeps that file's size and its end."""

    def __init__(self, path: Path) -> None:
        self.path, self.size = path, 0
        blocks: deque[bytes] = deque(maxlen=_TAIL_BYTES // _BLOCK_BYTES)
        with _decompressed(path) as stream:
            while block := stream.read(_BLOCK_BYTES):
                blocks.append(block)
                self.size += len(block)
        self.tail = b"".join(blocks)

    def open(self, mode: str) -> BinaryIO:
        return io.BufferedReader(_ZstdFile(self))

    def __str__(self) -> str:
        return str(self.path)


class _ZstdFile(io.RawIOBase):
    """Reads forwards at the speed of decompression. A seek backwards starts again from the top."""

    def __init__(self, packed: _ZstdPath) -> None:
        self._packed, self._position = packed, 0
        self._stream = _decompressed(packed.path)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._packed.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        in_tail = self._position - (self._packed.size - len(self._packed.tail))
        if in_tail >= 0:
            data = self._packed.tail[in_tail : in_tail + len(buffer)]
        else:
            if self._position < self._stream.tell():
                self._stream.close()
                self._stream = _decompressed(self._packed.path)
            self._stream.seek(self._position)
            data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._stream.close()
        super().close()


def _decompressed(path: Path) -> Any:
    return zstandard.ZstdDecompressor().stream_reader(path.open("rb"), read_across_frames=True)


def _opened(reader: Any) -> Any:
    reader.open()
    return reader


def _connections(reader: Any, topics: Collection[str]) -> list[Any]:
    return [each for each in reader.connections if _absolute(each.topic) in topics]


def _absolute(topic: str) -> str:
    return "/" + topic.removeprefix("/")
