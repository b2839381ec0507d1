import re
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from fg_core.decoding import ENCODINGS, ImageDecoder
from fg_core.errors import InputError
from fg_core.image_headers import declared_size

ROWS, COLUMNS = np.mgrid[:12, :16]
BGR = np.dstack([40 + COLUMNS, 120 + ROWS, 230 - COLUMNS]).astype(np.uint8)


def mosaic(order):
    channels = np.array(["bgr".index(letter) for letter in order]).reshape(2, 2)
    return BGR[ROWS, COLUMNS, channels[ROWS % 2, COLUMNS % 2]]


def encoded(encoding):
    """Rows of pixels in an encoding, built from the ROS definitions and BT.601."""
    name = encoding.removesuffix("8").removesuffix("16")
    name = {"1": "mono", "3": "bgr", "4": "bgra"}[name[-1]] if "uc" in name else name
    blue, green, red = np.moveaxis(BGR / 255, -1, 0)
    y = 16 + 65.481 * red + 128.553 * green + 24.966 * blue
    u = (128 - 37.797 * red - 74.203 * green + 112 * blue)[:, ::2]
    v = (128 + 112 * red - 93.786 * green - 18.214 * blue)[:, ::2]
    if name in ("yuv422", "uyvy"):
        pixels = np.dstack([u, y[:, ::2], v, y[:, 1::2]])
    elif name in ("yuv422_yuy2", "yuyv"):
        pixels = np.dstack([y[:, ::2], u, y[:, 1::2], v])
    elif name in ("nv12", "nv21"):
        pixels = np.vstack([y, np.dstack([u, v] if name == "nv12" else [v, u])[::2].reshape(6, 16)])
    elif name.startswith("bayer"):
        pixels = mosaic(name[6:])
    else:
        planes = dict(zip("bgr", np.moveaxis(BGR, -1, 0), strict=True)) | {"a": 0 * ROWS + 255}
        pixels = BGR[..., 2] if name == "mono" else np.dstack([planes[letter] for letter in name])
    return np.round(pixels).reshape(len(pixels), -1).astype(np.uint16)


def message(encoding, rows, padding=0, big=False):
    rows = np.pad(
        np.ascontiguousarray(rows).view(np.uint8), [(0, 0), (0, padding)], constant_values=7
    )
    return SimpleNamespace(
        encoding=encoding,
        width=16,
        height=12,
        step=rows.shape[1],
        is_bigendian=big,
        data=rows.tobytes(),
    )


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(("padding", "big"), [(0, False), (5, True)])
def test_every_encoding_gives_the_picture(encoding, padding, big):
    rows = encoded(encoding)
    rows = (
        (rows << 8).astype(">u2" if big else "<u2") if "16" in encoding else rows.astype(np.uint8)
    )
    image = ImageDecoder().decode(
        message(encoding.upper() if "uc" in encoding else encoding, rows, padding, big)
    )
    assert image.dtype == np.uint8 and image.flags.c_contiguous
    expected = BGR[..., 2] if encoding.startswith("mono") or encoding.endswith("c1") else BGR
    np.testing.assert_allclose(
        image, expected, atol=0 if encoding[:3] in ("rgb", "bgr", "mon") else 3
    )


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_sixteen_bit_pixels_keep_their_brightness_whatever_the_sensors_depth(bits):
    decoder, rows = ImageDecoder(), encoded("mono16") << (bits - 8)
    np.testing.assert_array_equal(decoder.decode(message("mono16", rows)), BGR[..., 2])
    np.testing.assert_array_equal(decoder.decode(message("mono16", rows >> 4)), BGR[..., 2] >> 4)


