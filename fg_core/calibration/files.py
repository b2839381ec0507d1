"""Calibration files: ROS, Kalibr, OpenCV, EasyMocap, Anipose and caliscope."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from xml.etree import ElementTree

import numpy as np

from fg_core.calibration.checked import compose, invert, make_pose, numbers
from fg_core.calibration.ros import intrinsics_from_info
from fg_core.camera import Pose
from fg_core.documents import MAX_DEPTH, TOO_DEEP, parse_yaml_documents, pasting_advice, read_text
from fg_core.errors import InputError
from fg_core.validation import within

# What files of one camera call each value, in lower case and without underscores.
_ALIASES = {
    "K": "cameramatrix k mtx intrinsicmatrix intrinsics intrinsic",
    "D": "distortioncoefficients distortioncoeffs distcoeffs distcoeff distortion dist d",
    "model": "distortionmodel",
    "fisheye": "fisheyemodel fisheye",
    "width": "imagewidth width",
    "height": "imageheight height",
    "size": "imagesize resolution size",
    "rotation": "rotationmatrix rotationvalues rotationvector rotation rvec rvecs rot r",
    "translation": "translationvalues translationvector translation tvec tvecs t",
    "P": "projectionmatrix",
    "rectification": "rectificationmatrix",
}


@dataclass(frozen=True)
class CalibrationRecord:
    """What a file says about one camera, unchecked and in the file's units. None where silent."""

    names: tuple[str, ...] = ()
    """What the file calls it, best name first."""
    topic: str | None = None
    size: Any = None
    K: Any = None
    model: str | None = None
    D: Any = None
    P: Any = None
    rectification: Any = None
    rotation: Any = None
    translation: Any = None
    info: Any = None
    """The CameraInfo message, if the file is a print-out of one."""
    autorotate: bool | None = None
    """False if the calibration is of videos' frames as stored, whatever their rotation metadata."""


def read_calibration(path: Path) -> list[CalibrationRecord]:
    """Every camera in a file. The format is told from the content."""
    data = _parse(path)
    records = []
    if isinstance(data, Mapping):
        data = {str(key): value for key, value in data.items()}
        with within(path):
            records = (
                [*_kalibr(data)]
                or [*_tables(data)]
                or [*_easymocap(data)]
                or _camera_info(data)
                or _single(data)
            )
    if not records:
        raise InputError(
            f"{path} holds no calibration of ROS, Kalibr, OpenCV, EasyMocap, Anipose or caliscope"
        )
    return records


def choose(
    records: list[CalibrationRecord], name: str, topic: str | None, wanted: str | None
) -> CalibrationRecord:
    """The camera called `wanted`, or else the only one, or the one with this topic or name."""
    if wanted is None and len(records) == 1:
        return records[0]
    # cam7 is the camera that a file with bare numbers calls 7.
    for key in [wanted] if wanted else [topic, name, re.sub(r"^\D+", "", name)]:
        for record in records:
            if key and _plain(key) in map(_plain, [*record.names, record.topic or ""]):
                return record
    known = ", ".join(record.names[0] for record in records if record.names) or "one, unnamed"
    raise InputError(f"no camera is called {wanted or name}: set `camera` to one of {known}")


def _plain(name: str) -> str:
    return re.sub("^0+(?=[0-9])", "", name.lower())


def _parse(path: Path) -> Any:
    text = read_text(path).lstrip()
    try:
        if text.startswith("<"):
            return _from_xml(ElementTree.fromstring(text))
        if path.suffix.lower() == ".toml":
            # tomllib takes quadratic memory for a key's parts.
            if re.search(rf"""(\.\s*([\w-]+|"[^"\n]*"|'[^'\n]*')\s*){{{MAX_DEPTH}}}""", text):
                raise RecursionError
            return tomllib.loads(text)
    except (ElementTree.ParseError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path}: {error}{pasting_advice(text)}") from None
    except RecursionError:
        raise InputError(f"{path}: {TOO_DEEP}") from None
    # `ros2 topic echo` ends each message with ---, and repeats it until it is stopped, at any
    # line. So only the first is read, and the terminal's prompt before it is not.
    first = re.split(r"(?m)^---\s*$", text[text.find("header:") :])[0]
    is_echo = "header:" in text and "binning_x:" in first
    documents = parse_yaml_documents(first if is_echo else text, path)
    if len(documents) > 1:
        raise InputError(f"{path} holds several YAML documents: keep one of them")
    return documents[0] if documents else None


