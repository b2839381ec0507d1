"""Our types survive the trip through serialised messages, in rosbags' classes and in rclpy's."""

import tracemalloc
from dataclasses import asdict, replace

import cv2
import numpy as np
import pytest
import v1_bag
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from fg_core import messages
from fg_core.blobs import Blobs
from fg_core.bodies import STANDING_BODY
from fg_core.errors import InputError
from fg_core.evidence import Evidence
from fg_core.grid import Grid
from fg_core.messages import cdr
from fg_core.messages.packing import pack, pack_jpeg
from fg_core.tracks import Track2D, Track3D
from fg_core.volume import Volume
from fg_core.zone import ZoneEvent, ZoneState

STAMP = 1_800_000_000_250_000_000
GRID = Grid((-1.0, 2.0, 0.0), (6, 5, 4), 0.5)


class Bags:
    def __init__(self):
        self.store = get_typestore(Stores.ROS2_JAZZY)
        for name, text in messages.definitions().items():
            self.store.register(get_types_from_msg(text, name))
        self.make = messages.Factory(self.store.types.__getitem__)

    def serialise(self, message):
        return bytes(self.store.serialize_cdr(message, message.__msgtype__))

    def trip(self, message):
        return self.store.deserialize_cdr(self.serialise(message), message.__msgtype__)

    def read(self, data, type_name):
        return self.store.deserialize_cdr(data, type_name)


class Rclpy:
    def __init__(self):
        pytest.importorskip("fg3d.msg")
        self.cdr = pytest.importorskip("rclpy.serialization")
        self.make = pytest.importorskip("fg_ros.interfaces").make
        self.serialise = self.cdr.serialize_message

    def trip(self, message):
        return self.cdr.deserialize_message(self.serialise(message), type(message))

    def read(self, data, type_name):
        return self.cdr.deserialize_message(data, type(self.make(type_name)))


