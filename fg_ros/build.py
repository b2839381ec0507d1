"""Compiling our messages into a Python environment whose ROS came as wheels."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.util import find_spec
from pathlib import Path

from fg_core.errors import InputError
from fg_core.share import SHARE

_NO_WHEELS = "install fg3d with its `ros` extra, as in pip install '.[ros]'"


def require_ros() -> None:
    """Raise `InputError` unless the nodes can run here."""
    if find_spec("rclpy") is None:
        raise InputError(f"ROS 2 (rclpy) is missing: source your ROS 2 workspace, or {_NO_WHEELS}")
    # A checkout called fg3d, seen from the folder above it, would pass for the package.
    if find_spec("fg3d") is None or find_spec("fg3d.msg._volume") is None:
        raise InputError(
            "fg3d's messages are not compiled: run `fg3d ros-setup`, or on a full ROS 2 "
            "`colcon build` and source the workspace"
        )
    compiled = Path(sys.prefix, "share", "fg3d")
    if compiled.is_dir() and not _definitions(SHARE) <= _definitions(compiled):
        raise InputError("fg3d's messages are those of another version: run `fg3d ros-setup`")


def _definitions(folder: Path) -> set[tuple[str, bytes]]:
    paths = [*folder.glob("msg/*.msg"), *folder.glob("srv/*.srv")]
    return {(path.name, path.read_bytes()) for path in paths}


def build_messages() -> None:
    """Build msg/ and srv/, and install them so that they import with nothing sourced."""
    prefix = Path(sys.prefix)
    if not (prefix / "share" / "rosidl_default_generators").is_dir():
        raise InputError(f"there are no ROS 2 wheels here: {_NO_WHEELS}, or use `colcon build`")
    if not (os.environ.get("CXX") or any(map(shutil.which, ("c++", "g++", "clang++")))):
        raise InputError("the messages need a C++ compiler and make: install build-essential")
    if not Path(sysconfig.get_path("include"), "Python.h").is_file():
        raise InputError("the messages need Python's headers: install python3-dev")
    environment = {
        **os.environ,
        "AMENT_PREFIX_PATH": str(prefix),
        "CMAKE_PREFIX_PATH": str(prefix),
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
    }
    options = {
        "CMAKE_BUILD_TYPE": "MinSizeRel",
        "CMAKE_INSTALL_PREFIX": prefix,
        "Python3_EXECUTABLE": sys.executable,
        "BUILD_TESTING": "OFF",
        "FG3D_MESSAGES_ONLY": "ON",
    }
    with tempfile.TemporaryDirectory(prefix="fg3d-messages-") as build:
        for arguments in (
            ["-S", str(SHARE), "-B", build, *(f"-D{k}={v}" for k, v in options.items())],
            ["--build", build, "--parallel", str(min(8, os.cpu_count() or 1))],
            ["--install", build],
        ):
            step = subprocess.run(
                ["cmake", *arguments],
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            if step.returncode:
                sys.stderr.buffer.write(step.stdout[-4000:])
                raise InputError("the messages did not compile; CMake's output is above")
    # ament's record of the messages has our name, and pip would take it for fg3d itself.
    for record in Path(sysconfig.get_path("purelib")).glob("fg3d-*.egg-info"):
        shutil.rmtree(record)
