"""One camera node, with this test in the place of the driver and of fusion."""

import os
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from ros.site import DIAGNOSTICS, SUPPORT_PATH, Site, with_stamp, write_rig
from ros.support import (
    START_NS,
    STEP_NS,
    diagnosis,
    one_node,
    set_parameter,
)

from fg_core import messages
from fg_core.evidence import LEARN, PROTECT
from fg_ros.images import COMPRESSED, IMAGE, ImageReader
from fg_ros.interfaces import interface, make

TRIGGER = "std_srvs/srv/Trigger"
LEFT, RIGHT = np.s_[60:130, 30:90], np.s_[60:130, 160:220]
WALL = cv2.GaussianBlur(
    np.random.default_rng(0).integers(60, 180, (192, 256, 3), np.uint8), (0, 0), 2
)


def scene(*places):
    image = WALL.copy()
    for place in places:
        image[place] = (20, 30, 220)
    return image


def rig_in(folder):
    cv2.imwrite(str(folder / "wall.png"), WALL)
    entry = {"topic": "/cam/image_raw", "background": "wall.png", "model": "models/cam.npz"}
    cameras = [
        {"name": "cam", "pose": "tf", **entry},
        {"name": "other", "pose": "tf", "topic": "/other/image_raw"},
    ]
    volume = {"min": [0, 0, 0], "max": [2, 2, 2], "voxel_size": 0.1}
    return write_rig({"volume": volume, "cameras": cameras}, folder)


class Driver:
    def __init__(self, site, folder):
        self.site, self.rig_path, self.stamp_ns = site, rig_in(folder), START_NS
        self.probabilities = site.listen("/fg3d/cam/probability", IMAGE)
        self.masks = site.listen("/fg3d/cam/mask", IMAGE)
        self.process = None

    def start(self, *ros):
        if self.process:
            assert self.site.stop(self.process) == 0
        self.process = self.site.start(*one_node(self.rig_path, "camera_cam", ros=ros))
        self.connect()
        return self

    def connect(self, kind=IMAGE, **qos):
        publisher = self.site.publisher("/cam/image_raw", kind, **qos)
        self.site.wait(publisher.get_subscription_count, 900)
        self.site.wait(lambda: self.site.node.count_publishers("/fg3d/cam/mask"))
        time.sleep(1)

    def stream_until_heard(self):
        """A node loses frames while it changes QoS, so wait for a few seconds of answers."""
        heard = len(self.probabilities)

        def send():
            message = messages.image_message(make, self.header(), WALL)
            self.site.publisher("/cam/image_raw").publish(message)
            return len(self.probabilities) >= heard + 30

        self.site.wait(send, step_s=0.1)

    def header(self, frames=1):
        self.stamp_ns += frames * STEP_NS
        return make.header(self.stamp_ns, "optical")

    def show(self, image, feedback=None, message=None, frames=1):
        """The foreground that the camera finds by itself, as a function of a place."""
        message = message or messages.image_message(make, self.header(frames), image)
        self.site.publisher("/cam/image_raw").publish(message)
        answer = self.site.wait(lambda: with_stamp(self.probabilities, self.stamp_ns), 30)
        assert answer.header.frame_id == "optical"
        if feedback is not None:
            back = cv2.resize(
                feedback, (answer.width, answer.height), interpolation=cv2.INTER_NEAREST
            )
            reply = messages.image_message(make, answer.header, back)
            self.site.publisher("/fg3d/cam/feedback").publish(reply)
        self.site.wait(lambda: with_stamp(self.masks, self.stamp_ns), 30)
        found = cv2.resize(ImageReader()(answer), (256, 192)) > 127
        return lambda place: found[place].mean()

    def call(self, name, kind=TRIGGER, **fields):
        return self.site.call(f"/fg3d/cam/{name}", kind, **fields)

    def learn_empty_wall(self):
        assert self.call("reset_model").success
        for _ in range(40):
            self.show(WALL)


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with Site() as site:
        yield Driver(site, tmp_path_factory.mktemp("rig")).start()