@pytest.fixture(scope="module", params=[Bags, Rclpy])
def library(request):
    library = request.param()
    library.header = library.make.header(STAMP, "world")
    return library


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def test_evidence_is_exact_and_keeps_its_ignored_object(library):
    sent = Evidence(noise(48, 64), True, noise(48, 64) // 128, 0.02, 0.003, noise(6, 8, 3))
    sent = replace(sent, detectability=noise(6, 8), vouched=False, condition="dark")
    write, read = messages.EvidenceWriter(library.make), messages.EvidenceReader()
    first, second = (read(library.trip(write(library.header, sent, (64, 48)))) for _ in range(2))
    np.testing.assert_equal(asdict(first), asdict(sent))
    assert second.ignored is first.ignored
    assert second.detectability is first.detectability
    assert first.probability.flags.writeable


def test_plain_evidence_is_unvouched_unless_the_reader_is_told_otherwise(library):
    plain = messages.EvidenceWriter(library.make)(library.header, Evidence(noise(4, 4)), (4, 4))
    assert not messages.EvidenceReader()(library.trip(plain.evidence)).vouched
    assert messages.EvidenceReader(plain_is_vouched=True)(library.trip(plain.evidence)).vouched


@pytest.mark.parametrize("shape", [(72, 96), (135, 241)])
def test_detectability_that_must_shrink_for_a_network_is_nowhere_raised(library, shape):
    detectability = 128 + noise(*shape) // 2
    detectability[:, :20] = 255
    detectability[33, 47] = detectability[-1, -1] = 0
    sent = Evidence(noise(8, 8), detectability=detectability)
    message = messages.EvidenceWriter(library.make, network=True)(library.header, sent, (8, 8))
    arrived = messages.EvidenceReader()(library.trip(message)).detectability
    assert arrived.size < detectability.size
    enlarged = cv2.resize(arrived, shape[::-1], interpolation=cv2.INTER_NEAREST)
    assert np.all(enlarged <= detectability)
    assert np.all(enlarged[:, :8] == 255)


@pytest.fixture(scope="module")
def huge():
    """A few kilobytes that unpack to 192 MB."""
    return pack(Bags().make, np.zeros((12_000, 16_000), np.uint8))


def refused_within_a_megabyte(read, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError):
            read(message)
        return tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("field", ["probability", "ignored", "colour", "detectability"])
def test_evidence_with_a_huge_image_is_refused_before_it_is_unpacked(huge, field):
    make = Bags().make
    message = messages.EvidenceWriter(make)(make.header(1, ""), Evidence(noise(8, 8)), (8, 8))
    setattr(message if field == "detectability" else message.evidence, field, huge)
    assert refused_within_a_megabyte(messages.EvidenceReader(), message)


def test_a_jpeg_that_is_larger_than_its_message_says_is_not_decoded():
    packed = pack_jpeg(Bags().make, np.zeros((2000, 2000, 3), np.uint8))
    packed.width = packed.height = 8
    assert refused_within_a_megabyte(messages.unpack, packed)


def test_the_worst_frame_and_its_feedback_fit_a_slow_network(library):
    probability = noise(576, 768)
    probability[:192], probability[192:256], probability[256:320] = 0, 128, 255
    sent = Evidence(probability, colour=noise(144, 192, 3), detectability=noise(72, 96))
    there = messages.EvidenceWriter(library.make, network=True)(library.header, sent, (768, 576))
    back = messages.feedback_message(library.make, library.header, probability)
    assert sum(len(library.serialise(m)) for m in (there, back)) * 8 * 25 < 4.2e6
    arrived = messages.EvidenceReader()(library.trip(there)).probability
    for image in (arrived, messages.unpack(library.trip(back).feedback)):
        assert image.shape == probability.shape
        np.testing.assert_array_equal(image[:320], probability[:320])


@pytest.mark.parametrize("damage", [{"height": 9}, {"format": "png"}, {"width": 2**31}])
def test_a_damaged_packed_image_is_refused(library, damage):
    packed = pack(library.make, noise(8, 8))
    for field, value in damage.items():
        setattr(packed, field, value)
    with pytest.raises(InputError, match="damaged"):
        messages.unpack(packed)


@pytest.mark.parametrize("count", [0, 3])
def test_volume_is_exact_and_keeps_its_known_object(library, count):
    indices = (noise(count, 3) % 4).astype(np.int16)
    colours = noise(count, 3) if count else None
    labels, known = np.arange(count, dtype=np.int32), noise(*GRID.shape) > 99
    sent = Volume(STAMP / 10**9, GRID, indices, labels, colours, known)
    write, read = messages.VolumeWriter(library.make), messages.VolumeReader()
    first, second = (read(library.trip(write(library.header, sent))) for _ in range(2))
    np.testing.assert_equal(asdict(first), asdict(sent))
    assert second.known is first.known


def one_voxel():
    unresolved = np.array([[5, 4, 3]], np.int16)
    indices, labels = np.array([[1, 2, 3]], np.int16), np.zeros(1, np.int32)
    return Volume(STAMP / 10**9, GRID, indices, labels, None, np.ones(GRID.shape, bool), unresolved)


def test_an_unresolved_voxel_is_unknown_in_both_volume_messages(library):
    sent, write = one_voxel(), messages.VolumeWriter(library.make)
    full = messages.VolumeReader(GRID)(library.trip(write.full(library.header, sent)))
    np.testing.assert_equal(asdict(full), asdict(sent))
    plain = messages.VolumeReader(GRID)(library.trip(write(library.header, sent)))
    assert np.argwhere(~plain.known).tolist() == [[5, 4, 3]]


def test_bodies_reach_the_tracker_exactly_and_impossible_ones_are_refused(library):
    bodies = np.random.default_rng(0).random(2 * 28, np.float32).view(STANDING_BODY)
    write, read = messages.VolumeWriter(library.make), messages.VolumeReader(GRID)
    sent = replace(one_voxel(), bodies=bodies)
    assert read(library.trip(write.full(library.header, sent))).bodies.tobytes() == bodies.tobytes()
    for stature_m in (-1, np.nan):
        bodies["stature_m"][1] = stature_m
        with pytest.raises(InputError, match="bodies"):
            read(write.full(library.header, sent))


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("indices", [6, 0, 0]),
        ("indices", [0, -1, 0]),
        ("indices", [1, 2]),
        ("unresolved", [0, 0, 4]),
        ("labels", [2**30]),
        ("labels", []),
        ("colours", [1, 2, 3, 4, 5, 6]),
        ("shape", [4000, 4000, 12]),
        ("coverage", None),
    ],
)
def test_a_volume_that_would_overrun_an_array_is_refused(huge, field, values):
    make = Bags().make
    message = messages.VolumeWriter(make).full(make.header(1, ""), one_voxel())
    setattr(message, field, huge if values is None else np.array(values))
    assert refused_within_a_megabyte(messages.VolumeReader(GRID), message)


@pytest.mark.parametrize(
    "damage", [{"width": 2**31}, {"height": 2}, {"labels": np.array([0, 1])}, {"boxes": np.ones(3)}]
)
def test_blobs_that_do_not_fit_their_image_are_refused(damage):
    make, runs = Bags().make, np.array([[2, 1, 3], [4, 1, 2]])
    blobs = Blobs(0.0, 64, 48, np.array([[1, 2, 3, 4]]), np.array([9]), 2, runs, np.zeros(2), None)
    with pytest.raises(InputError):
        messages.read_blobs(
            replace(messages.blobs_message(make, make.header(1, ""), blobs), **damage)
        )


