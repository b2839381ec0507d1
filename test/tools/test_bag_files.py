"""Bags as rosbag2 compresses, splits and describes them."""

import re
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
import zstandard
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from sites import STORE, bag_messages, rig_data, save, write_bag

from fg_core.errors import InputError
from fg_core.rig import load_draft
from fg_tools.bags import storage
from fg_tools.bags.reader import Bag
from fg_tools.sources import open_cameras

STORAGES = pytest.mark.parametrize("plugin", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])
TOPICS = ["/cam2/image_raw", "/cam3/camera_info"]


def content(messages):
    return [(t, ns, bytes(STORE.serialize_cdr(m, m.__msgtype__))) for t, ns, m in messages]


def expected(frames):
    return content(each for each in bag_messages(frames) if each[0] in TOPICS)


def read(path):
    with closing(Bag(path)) as bag:
        return content(bag.messages(TOPICS))


def write_compressed(path, plugin, mode, messages):
    writer, connections = Writer(path, version=8, storage_plugin=plugin), {}
    writer.set_compression(mode, CompressionFormat.ZSTD)
    with writer:
        for topic, logged_ns, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
            writer.write(connections[topic], logged_ns, STORE.serialize_cdr(message, kind))
    return next(each for each in path.iterdir() if each.name != "metadata.yaml")


@STORAGES
def test_qos_in_the_metadata_may_differ_from_the_files(plugin, tmp_path):
    metadata = write_bag(tmp_path / "bag", bag_messages(2), plugin) / "metadata.yaml"
    never = "{sec: 0, nsec: 0}"
    qos = (
        f"[{{history: 1, depth: 5, reliability: 1, durability: 2, deadline: {never}, lifespan: "
        f"{never}, liveliness: 1, liveliness_lease_duration: {never}, "
        "avoid_ros_namespace_conventions: false}]"
    )
    text, count = re.subn("(offered_qos_profiles:).*", rf'\1 "{qos}"', metadata.read_text())
    metadata.write_text(text)
    assert count and read(metadata.parent) == expected(2)


@STORAGES
@pytest.mark.parametrize("mode", [CompressionMode.MESSAGE, CompressionMode.FILE])
def test_compressed_bag_is_read_from_its_folder_or_its_file(plugin, mode, tmp_path):
    file = write_compressed(tmp_path / "bag", plugin, mode, bag_messages(2))
    assert file.name.endswith(".zstd") == (mode == CompressionMode.FILE)
    assert read(file.parent) == read(file) == expected(2)
    (file.parent / "metadata.yaml").unlink()
    assert read(file.parent) == expected(2)


@pytest.mark.parametrize(("plugin", "most"), [(StoragePlugin.MCAP, 0), (StoragePlugin.SQLITE3, 1)])
def test_file_compressed_bag_is_never_unpacked_whole(plugin, most, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    monkeypatch.setattr(storage, "_TAIL_BYTES", storage._BLOCK_BYTES)
    scratch.mkdir(), Path("bag").mkdir()
    messages = list(bag_messages(36))
    for part in range(3):
        own = messages[len(messages) * part // 3 : len(messages) * (part + 1) // 3]
        file = write_compressed(tmp_path / str(part), plugin, CompressionMode.FILE, own)
        file.rename(f"bag/bag_{part * 5}{''.join(file.suffixes)}")
    with closing(Bag("bag")) as bag:
        found = []
        for message in bag.messages(TOPICS):
            found.append(message)
            assert bag.first("/tf_static").transforms
            assert sum(path.is_file() for path in scratch.rglob("*")) <= most
    assert content(found) == expected(36) and not any(scratch.iterdir())


@pytest.mark.parametrize("name", ["cut.mcap.zstd", "cut.db3.zstd"])
@pytest.mark.parametrize("data", [b"junk", zstandard.compress(b"junk")])
def test_damaged_compressed_file_is_named(name, data):
    Path(name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name} cannot be read as a bag"):
        Bag(name)


def test_cameras_of_a_draft_get_what_the_bag_has(tmp_path):
    lacking = ("/cam2/camera_info", "/tf")
    bag = write_bag("bag", (each for each in bag_messages(3) if each[0] not in lacking))
    data = rig_data(topic="/{}/image_raw", intrinsics=None, pose=None)
    cameras, sources = open_cameras(load_draft(save(data, tmp_path / "rig.yaml")), bag)
    assert [camera.intrinsics is None for camera in cameras] == [False, True, False, False]
    assert [camera.pose for camera in cameras] == [None] * 4
    assert [round(t % 1, 3) for t, _ in sources[1]] == [0, 0.1, 0.2]