@pytest.mark.parametrize(
    ("description", "payload"),
    [
        ("png", BGR),
        ("jpeg", BGR),
        ("rgb8; png compressed bgr8", BGR),
        ("rgb8; png compressed rgb8", BGR[..., ::-1]),
        ("bgra8; png compressed bgra8", np.dstack([BGR, BGR[..., 0]])),
        ("rgb16; png compressed bgr16", BGR.astype(np.uint16) * 257),
        ("bayer_grbg8; png compressed ", mosaic("grbg")),
        ("bayer_grbg8; png compressed bayer_grbg8", mosaic("grbg")),
        ("bayer_grbg8; tiff compressed ", mosaic("grbg")),
        ("bayer_rggb8; jpeg compressed mono8", BGR[..., 0]),
        ("yuv422; jpeg compressed mono8", BGR[..., 0]),
        ("rgb8; tiff compressed ", BGR[..., ::-1]),
        ("rgb16; tiff compressed ", BGR[..., ::-1].astype(np.uint16) * 257),
        ("rgba8; tiff compressed ", np.dstack([BGR[..., ::-1], 0 * BGR[..., 0] + 255])),
        ("bgr8; tiff compressed ", BGR),
    ],
)
def test_a_compressed_images_format_describes_the_original_then_the_payload(description, payload):
    """The payloads are what compressed_image_transport's publisher gives its codecs."""
    data = cv2.imencode("." + re.search("jpeg|png|tiff", description)[0], payload)[1]
    image = ImageDecoder().decode(SimpleNamespace(format=description, data=data))
    np.testing.assert_allclose(image, payload if "mono" in description else BGR, atol=4)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tiff"])
def test_size_is_read_from_the_header_alone(suffix):
    data = cv2.imencode(suffix, BGR)[1].ravel()
    assert declared_size(data) == (16, 12)
    assert {declared_size(data[:end]) for end in range(len(data))} <= {None, (16, 12)}


def test_small_message_that_declares_a_huge_image_is_not_decoded():
    data = cv2.imencode(".jpg", BGR)[1].tobytes()
    data = data.replace(struct.pack(">BHH", 8, 12, 16), struct.pack(">BHH", 8, 12000, 16000))
    with pytest.raises(InputError, match="declares 16000×12000"):
        ImageDecoder().decode(SimpleNamespace(format="jpeg", data=data))


@pytest.mark.parametrize("picture", [BGR, BGR[..., 0]])
@pytest.mark.parametrize(
    ("min_size", "size"), [((6, 9), (16, 12)), ((5, 8), (8, 6)), ((1, 1), (4, 3))]
)
def test_jpeg_is_decoded_no_larger_than_needed(picture, min_size, size):
    packed = SimpleNamespace(format="jpeg", data=cv2.imencode(".jpg", picture)[1])
    expected = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    image = ImageDecoder().read(packed)
    assert image.shape == np.atleast_3d(picture).shape
    np.testing.assert_allclose(image.at_least(*min_size), expected, atol=4)


@pytest.mark.parametrize("encoding", ["uyvy", "yuyv", "nv12", "nv21"])
@pytest.mark.parametrize(("least", "factor"), [((32, 48), 1), ((16, 24), 4), ((5, 5), 8)])
def test_yuv_is_scaled_before_its_conversion_with_the_same_result(encoding, least, factor):
    rows, step = (96, 96) if "nv" in encoding else (64, 192)
    # Levels whose colours are not clipped, since a mean of clipped values is another mean.
    data = np.random.default_rng(0).integers(96, 160, rows * step, np.uint8)
    message = SimpleNamespace(encoding=encoding, width=96, height=64, step=step, data=data)
    full = ImageDecoder().decode(message)
    expected = cv2.resize(full, (96 // factor, 64 // factor), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(ImageDecoder().read(message).at_least(*least), expected, atol=3)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"data": b"short"}, "does not fit"),
        ({"step": 3}, "does not fit"),
        ({"width": 0}, "does not fit"),
        ({"encoding": "32FC1"}, "'32FC1' is not supported"),
        ({"encoding": "nv21", "width": 15, "height": 4}, "cannot have a size"),
        ({"format": "jpeg"}, "damaged"),
        ({"format": "jpeg", "data": b""}, "damaged"),
        ({"format": "16UC1; compressedDepth png"}, "not supported"),
    ],
)
def test_a_broken_frame_is_named(changes, problem):
    broken = SimpleNamespace(**vars(message("bgr8", BGR.reshape(12, -1))) | changes)
    with pytest.raises(InputError, match=problem):
        ImageDecoder().decode(broken)
