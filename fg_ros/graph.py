"""The processes of a rig on one machine. No ROS is imported."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from fg_core.errors import InputError
from fg_core.rig import Rig, RigCamera, load_rig
from fg_core.topics import DEFAULT_NAMESPACE
from fg_core.validation import suggestion, within
from fg_ros.build import require_ros


@dataclass(frozen=True)
class Process:
    """One or more nodes, which are started again if they die."""

    role: Literal["camera", "fusion", "tracker", "player"]
    cameras: tuple[RigCamera, ...] = ()

    @property
    def name(self) -> str:
        """That of its main node."""
        return f"camera_{self.cameras[0].name}" if self.role == "camera" else self.role


@dataclass(frozen=True)
class Graph:
    """What runs on one machine."""

    rig: Rig
    processes: list[Process]
    ros_arguments: list[str]
    once: bool
    """The player ends with its recordings, and the graph with it."""


def describe(
    rig_path: Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    host: str | None = None,
    only: Sequence[str] = (),
    namespace: str = DEFAULT_NAMESPACE,
    use_sim_time: bool = False,
    params_file: Path | None = None,
    once: bool = False,
    ros_arguments: Sequence[str] = (),
) -> Graph:
    """The cameras that name `host`. With none: the other cameras, fusion and the tracker."""
    rig = load_rig(rig_path, overrides, footage=False)
    cameras = _cameras_on(rig, host)
    processes = [Process("camera", (camera,)) for camera in cameras]
    processes += [] if host else [Process("fusion"), Process("tracker")]
    if played := tuple(camera for camera in cameras if not camera.topic):
        processes.append(Process("player", played))
    processes = _chosen(processes, only)
    for camera in dict.fromkeys(camera for each in processes for camera in each.cameras):
        with within(rig_path):
            camera.check_files()

    if not re.fullmatch(r"/?|(/?[A-Za-z_]\w*)(/[A-Za-z_]\w*)*/?", namespace, re.ASCII):
        raise InputError(f"{namespace!r} is no ROS namespace: use letters, digits, _ and /")
    require_ros()
    if Process("fusion") in processes:
        check_features(rig)

    arguments = ["--params-file", str(params_file.absolute())] if params_file else []
    arguments += ["-p", "use_sim_time:=true"] if use_sim_time else []
    # Of two remappings the first holds, and of two parameters the last.
    arguments += [*ros_arguments, "--ros-args", "-r", f"__ns:=/{namespace.strip('/')}"]
    return Graph(rig, processes, ["--ros-args", *arguments], once)


def check_features(rig: Rig) -> None:
    """Raise `InputError` if the fusion node would need a ROS package that is missing."""
    needs = [(f"{c.name}: `pose: tf`", "tf2_ros") for c in rig.cameras if c.pose is None]
    if (policy := rig.settings.sync.policy) != "deadline":
        needs.append((f"sync.policy {policy}", "message_filters"))
    for feature, package in needs:
        if find_spec(package) is None:
            raise InputError(f"{feature} needs the ROS package {package}, which a full ROS 2 has")


def _cameras_on(rig: Rig, host: str | None) -> list[RigCamera]:
    cameras = [camera for camera in rig.cameras if camera.host == host]
    if host is not None and not cameras:
        hosts = sorted({camera.host for camera in rig.cameras if camera.host})
        advice = suggestion(host, hosts) if hosts else "Give each camera there a `host` in the rig."
        raise InputError(f"no camera has the host {host}. {advice}")
    return cameras


def _chosen(processes: list[Process], only: Sequence[str]) -> list[Process]:
    names = [process.name for process in processes]
    for name in only:
        if name not in names:
            raise InputError(f"no node here is named {name}. {suggestion(name, names)}")
    return [process for process in processes if process.name in (only or names)]