def test_a_bag_of_the_first_release_opens_whole(library):
    expected, today, heard = v1_bag.EXPECTED, Bags().store, {}
    for connection, data in v1_bag.records():
        # ROS refuses to play a message whose type has another hash.
        assert connection.digest == today.hash_rihs01(connection.msgtype)
        topic = connection.topic.removeprefix("/fg3d/")
        heard.setdefault(topic, []).append(library.read(data, connection.msgtype))
    assert {topic: len(each) for topic, each in heard.items()} == expected["counts"]

    volumes = list(map(messages.VolumeReader(), heard["volume"]))
    evidence = map(messages.EvidenceReader(), heard["cam1/evidence"])
    [flat] = messages.read_tracks_2d(heard["cam1/tracks"][-1])
    [solid] = messages.read_tracks_3d(heard["tracks"][-1])
    assert expected == {
        "counts": expected["counts"],
        "voxels": [len(volume.indices) for volume in volumes],
        "known": [volume.known.sum() for volume in volumes],
        "probability_sums": [each.probability.sum() for each in evidence],
        "feedback_sums": [messages.unpack(m.feedback).sum() for m in heard["cam1/packed_feedback"]],
        "blob_areas": [messages.read_blobs(m).areas.tolist() for m in heard["cam1/blobs"]],
        "last_box": list(flat.box),
        "last_position": list(solid.position),
    }
    [zone], event = messages.read_zones(heard["zones"][-1]), heard["events"][0]
    assert (zone.status, zone.track_ids) == ("occupied", (solid.id,))
    assert messages.read_zone_event(event).kind == "enter"
    prior = messages.read_prior(heard["prior"][0], Grid((0, 0, 0), (2, 1, 2), 1))
    assert prior.tolist() == [[[0, 0.25]], [[0.5, 1]]]


def test_cloud_holds_finite_points_with_packed_rgb(library):
    points, bgr = np.array([[1.0, 2, 3], [4, 5, 6]]), np.array([[1, 2, 255], [9, 8, 7]], np.uint8)
    cloud = library.trip(messages.cloud_message(library.make, library.header, points, bgr))
    rows = np.frombuffer(cloud.data, "<f4").reshape(cloud.width, -1)
    assert [(f.name, f.offset) for f in cloud.fields] == [("x", 0), ("y", 4), ("z", 8), ("rgb", 12)]
    assert np.isfinite(rows).all()
    np.testing.assert_array_equal(rows[:, :3], points)
    assert rows.view("<u4")[:, 3].tolist() == [0xFF0201, 0x070809]


def test_floor_is_indexed_by_rows_of_y(library):
    cells = np.full((5, 6), -1, np.int8)
    cells[1, 4] = 100
    floor = library.trip(messages.floor_message(library.make, library.header, GRID, cells))
    assert (floor.info.width, floor.info.height, floor.info.origin.position.x) == (6, 5, -1)
    assert (floor.data[1 * 6 + 4], floor.data[0]) == (100, -1)


def test_blobs_and_tracks_are_exact(library):
    make, header = library.make, library.header
    boxes, runs = np.array([[1, 2, 3, 4]]), np.array([[2, 1, 3], [4, 1, 2]])
    blobs = Blobs(STAMP / 10**9, 64, 48, boxes, np.array([9]), 2, runs, np.zeros(2), noise(2, 3))
    arrived = messages.read_blobs(library.trip(messages.blobs_message(make, header, blobs)))
    np.testing.assert_equal(asdict(arrived), asdict(blobs))

    flat = Track2D(3, (1, 2, 3, 4), (5, 6), 7, 8, True)
    [arrived] = messages.read_tracks_2d(
        library.trip(messages.tracks_2d_message(make, header, [flat]))
    )
    np.testing.assert_equal(asdict(arrived), asdict(flat))

    solid = Track3D(3, (1, 2, 3), (4, 5, 6), (7, 8, 9), 1.5, np.diag([1.0, 2, 3]), 7, 8, False)
    message = messages.tracks_3d_message(make, header, [solid], 0.5)
    [arrived] = messages.read_tracks_3d(library.trip(message))
    np.testing.assert_equal(asdict(arrived), asdict(solid))


def test_zones_and_events_keep_their_stamp_and_fields(library):
    state = ZoneState("cell", "occupied", 0.1, 0.9, (4, 7))
    zones = library.trip(messages.zones_message(library.make, library.header, [state]))
    assert messages.stamp_ns(zones) == STAMP
    assert (zones.zones[0].status, list(zones.zones[0].track_ids)) == ("occupied", [4, 7])
    event = ZoneEvent(0.0, "cell", 4, "enter")
    event = library.trip(messages.zone_event_message(library.make, library.header, event))
    assert (event.zone, event.track_id, event.kind) == ("cell", 4, "enter")


def test_a_damaged_packed_image_does_not_spoil_the_next():
    make, image = cdr.make_plain, noise(40, 50)
    cut = pack(make, image)
    cut.data = cut.data[:-20]
    with pytest.raises(InputError):
        messages.unpack(cut)
    np.testing.assert_array_equal(messages.unpack(pack(make, image)), image)


def test_a_message_that_is_cut_short_anywhere_is_none():
    make, kind = cdr.make_plain, "fg3d/msg/FullEvidence"
    message = messages.EvidenceWriter(make)(make.header(STAMP, "a"), Evidence(noise(4, 5)), (5, 4))
    data = cdr.serialise(message, kind)
    assert messages.stamp_ns(cdr.deserialise(data, kind)) == STAMP
    assert all(cdr.deserialise(data[:end], kind) is None for end in range(len(data) - 3))
