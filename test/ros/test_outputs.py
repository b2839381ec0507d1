"""What a running graph publishes."""

from types import SimpleNamespace

import numpy as np
import pytest
from ros.site import CLOUD, OUTPUTS, Site, cloud_points, with_stamp
from ros.support import START_NS, Feeder, diagnosis, set_parameter

from fg_core import messages
from fg_ros.images import IMAGE, ImageReader
from fg_ros.interfaces import make
from fg_tools import Pipeline

ZONES = [{"name": "middle", "min": [0.5, 0.5, 0.2], "max": [3.5, 4.7, 1.5]}]
SETS = 30


@pytest.fixture(scope="module")
def feeder(tmp_path_factory):
    with Site() as site:
        folder = tmp_path_factory.mktemp("rig")
        yield Feeder(site, folder, edit=lambda rig: rig.update(zones=ZONES)).start()


@pytest.fixture(scope="module")
def played(feeder):
    """Every topic's message, and the offline result, for each of the first sets."""
    site, pipeline, steps = feeder.site, Pipeline.from_file(feeder.rig_path), []
    # A camera has learned from a frame once its mask is out, and only then is the next one sent.
    masks = {name: site.listen(f"/fg3d/{name}/mask", IMAGE) for name in feeder.names}
    heard = masks | {
        # Half of them best effort: subscribers may choose.
        topic: site.listen(f"/fg3d/{topic}", kind, reliable=bool(i % 2))
        for i, (topic, kind) in enumerate(OUTPUTS.items())
    }
    events = site.listen("/fg3d/events", "fg3d/msg/ZoneEvent")
    site.wait(lambda: site.node.count_subscribers("/fg3d/cam1/blobs") == 2)
    site.wait_for_graph(feeder.names)
    for _ in range(SETS):
        feeder.send()
        step = {topic: feeder.answer(each) for topic, each in heard.items()}
        step["occupied"], step["frame"] = feeder.answer(feeder.clouds), feeder.frame
        step["offline"] = pipeline.step(feeder.frame.images, (feeder.stamp_ns - START_NS) / 10**9)
        steps.append(step)
    return SimpleNamespace(steps=steps, last=steps[-1], events=events)


def test_the_nodes_give_exactly_what_the_offline_pipeline_gives(played):
    for step in played.steps:
        offline, volume = step["offline"], messages.VolumeReader()(step["volume"])
        np.testing.assert_array_equal(volume.indices, offline.volume.indices)
        # A kernel from the cache may round differently from one that has just been compiled.
        assert np.mean(volume.colours == offline.volume.colours) > 0.99
        np.testing.assert_array_equal(volume.known, offline.volume.known)
        for topic, image in [
            ("cam1/probability", offline.evidence[0].probability),
            ("cam1/feedback", offline.feedback[0]),
            ("cam1/mask", offline.masks[0]),
        ]:
            assert step[topic].encoding == "mono8"
            np.testing.assert_array_equal(ImageReader()(step[topic]), image)
    tracks = messages.read_tracks_3d(played.last["tracks"])
    expected = played.last["offline"].tracks
    np.testing.assert_allclose(
        [t.position for t in tracks], [t.position for t in expected], atol=0.01
    )


def test_tracks_cloud_floor_and_markers_are_where_the_people_are(played, feeder):
    last, grid = played.last, feeder.room.grid
    truth = np.array(list(last["frame"].positions.values()))
    found = np.array([t.position for t in messages.read_tracks_3d(last["tracks"])])
    assert len(found) == len(truth)
    assert np.linalg.norm(found[:, None, :2] - truth[:, :2], axis=2).min(axis=0).max() < 0.2

    assert last["occupied"].header.frame_id == "world"
    points = cloud_points(last["occupied"])
    np.testing.assert_allclose(points, last["offline"].volume.points, atol=1e-5)

    floor = last["floor"]
    cells = np.reshape(floor.data, (floor.info.height, floor.info.width))
    x, y = (truth[:, :2] / grid.voxel_size).astype(int).T
    assert cells[y, x].tolist() == [100] * len(truth)
    assert np.mean(cells == 0) > 0.5

    boxes = [m.pose.position for m in last["markers"].markers if m.ns == "boxes"]
    np.testing.assert_allclose([(p.x, p.y, p.z) for p in boxes], found)


def test_2d_tracks_and_blobs_cover_the_silhouettes(played):
    truth = played.last["frame"].mask(0) > 0
    blobs = messages.read_blobs(played.last["cam1/blobs"])
    tracks = messages.read_tracks_2d(played.last["cam1/tracks"])
    for boxes in (blobs.boxes, [track.box for track in tracks]):
        covered = np.zeros_like(truth)
        for left, top, width, height in np.maximum(np.round(boxes), 0).astype(int):
            covered[top : top + height, left : left + width] = True
        assert covered[truth].mean() > 0.85
        assert covered.sum() < 4 * truth.sum()


