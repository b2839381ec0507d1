"""What comes from the rest of a ROS system: CameraInfo, /clock, TF and message_filters."""

import subprocess
import time
from importlib.util import find_spec

import numpy as np
import pytest
from ros.site import LIVE, Site, rig_with_topics, write_rig
from ros.support import Feeder, diagnosis, set_parameter, small_room
from scipy.spatial.transform import Rotation

from fg_core import messages
from fg_ros.images import ImageReader, bridge
from fg_ros.interfaces import make

INFO, TF = "sensor_msgs/msg/CameraInfo", "tf2_msgs/msg/TFMessage"


def needs(package):
    return pytest.mark.skipif(find_spec(package) is None, reason=f"{package} is not installed")


def info_of(camera, binning=1):
    lens = camera.intrinsics
    full = lens.resized(lens.width * binning, lens.height * binning)
    fields = {"width": full.width, "height": full.height, "k": full.K.ravel(), "d": list(full.D)}
    return make(INFO, distortion_model=lens.model, binning_x=binning, binning_y=binning, **fields)


def transform_of(camera, metres_per_unit=1):
    x, y, z, w = Rotation.from_matrix(camera.pose.R.T).as_quat()
    transform = make(
        "geometry_msgs/msg/Transform",
        translation=make.vector(camera.pose.position / metres_per_unit),
        rotation=make("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w),
    )
    fields = {"header": make.header(0, "world"), "child_frame_id": camera.name}
    return make("geometry_msgs/msg/TransformStamped", transform=transform, **fields)


def test_camera_info_calibrates_and_a_zero_k_is_named(tmp_path):
    def without_intrinsics(rig):
        for camera in rig["cameras"]:
            del camera["intrinsics"]

    with Site() as site:
        feeder = Feeder(site, tmp_path, small_room(3), without_intrinsics)
        first, second, third = feeder.room.cameras
        site.publisher("/cam1/camera_info", INFO, latched=True).publish(info_of(first))
        feeder.start()

        def driver(*_):
            site.publisher("/cam2/camera_info", INFO, reliable=False).publish(info_of(second, 2))
            site.publisher("/cam3/camera_info", INFO).publish(third_info)

        third_info = make(INFO, width=256, height=192)
        line = feeder.run_until_diagnosed("fg3d/fusion: cam3", "uncalibrated: cam3", driver)
        assert " K" in line.message
        third_info = info_of(third)
        feeder.run_until_diagnosed("fg3d/fusion: cam3", "ok", driver)
        assert feeder.run(20, driver) == 1


def test_simulated_time_keeps_a_paused_scene_and_drops_a_stale_one(tmp_path):
    with Site() as site:
        feeder = Feeder(site, tmp_path, small_room(3)).start("--use-sim-time")
        clock = site.publisher("/clock", "rosgraph_msgs/msg/Clock")

        def tick(_=None, __=None, stamp_ns=0):
            clock.publish(make("rosgraph_msgs/msg/Clock", clock=make.time(stamp_ns)))

        assert feeder.run(20, tick) == 1
        assert set_parameter(site, "fusion", "sync.stale_s", 0.5).successful
        time.sleep(2)
        assert messages.stamp_ns(feeder.clouds[-1]) == feeder.stamp_ns

        tick(stamp_ns=feeder.stamp_ns + 5 * 10**9)
        site.wait(lambda: feeder.clouds[-1].width == 0)
        assert messages.time_s(feeder.clouds[-1]) - feeder.stamp_ns / 1e9 == pytest.approx(
            5, abs=0.1
        )

        feeder.stamp_ns -= 60 * 10**9
        assert feeder.run(20, tick) == 1
        diagnosis(site, "fg3d/fusion: fusion", "ok")


@pytest.mark.parametrize(
    ("setting", "package"),
    [("sync.policy=exact", "message_filters"), ("cameras.cam1.pose=tf", "tf2_ros")],
)
def test_a_feature_whose_package_is_missing_names_it(tmp_path, setting, package):
    if find_spec(package):
        pytest.skip(f"{package} is installed")
    rig = write_rig(rig_with_topics(small_room(), tmp_path), tmp_path)
    ended = subprocess.run(
        [*LIVE, rig, "--set", setting], capture_output=True, text=True, timeout=60
    )
    [line] = ended.stderr.splitlines()
    assert ended.returncode == 1
    assert package in line


@needs("tf2_ros")
def test_poses_come_from_tf_and_frames_go_to_it(tmp_path):
    def two_from_tf(rig):
        for camera in rig["cameras"][:2]:
            camera["pose"] = "tf"

    with Site() as site:
        feeder = Feeder(site, tmp_path, small_room(3), two_from_tf).start()
        first, second, third = feeder.room.cameras
        static = site.listen("/tf_static", TF, latched=True)
        [own] = site.wait(lambda: static)[0].transforms
        assert own.child_frame_id == "fg3d/cam3"
        expected = transform_of(third).transform
        for part, axes in (("translation", "xyz"), ("rotation", "xyzw")):
            found, wanted = (
                [getattr(getattr(t, part), a) for a in axes] for t in (own.transform, expected)
            )
            np.testing.assert_allclose(np.outer(found, found), np.outer(wanted, wanted), atol=1e-6)

        heard = site.listen("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")

        def says(words):
            lines = [s for m in heard for s in m.status if s.name == "fg3d/fusion: cam2"]
            return lines and words in lines[-1].message

        feeder.run_until(lambda: says("no transform from 'world' to 'cam2'"))
        publisher = site.publisher("/tf_static", TF, latched=True)
        publisher.publish(make(TF, transforms=[transform_of(first), transform_of(second, 0.001)]))
        feeder.run_until(lambda: says("millimetres"))
        publisher.publish(make(TF, transforms=[transform_of(first), transform_of(second)]))
        feeder.run_until(lambda: says("ok"))
        moving = site.listen("/tf", TF)
        assert feeder.run(30) == 1
        feeder.run_until(lambda: moving and len(moving[-1].transforms) == 2)
        feeder.step()
        frames = site.wait(
            lambda: messages.stamp_ns(moving[-1].transforms[0]) == feeder.stamp_ns and moving[-1]
        )
        assert all(t.child_frame_id.startswith("fg3d/track_") for t in frames.transforms)
        assert_at_the_people([t.transform.translation for t in frames.transforms], feeder)


def assert_at_the_people(points, feeder):
    found = np.array([(point.x, point.y) for point in points])
    truth = np.array(list(feeder.frame.positions.values()))[:, :2]
    assert np.linalg.norm(found[:, None] - truth, axis=2).min(axis=0).max() < 0.3


@needs("vision_msgs")
def test_tracks_are_published_as_detections(tmp_path):
    with Site() as site:
        detections = site.listen("/fg3d/detections", "vision_msgs/msg/Detection3DArray")
        feeder = Feeder(site, tmp_path).start()
        feeder.run(20)
        found = feeder.answer(detections).detections
        assert sorted(each.id for each in found) == ["1", "2"]
        assert all(1.3 < each.bbox.size.z < 2.1 for each in found)
        assert_at_the_people([each.bbox.center.position for each in found], feeder)


@needs("message_filters")
@pytest.mark.parametrize(("policy", "skew_ns"), [("exact", 0), ("approximate", 4_000_000)])
def test_the_policies_of_message_filters_fuse_sets(tmp_path, policy, skew_ns):
    with Site() as site:
        feeder = Feeder(site, tmp_path, small_room(3)).start(f"--set=sync.policy={policy}")

        def skewed(name, image, stamp_ns):
            site.send(name, image, stamp_ns + skew_ns * feeder.names.index(name))
            return True

        assert feeder.run(20, skewed) == 1
        feeder.send(lambda name, *_: name == "cam2")
        with pytest.raises(TimeoutError):
            feeder.answer(feeder.clouds, limit_s=3)


@needs("cv_bridge")
@pytest.mark.parametrize("encoding", ["mono8", "bgr8", "rgb8", "bgra8", "rgba8"])
def test_cv_bridge_converts_as_bags_are_converted(encoding):
    from fg_core.decoding import ImageDecoder

    channels = 1 if encoding == "mono8" else len(encoding) - 1
    pixels = np.random.default_rng(0).integers(0, 256, (6, 9, channels), np.uint8).squeeze()
    message = bridge().cv2_to_imgmsg(pixels, encoding)
    np.testing.assert_array_equal(ImageReader()(message), ImageDecoder().decode(message))
