import av
import cv2
import numpy as np
import pytest
from sites import write_video

from fg_core.errors import InputError
from fg_core.rig import load_rig
from fg_tools.sources import read_frames
from fg_tools.sources.sets import open_footage
from fg_tools.sources.video import Video
from fg_tools.threads import ahead, behind


def flat(value, size=(48, 64)):
    return np.full((*size, 3), value, np.uint8)


def write_images(folder, names):
    folder.mkdir(exist_ok=True)
    for value, name in enumerate(names):
        (folder / name).write_bytes(cv2.imencode(".png", flat(value))[1])
    return folder


def values(spec):
    return [int(image[0, 0, 0]) for _, image in read_frames(spec)]


@pytest.mark.parametrize(
    "names",
    [
        ["f1.png", "f2.PNG", "f10.png", "f100.png"],
        ["9.75.png", "10.png", "10.25.png", "10.5.png"],
        ["a.png", "B.png", "c.png", "d.png"],
        ["1_9.png", "1_10.png", "2_1.png", "10_0.png"],
    ],
)
def test_folders_are_read_in_natural_order(tmp_path, names):
    assert values(write_images(tmp_path / "vidéo [1]", names)) == [0, 1, 2, 3]


def test_stray_files_are_not_frames(tmp_path):
    folder = write_images(
        tmp_path / "in", ["1.png", "2.png", "3.png", "._1.png", "preview.png", "2 (copy).png"]
    )
    (folder / "Thumbs.db").touch()
    (folder / "4.png").mkdir()
    assert values(folder) == [0, 1, 2]


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        (["l1.png", "l2.png", "r1.png", "r2.png"], "l*.png"),
        (["1.png", "2.png", "1.bmp", "2.bmp"], "*.png"),
    ],
)
def test_two_series_in_a_folder_need_a_glob(tmp_path, names, pattern):
    folder = write_images(tmp_path / "take [2]", names)
    with pytest.raises(InputError, match=r"several series.*glob"):
        values(folder)
    assert values(folder / pattern) == [0, 1]


def test_a_lost_or_damaged_image_leaves_a_gap_in_time(tmp_path, caplog):
    folder = write_images(tmp_path / "in", [f"{n}0.png" for n in range(1, 11) if n != 4])
    (folder / "70.png").write_bytes(b"")
    assert [round(t * 25) for t, _ in read_frames(folder)] == [0, 1, 2, 4, 5, 7, 8, 9]
    assert "70.png" in caplog.text


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "MJPG"), ("a.mp4", "mp4v"), ("a%d é.mkv", "FFV1")]
)
def test_a_video_is_timed_by_its_rate_unless_told_otherwise(tmp_path, name, codec):
    path = write_video(
        tmp_path / f"new{name[-4:]}", [flat(20 * n) for n in range(8)], 30, codec
    ).rename(tmp_path / name)
    np.testing.assert_allclose([t for t, _ in read_frames(path)], np.arange(8) / 30)
    times, images = zip(*read_frames(path, fps=5, grey=True), strict=True)
    np.testing.assert_allclose(times, np.arange(8) / 5)
    np.testing.assert_allclose([image[9, 9] for image in images], 20 * np.arange(8), atol=5)


def write_h264(path, images, counts, **tags):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 25)
        stream.height, stream.width = images[0].shape[:2]
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        for count, image in zip(counts, images, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = count
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_frames_that_a_recorder_dropped_leave_a_gap_in_time(tmp_path, name):
    counts = [*range(20), *range(23, 40)]
    path = write_h264(tmp_path / name, [flat(5 * n) for n in counts], counts)
    fps = Video(path, None, False).fps
    times = [time_s for time_s, _ in read_frames(path)]
    np.testing.assert_allclose(times, np.divide(counts, 25), atol=0.1 / fps)


def test_a_damaged_frame_of_a_video_keeps_its_place_in_time(tmp_path):
    path = write_video(tmp_path / "a.avi", [flat(20 * n) for n in range(8)], 25, "MJPG")
    with av.open(str(path)) as container:
        start, size = [(packet.pos, packet.size) for packet in container.demux()][3]
    data = bytearray(path.read_bytes())
    data[start : start + size] = bytes(size)
    path.write_bytes(data)
    assert [round(t * 25) for t, _ in read_frames(path)] == [0, 1, 2, 4, 5, 6, 7]


@pytest.mark.parametrize("tags", [{}, {"colorspace": 1}, {"color_range": 2}])
def test_a_video_that_is_scaled_as_yuv_has_the_colours_of_its_full_frames(tmp_path, tags):
    colours = np.random.default_rng(0).integers(40, 215, (6, 8, 3), np.uint8)
    path = write_h264(tmp_path / "a.mp4", [cv2.resize(colours, (200, 120))], [0], **tags)
    [(_, encoded)], [(_, full)] = Video(path, None, False).encoded(), read_frames(path)
    expected = cv2.resize(full, (50, 30), interpolation=cv2.INTER_AREA)
    errors = np.abs(encoded.at_least(30, 50).astype(int) - expected)
    assert errors.max() <= 4
    assert errors.mean() < 1


def test_a_video_that_is_cut_short_says_so(tmp_path, caplog):
    noise = np.random.default_rng(0).integers(0, 255, (40, 48, 64, 3), np.uint8)
    path = write_video(tmp_path / "a.avi", noise)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 15 < len(values(path)) < 25
    assert "of its 40 frames" in caplog.text


@pytest.mark.parametrize(
    "name", ["gone.avi", "empty.mp4", "notes.txt", "empty.png", "folder", "*.jpg"]
)
def test_what_holds_no_frames_is_refused_by_name(tmp_path, name):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "empty.png").touch()
    (tmp_path / "notes.txt").write_text("Recorded on a Monday.\n" * 400)
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError) as error:
        values(tmp_path / name)
    assert name in str(error.value)


def test_threads_keep_order_and_pass_on_errors():
    def numbers():
        yield from range(20)
        raise InputError("the end")

    seen = []
    with pytest.raises(InputError, match="the end"), behind(seen.append) as hand_over:
        for number in ahead(numbers()):
            hand_over(number)
    assert seen == list(range(20))
    with pytest.raises(ZeroDivisionError), behind(lambda number: 1 / number) as hand_over:
        hand_over(0)


def test_real_avi_files_with_reordered_frames_stay_in_step(data):
    footage = open_footage(load_rig(data / "multi/chair/rig.yaml"))
    numbers = [[shot.number for shot in shots.items] for shots in footage.until(1)]
    assert numbers == [[n] * 4 for n in range(50)]
