"""Cameras on their side or upside down, and videos with rotation metadata."""

import struct
from pathlib import Path

import numpy as np
import pytest
from sites import K, save, write_video

from fg_core.rig import load_draft
from fg_tools.sources import open_camera

STORED = np.zeros((120, 160, 3), np.uint8)
STORED[:40, :40] = 255


def phone_video(clockwise):
    """An MP4 whose track header has the display matrix of ISO/IEC 14496-12."""
    path = write_video(Path("phone.mp4"), [STORED] * 2, codec="mp4v")
    data = bytearray(path.read_bytes())
    cos, sin = (round(f(np.radians(clockwise))) << 16 for f in (np.cos, np.sin))
    matrix = (cos, sin, 0, -sin, cos, 0, 0, 0, 1 << 30)
    struct.pack_into(">9i", data, data.rindex(b"tkhd") + 44, *matrix)
    path.write_bytes(data)


def first_frame(**keys):
    rig = save({"cameras": [{"name": "a", "source": "phone.mp4", **keys}]}, Path("rig.yaml"))
    return next(iter(open_camera(*load_draft(rig).cameras)))[1]


def assert_turned(image, clockwise):
    np.testing.assert_array_equal(image > 127, np.rot90(STORED, -clockwise // 90) > 127)


@pytest.mark.parametrize("clockwise", [0, 90, 180, 270])
def test_video_is_turned_as_a_player_shows_it(clockwise):
    phone_video(clockwise)
    assert_turned(first_frame(), clockwise)
    assert_turned(first_frame(autorotate=False), 0)


def test_video_is_read_in_the_orientation_that_was_calibrated():
    phone_video(90)
    assert_turned(first_frame(intrinsics={"width": 160, "height": 120, "K": K.tolist()}), 0)
    assert_turned(first_frame(intrinsics={"width": 120, "height": 160, "K": K.tolist()}), 90)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_caliscope_calibrates_the_stored_frames_whatever_its_rotation_count(count):
    phone_video(180)
    Path("array.toml").write_text(
        f"[cameras.0]\nsize = [160, 120]\nrotation_count = {count}\nmatrix = {K.tolist()}\n"
    )
    assert_turned(first_frame(intrinsics="array.toml"), 0)
    np.testing.assert_array_equal(load_draft("rig.yaml").cameras[0].intrinsics.K, K)