def _from_xml(element: ElementTree.Element, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise RecursionError
    if len(element):
        return {child.tag: _from_xml(child, depth + 1) for child in element}
    return (element.text or "").strip().strip('"')


def _kalibr(data: Mapping[str, Any]) -> Iterator[CalibrationRecord]:
    """The world is the IMU's frame or, with no IMU, the first camera's."""
    names = [
        key for key in data if re.fullmatch("cam[0-9]+", key) and _has(data[key], "intrinsics")
    ]
    pose: Pose | None = None
    for index, name in enumerate(sorted(names, key=lambda key: int(key[3:]))):
        entry = data[name]
        if "T_cam_imu" in entry:
            pose = _homogeneous(entry["T_cam_imu"])
        elif "T_imu_cam" in entry:
            pose = invert(_homogeneous(entry["T_imu_cam"]))
        elif "T_cn_cnm1" in entry and pose:
            pose = compose(_homogeneous(entry["T_cn_cnm1"]), pose)
        else:
            pose = None if index else Pose(np.eye(3), np.zeros(3))
        fx, fy, cx, cy = numbers(numbers(entry["intrinsics"], "intrinsics")[-4:], "intrinsics", 4)
        projection = str(entry.get("camera_model") or "pinhole").lower()
        yield CalibrationRecord(
            names=(name,),
            topic=str(entry["rostopic"]) if entry.get("rostopic") else None,
            size=entry.get("resolution"),
            K=[[fx, 0, cx], [0, fy, cy], [0, 0, 1]],
            model=entry.get("distortion_model") if projection == "pinhole" else projection,
            D=entry.get("distortion_coeffs"),
            rotation=pose.R if pose else None,
            translation=pose.t if pose else None,
        )


def _homogeneous(matrix: Any) -> Pose:
    values = numbers(matrix, "a transform", 4, 4)
    return make_pose(values[:3, :3], values[:3, 3])


def _tables(data: Mapping[str, Any]) -> Iterator[CalibrationRecord]:
    """Anipose and caliscope have a TOML table for each camera."""
    tables = data["cameras"] if isinstance(data.get("cameras"), Mapping) else data
    for key, entry in tables.items():
        if _has(entry, "matrix") and not entry.get("ignore"):
            yield CalibrationRecord(
                names=(str(entry.get("name") or key), str(key)),
                size=entry.get("size"),
                K=entry["matrix"],
                model="equidistant" if entry.get("fisheye") else "plumb_bob",
                D=entry.get("distortions"),
                rotation=entry.get("rotation"),
                translation=entry.get("translation"),
                # caliscope turns frames by `rotation_count` only to find points in them, and turns
                # the points back. It decodes with PyAV, which does not apply rotation metadata.
                autorotate=False if "rotation_count" in entry else None,
            )


def _easymocap(data: Mapping[str, Any]) -> Iterator[CalibrationRecord]:
    """intri.yml and extri.yml end each key with the camera's name."""
    for name in dict.fromkeys(key[2:] for key in data if key.startswith(("K_", "T_"))):
        size = [data.get(f"{side}_{name}", -1) for side in "WH"]
        yield CalibrationRecord(
            names=(name,),
            size=None if -1 in size else size,
            K=data.get(f"K_{name}"),
            model="plumb_bob",
            D=data.get(f"dist_{name}"),
            rotation=data.get(f"R_{name}", data.get(f"Rot_{name}")),
            translation=data.get(f"T_{name}"),
        )


def _camera_info(data: Mapping[str, Any]) -> list[CalibrationRecord]:
    """A CameraInfo as `ros2 topic echo` or `rostopic echo` prints it. Its R is no pose."""
    plain = {key.lower(): value for key, value in data.items()}
    if not {"k", "r", "p", "width", "height"} <= plain.keys():
        return []
    roi = plain["roi"] if isinstance(plain.get("roi"), Mapping) else {}

    def whole(values: Mapping[str, Any], *keys: str) -> dict[str, int]:
        return {key: int(numbers(values.get(key, 0), key, 1)[0]) for key in keys}

    info = SimpleNamespace(
        **{key: plain.get(key) for key in ("k", "d", "r", "p", "distortion_model")},
        **whole(plain, "width", "height", "binning_x", "binning_y"),
        roi=SimpleNamespace(
            **whole(roi, "x_offset", "y_offset", "width", "height"),
            do_rectify=bool(roi.get("do_rectify")),
        ),
    )
    lens = intrinsics_from_info(info)
    frame = plain["header"].get("frame_id") if _has(plain.get("header"), "frame_id") else None
    names = (re.sub("(_optical)?(_frame|_link)?$", "", str(frame), count=1),) if frame else ()
    return [
        CalibrationRecord(
            names, None, [lens.width, lens.height], lens.K, lens.model, lens.D, info=info
        )
    ]


def _single(data: Mapping[str, Any]) -> list[CalibrationRecord]:
    """ROS's camera_info file, and OpenCV's FileStorage under the names that people use."""
    plain = {key.lower().replace("_", ""): value for key, value in data.items()}
    found = {
        field: next((plain[alias] for alias in aliases.split() if alias in plain), None)
        for field, aliases in _ALIASES.items()
    }
    if found["K"] is None and found["translation"] is None:
        return []
    width, height, fisheye = found.pop("width"), found.pop("height"), found.pop("fisheye")
    if width is not None:
        found["size"] = [width, height]
    if fisheye is not None:
        found["model"] = "plumb_bob" if str(fisheye).lower() in ("0", "false") else "equidistant"
    return [
        CalibrationRecord(
            names=(str(data["camera_name"]),) if "camera_name" in data else (), **found
        )
    ]


def _has(entry: Any, key: str) -> bool:
    return isinstance(entry, Mapping) and key in entry