@pytest.fixture
def fusion(driver):
    """A feedback publisher, for as long as one test runs."""
    publisher = driver.site.publisher("/fg3d/cam/feedback", reliable=False)
    driver.site.wait(publisher.get_subscription_count)
    time.sleep(1)
    yield
    driver.site.drop_publisher("/fg3d/cam/feedback")
    driver.learn_empty_wall()


def feedback_image(learn, protect):
    feedback = np.full((192, 256), 128, np.uint8)
    feedback[learn], feedback[protect] = LEARN, PROTECT
    return feedback


def test_with_no_fusion_the_camera_goes_on_alone(driver):
    found = driver.show(scene(LEFT))
    assert found(LEFT) > 0.9
    assert found(RIGHT) == 0


def test_feedback_changes_what_the_camera_learns(driver, fusion):
    for _ in range(75):
        found = driver.show(scene(LEFT, RIGHT), feedback_image(learn=LEFT, protect=RIGHT))
    assert found(LEFT) < 0.1
    assert found(RIGHT) > 0.9


def test_late_feedback_is_applied_to_the_frame_that_it_belongs_to(driver, fusion):
    site, headers = driver.site, []
    for image in (scene(LEFT), scene(RIGHT)):
        headers.append(driver.header())
        site.publisher("/cam/image_raw").publish(messages.image_message(make, headers[-1], image))
    site.wait(lambda: with_stamp(driver.probabilities, driver.stamp_ns))
    no_opinion = np.full((192, 256), 128, np.uint8)
    site.publisher("/fg3d/cam/feedback").publish(
        messages.image_message(make, headers[0], no_opinion)
    )
    mask = ImageReader()(site.wait(lambda: with_stamp(driver.masks, driver.stamp_ns - STEP_NS)))
    assert mask[LEFT].mean() > 230
    assert not mask[RIGHT].any()

    assert with_stamp(driver.masks, driver.stamp_ns) is None
    assert set_parameter(site, "camera_cam", "sync.feedback_wait_s", 0.1).successful
    alone = ImageReader()(site.wait(lambda: with_stamp(driver.masks, driver.stamp_ns)))
    assert alone[RIGHT].mean() > 230
    assert set_parameter(site, "camera_cam", "sync.feedback_wait_s", 60).successful


