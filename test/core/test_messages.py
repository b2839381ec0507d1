"""Our types survive the trip through serialised messages, in rosbags' classes and in rclpy's."""

from dataclasses import asdict

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from fg_core import messages
from fg_core.blobs import Blobs
from fg_core.errors import InputError
from fg_core.evidence import Evidence
from fg_core.grid import Grid
from fg_core.messages.packing import pack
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


class Rclpy:
    def __init__(self):
        pytest.importorskip("fg3d.msg")
        self.cdr = pytest.importorskip("rclpy.serialization")
        self.make = pytest.importorskip("fg_ros.interfaces").make
        self.serialise = self.cdr.serialize_message

    def trip(self, message):
        return self.cdr.deserialize_message(self.serialise(message), type(message))


@pytest.fixture(scope="module", params=[Bags, Rclpy])
def library(request):
    library = request.param()
    library.header = library.make.header(STAMP, "world")
    return library


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def test_evidence_is_exact_and_keeps_its_ignored_object(library):
    sent = Evidence(noise(48, 64), True, noise(48, 64) // 128, 0.02, 0.003, noise(6, 8, 3))
    write, read = messages.EvidenceWriter(library.make), messages.EvidenceReader()
    first, second = (read(library.trip(write(library.header, sent, (64, 48)))) for _ in range(2))
    np.testing.assert_equal(asdict(first), asdict(sent))
    assert second.ignored is first.ignored
    assert first.probability.flags.writeable


def test_the_worst_frame_and_its_feedback_fit_a_slow_network(library):
    probability = noise(576, 768)
    probability[:192], probability[192:256], probability[256:320] = 0, 128, 255
    sent = Evidence(probability, colour=noise(144, 192, 3))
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
