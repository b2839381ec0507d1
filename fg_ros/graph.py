"""The processes of a rig: the one description behind `fg3d live` and the launch files.

No ROS is imported.
"""

import json
import os
import random
import re
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fg_core.errors import InputError
from fg_core.rig import Rig, RigCamera, load_rig
from fg_core.share import SHARE
from fg_core.validation import suggestion
from fg_ros.build import require_ros
from fg_ros.names import DEFAULT_NAMESPACE

PROFILE = SHARE / "config" / "fastdds.xml"
_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")


@dataclass(frozen=True)
class Process:
    """A command that runs one or more nodes, and is started again if it dies."""

    name: str
    command: list[str]


@dataclass(frozen=True)
class Graph:
    """What runs on one machine."""

    rig: Rig
    processes: list[Process]
    environment: dict[str, str]
    ros_arguments: list[str] = field(default_factory=list)


def describe(
    rig_path: Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    host: str | None = None,
    namespace: str = DEFAULT_NAMESPACE,
    use_sim_time: bool = False,
    params_file: Path | None = None,
    once: bool = False,
) -> Graph:
    """The cameras that name `host`. With none: fusion, the tracker and the other cameras."""
    rig = load_rig(rig_path, overrides, footage=False)
    cameras = _cameras_on(rig, host)
    load_rig(rig_path, overrides, footage=[camera.name for camera in cameras])
    if not re.fullmatch(r"/?|(/?[A-Za-z_]\w*)(/[A-Za-z_]\w*)*/?", namespace, re.ASCII):
        raise InputError(f"{namespace!r} is no ROS namespace: use letters, digits, _ and /")
    require_ros()
    if host is None:
        check_features(rig)

    shared = ["--rig", str(Path(rig_path).absolute()), "--overrides", json.dumps(overrides or {})]

    def process(name: str, *arguments: str) -> Process:
        return Process(name, [sys.executable, "-P", "-m", "fg_ros", *arguments, *shared])

    processes = [] if host else [process("fusion", "fusion"), process("tracker", "tracker")]
    processes += [process(f"camera_{c.name}", "camera", c.name) for c in cameras]
    if played := [camera.name for camera in cameras if not camera.topic]:
        processes.append(process("player", "player", *played, *(["--once"] if once else [])))
    arguments = ["-r", f"__ns:=/{namespace.strip('/')}"]
    if params_file:
        arguments += ["--params-file", str(params_file.absolute())]
    if use_sim_time:
        arguments += ["-p", "use_sim_time:=true"]
    return Graph(rig, processes, environment(), arguments)


def check_features(rig: Rig) -> None:
    """Raise `InputError` if the fusion node would need a ROS package that is missing."""
    needs = [(f"{c.name}: `pose: tf`", "tf2_ros") for c in rig.cameras if c.pose is None]
    if (policy := rig.settings.sync.policy) != "deadline":
        needs.append((f"sync.policy {policy}", "message_filters"))
    for feature, package in needs:
        if find_spec(package) is None:
            raise InputError(f"{feature} needs the ROS package {package}, which a full ROS 2 has")


def environment() -> dict[str, str]:
    """The variables that nodes need, other than those that the user has set."""
    # Idle worker threads would spin on the cores that the other nodes need.
    wanted = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    if not any(map(os.environ.get, _PROFILE_VARIABLES)):
        wanted[profile_variable()] = str(PROFILE)
    return {name: value for name, value in wanted.items() if not os.environ.get(name)}


def profile_variable() -> str:
    """The variable that names a Fast DDS profile. It was renamed with Fast DDS 3, after Jazzy."""
    prefixes = [*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix]
    old = any(prefix and any(Path(prefix).glob("lib/libfastrtps.so*")) for prefix in prefixes)
    return _PROFILE_VARIABLES[old or os.environ.get("ROS_DISTRO") == "jazzy"]


def private_environment() -> dict[str, str]:
    """Variables that keep a graph on this machine, in a domain that nothing here uses."""
    for domain in random.SystemRandom().sample(range(1, 100), 99):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                # The discovery port of a domain's first participant, in the RTPS specification.
                probe.bind(("127.0.0.1", 7410 + 250 * domain))
            except OSError:
                continue
        return {
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
            "ROS_STATIC_PEERS": "",
            "ROS_DOMAIN_ID": str(domain),
        }
    raise InputError("every ROS domain on this machine is in use; stop another graph")


@contextmanager
def exported(variables: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for a while. ROS takes its settings from nowhere else."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _cameras_on(rig: Rig, host: str | None) -> list[RigCamera]:
    cameras = [camera for camera in rig.cameras if camera.host == host]
    if host is not None and not cameras:
        hosts = sorted({camera.host for camera in rig.cameras if camera.host})
        advice = suggestion(host, hosts) if hosts else "Give each camera there a `host` in the rig."
        raise InputError(f"no camera has the host {host}. {advice}")
    return cameras