def test_zones_and_events_name_the_tracks_inside(played):
    [zone], [expected] = messages.read_zones(played.last["zones"]), played.last["offline"].zones
    assert (zone.status, zone.track_ids) == ("occupied", expected.track_ids)
    assert zone.track_ids
    entered = {event.track_id for event in played.events if event.kind == "enter"}
    assert entered >= set(zone.track_ids)
    assert all(messages.stamp_ns(event) >= START_NS for event in played.events)


def test_diagnostics_give_rates_skew_disagreement_and_latency(played, feeder):
    heard = feeder.site.listen("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")

    def skewed(name, image, stamp_ns):
        feeder.site.send(name, image, stamp_ns + 7_000_000 * (name == "cam3"))
        return True

    def newest(name):
        lines = [s for m in heard for s in m.status if s.name == name]
        return {value.key: value.value for value in lines[-1].values} if lines else {}

    feeder.run_until(lambda: newest("fg3d/fusion: cam3").get("skew_ms") == "7", skewed)
    assert float(feeder.run_until(lambda: newest("fg3d/fusion: cam3").get("disagreement"))) < 0.3
    feeder.run_until(lambda: "latency_ms" in newest("fg3d/fusion: fusion"))
    feeder.run_until(lambda: float(newest("fg3d/camera_cam3: cam3").get("rate_hz", 0)) > 0)
    feeder.run_until(lambda: int(newest("fg3d/camera_cam3: cam3")["frames"]) > SETS)


def test_a_prior_on_its_topic_empties_the_room_until_it_is_taken_back(played, feeder):
    site, grid = feeder.site, feeder.room.grid
    publisher = site.publisher("/fg3d/prior", "fg3d/msg/Prior", latched=True)

    def send(values):
        probability = make.sequence(values, np.float32)
        shape = np.array(grid.shape, np.uint32)
        publisher.publish(make("fg3d/msg/Prior", shape=shape, probability=probability))

    send(np.zeros(grid.shape))
    feeder.run_until(lambda: feeder.clouds[-1].width == 0)
    send(np.zeros(7))
    send(None)
    feeder.run_until(lambda: feeder.clouds[-1].width > 100)


def test_parameters_are_described_and_checked(played, feeder):
    site, kind = feeder.site, "rcl_interfaces/srv/DescribeParameters"
    names = ["tracking.max_coast_s", "tracking.assignment"]
    coast, choice = site.call("/fg3d/tracker/describe_parameters", kind, names=names).descriptors
    assert "lost track" in coast.description
    assert (coast.floating_point_range[0].from_value, coast.read_only) == (0, False)
    assert "optimal" in choice.additional_constraints

    assert set_parameter(site, "tracker", "tracking.max_coast_s", 0).successful
    assert "thesis" in set_parameter(site, "camera_cam1", "camera.shadows", "best").reason
    assert not set_parameter(site, "tracker", "tracking.max_coast_s", -1.0).successful
    assert not set_parameter(site, "camera_cam1", "camera.method", "median").successful


def test_when_all_cameras_stop_every_output_says_unknown(played, feeder):
    site, heard = feeder.site, feeder.site.heard
    unknown = site.listen("/fg3d/unknown", CLOUD, latched=True)
    feeder.run_until(lambda: heard["/fg3d/tracks"][-1].tracks and unknown)
    feeder.step()
    seen_before = unknown[-1].width
    for node in ("fusion", "tracker_cam1"):
        assert set_parameter(site, node, "sync.stale_s", 0.2).successful
    site.wait(lambda: not heard["/fg3d/tracks"][-1].tracks)
    site.wait(lambda: not heard["/fg3d/cam1/tracks"][-1].tracks)
    # Each topic arrives in its own time.
    site.wait(lambda: feeder.clouds[-1].width == 0)
    assert with_stamp(feeder.clouds, feeder.stamp_ns).width > 0
    site.wait(lambda: set(heard["/fg3d/floor"][-1].data) == {-1})
    site.wait(lambda: heard["/fg3d/tracks"][-1].known_fraction == 0)
    site.wait(lambda: heard["/fg3d/zones"][-1].zones[0].status == "unknown")
    site.wait(lambda: "unknown" in [marker.text for marker in heard["/fg3d/markers"][-1].markers])
    site.wait(lambda: unknown[-1].width > 2 * seen_before)
    diagnosis(site, "fg3d/fusion: fusion", "no sets")