def test_a_frame_that_fusion_leaves_out_does_not_hold_up_the_next(tmp_path):
    with Site() as site:
        requests = site.listen("/fg3d/cam/feedback_request", "std_msgs/msg/Header")
        publishers = [site.publisher(topic) for topic in ("/cam/image_raw", "/fg3d/cam/feedback")]
        site.start(*one_node(rig_in(tmp_path), "camera_cam"))
        site.wait(lambda: all(each.get_subscription_count() for each in publishers), 900)
        time.sleep(1)
        for second in range(3):
            site.send("cam", scene(LEFT) + second, START_NS + second * 25 * STEP_NS)
            time.sleep(0.2)
        site.wait(lambda: requests and requests[-1].stamp.sec == START_NS // 10**9 + 2, 20)


def test_a_parameter_set_while_running_reaches_the_stage(driver):
    shaded = WALL.copy()
    shaded[LEFT] = WALL[LEFT] * 0.7
    assert set_parameter(driver.site, "camera_cam", "camera.shadows", "off").successful
    assert driver.show(shaded)(LEFT) > 0.8
    assert set_parameter(driver.site, "camera_cam", "camera.shadows", "thesis").successful
    assert driver.show(shaded)(LEFT) < 0.2
    assert set_parameter(driver.site, "camera_cam", "camera.shadows", "auto").successful


def test_a_frozen_model_learns_nothing(driver, fusion):
    assert driver.call("freeze_model", "std_srvs/srv/SetBool", data=True).success
    for _ in range(75):
        found = driver.show(scene(LEFT), feedback_image(learn=LEFT, protect=RIGHT))
    assert found(LEFT) > 0.9
    assert driver.call("freeze_model", "std_srvs/srv/SetBool", data=False).success


@pytest.mark.parametrize("encoding", ["rgb8", "bgra8", "padded", "bayer_rggb8", "rgb16"])
def test_encodings_give_the_same_foreground(driver, encoding):
    image = scene(RIGHT)
    mosaic = image[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = image[::2, ::2, 2], image[1::2, 1::2, 0]
    pixels = {
        "rgb8": image[..., ::-1],
        "bgra8": cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        "padded": np.pad(image.reshape(192, -1), ((0, 0), (0, 5))),
        "bayer_rggb8": mosaic,
        "rgb16": np.ascontiguousarray(image[..., ::-1].astype("<u2") << 4).view(np.uint8),
    }[encoding]
    message = messages.image_message(make, driver.header(), pixels.reshape(192, -1))
    message.width, message.encoding = 256, encoding.replace("padded", "bgr8")
    found = driver.show(None, message=message)
    assert found(RIGHT) > 0.9
    assert found(LEFT) < 0.02


def test_the_camera_follows_its_publisher_to_another_qos_and_type(driver):
    driver.site.drop_publisher("/cam/image_raw")
    diagnosis(driver.site, "fg3d/camera_cam: cam", "no publisher")
    driver.connect(COMPRESSED, reliable=False)
    data = make.sequence(cv2.imencode(".png", scene(LEFT))[1], np.uint8)
    message = make(COMPRESSED, header=driver.header(), format="png", data=data)
    assert driver.show(None, message=message)(LEFT) > 0.9
    assert diagnosis(driver.site, "fg3d/camera_cam: cam", "")[1]["reliable"] == "False"

    driver.site.drop_publisher("/cam/image_raw")
    driver.connect(reliable=True)
    assert driver.show(scene(RIGHT))(RIGHT) > 0.9
    assert diagnosis(driver.site, "fg3d/camera_cam: cam", "")[1]["reliable"] == "True"


def test_a_large_jpeg_gives_a_mask_of_its_own_size(driver):
    driver.site.drop_publisher("/cam/image_raw")
    driver.connect(COMPRESSED)
    try:
        data = cv2.imencode(".jpg", cv2.resize(scene(LEFT), (1280, 960)))[1]
        for _ in range(3):
            fields = {"format": "jpeg", "data": make.sequence(data, np.uint8)}
            driver.show(None, message=make(COMPRESSED, header=driver.header(), **fields))
        assert driver.probabilities[-1].width == 320
        mask = ImageReader()(driver.masks[-1])
        assert mask.shape == (960, 1280)
        assert mask[::5, ::5][LEFT].mean() > 230
        assert mask[::5, ::5][RIGHT].mean() < 5
    finally:
        driver.site.drop_publisher("/cam/image_raw")
        driver.connect()


def test_a_camera_that_publishes_only_compressed_images_is_heard(driver):
    site, topic = driver.site, "/cam/image_raw/compressed"
    site.drop_publisher("/cam/image_raw")
    data = make.sequence(cv2.imencode(".png", scene(LEFT))[1], np.uint8)
    heard = len(driver.masks)

    def send():
        message = make(COMPRESSED, header=driver.header(), format="png", data=data)
        site.publisher(topic, COMPRESSED).publish(message)
        return driver.masks[heard:]

    assert ImageReader()(site.wait(send, step_s=0.1)[0])[LEFT].mean() > 230
    site.drop_publisher(topic)
    driver.connect()
    driver.stream_until_heard()


STOCK_DRIVER = """
import signal, sys, time, numpy, rclpy
from ros.site import qos
from fg_core.messages import image_message
from fg_ros.interfaces import make

rclpy.init()
message = image_message(make, make.header(1, "stock"), numpy.zeros((576, 768, 3), numpy.uint8))
node = rclpy.create_node("driver")
publisher = node.create_publisher(type(message), "/cam/image_raw", qos(sys.argv[1] == "True"))
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
try:
    for number in range(1, 3000):
        message.header.stamp = make.time(number * 200_000_000)
        publisher.publish(message)
        time.sleep(0.2)
finally:
    node.destroy_node()
"""


@pytest.mark.parametrize("reliable", [True, False])
def test_a_driver_with_stock_dds_is_heard_or_told_what_to_do(driver, reliable):
    site, heard = driver.site, len(driver.probabilities)
    site.drop_publisher("/cam/image_raw")
    stock = {name: value for name, value in os.environ.items() if "PROFILES_FILE" not in name}
    command = [sys.executable, "-c", STOCK_DRIVER, str(reliable)]
    with subprocess.Popen(command, env=stock | SUPPORT_PATH) as process:
        try:
            if reliable:
                site.wait(lambda: len(driver.probabilities) > heard + 20)
                stamps = [messages.stamp_ns(m) for m in driver.probabilities[-15:]]
                assert set(np.diff(stamps)) == {200_000_000}
            else:
                lines = site.listen("/diagnostics", DIAGNOSTICS)
                site.wait(lambda: lines and "PROFILES_FILE=/" in lines[-1].status[0].message)
        finally:
            process.terminate()
    site.wait(lambda: not site.node.count_publishers("/cam/image_raw"))
    driver.connect()
    driver.stream_until_heard()
    driver.learn_empty_wall()


def test_under_overload_old_frames_are_dropped_and_counted(driver):
    for _ in range(20):
        driver.show(WALL)
    before = diagnosis(driver.site, "fg3d/camera_cam: cam", "")[1]
    node = driver.site.node_processes()["cam"]
    node.suspend()
    for _ in range(30):
        driver.stamp_ns += STEP_NS
        driver.site.send("cam", WALL, driver.stamp_ns)
    node.resume()
    driver.site.wait(lambda: with_stamp(driver.masks, driver.stamp_ns))
    after = diagnosis(driver.site, "fg3d/camera_cam: cam", "dropping frames")[1]
    done, lost = (int(after[key]) - int(before[key]) for key in ("frames", "lost"))
    assert lost >= 10
    assert done + lost == 30


def test_still_objects_are_found_while_frames_go_on(driver):
    driver.start()
    for image, seconds in ((WALL, 10), (scene(RIGHT), 8)):
        for _ in range(5 * seconds):
            driver.show(image, frames=5)
    kind = interface("fg3d/srv/FindStillObjects")
    client = driver.site.node.create_client(kind, "/fg3d/cam/find_still_objects")
    driver.site.wait(client.service_is_ready)
    future = client.call_async(kind.Request())
    while not future.done():
        driver.show(scene(RIGHT))
    [found] = future.result().objects
    np.testing.assert_allclose(found.box, (160, 60, 60, 70), atol=4)
    assert found.age_s == pytest.approx(8, abs=1)
    assert len(found.outline) >= 8


def test_a_saved_model_is_loaded_on_request_and_after_a_restart(driver):
    # The node has saved the model that it trained on the rig's background.
    driver.show(WALL)
    path = driver.rig_path.parent / "models" / "cam.npz"
    driver.site.wait(path.exists)
    path.unlink()
    refused = driver.call("load_model")
    assert not refused.success
    assert "cam.npz" in refused.message

    assert driver.call("reset_model").success
    for _ in range(40):
        driver.show(scene(LEFT))
    assert driver.call("save_model").success
    driver.learn_empty_wall()
    assert driver.show(scene(LEFT))(LEFT) > 0.9
    assert driver.call("load_model").success
    assert driver.show(scene(LEFT))(LEFT) == 0

    driver.start()
    found = driver.show(scene(LEFT, RIGHT))
    assert found(LEFT) == 0
    assert found(RIGHT) > 0.9
    path.unlink()


def test_parameters_choose_the_method(driver):
    driver.start("-p", "camera.method:=median", "-p", "camera.scale:=0.25")
    assert driver.show(scene(LEFT))(LEFT) > 0.8
    assert driver.probabilities[-1].width == 64
    assert driver.call("save_model").success
    with np.load(driver.rig_path.parent / "models" / "cam.npz") as saved:
        assert any("median" in str(saved[key]) for key in saved if saved[key].size == 1)


def test_a_misspelt_parameter_is_refused_in_one_line(driver):
    # The driver's node still runs, so this one needs a namespace of its own.
    misspelt = ["-p", "camera.methd:=median", "-r", "__ns:=/elsewhere"]
    command = one_node(driver.rig_path, "camera_cam", ros=misspelt)
    ended = subprocess.run(command, capture_output=True, text=True, timeout=600)
    _, line = ended.stderr.splitlines()
    assert ended.returncode == 1
    assert "camera.methd" in line
    assert "Did you mean method?" in line
