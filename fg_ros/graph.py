"""The processes of a rig on one machine, for `fg3d live` and the launch files. It needs no ROS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fg_core.errors import InputError
from fg_core.extras import require_extra
from fg_core.rig import Rig, RigCamera, load_rig
from fg_core.topics import DEFAULT_NAMESPACE
from fg_core.validation import suggestion, within
from fg_ros.build import require_ros
from fg_ros.locks import refuse_if_locked
from fg_ros.names import absolute_namespace, image_topic


@dataclass(frozen=True)
class Process:
    """One executable of the graph."""

    role: str
    """Its module in `fg_ros.nodes`."""
    cameras: tuple[RigCamera, ...] = ()
    once: bool = False
    """The player ends with its recordings, and the graph with it."""

    @property
    def name(self) -> str:
        """That of its main node."""
        return f"camera_{self.cameras[0].name}" if self.role == "camera" else self.role

    @property
    def executable(self) -> str:
        return f"{self.role}_node"

    @property
    def parameters(self) -> dict[str, str]:
        """The ROS parameters from which `find_process` finds this process again."""
        if self.role == "camera":
            return {"camera_name": self.cameras[0].name}
        return {"host": host} if self.cameras and (host := self.cameras[0].host) else {}

    @property
    def exclusive_topics(self) -> list[str]:
        """Outputs that no other process may publish, or subscribers would see two rooms in turn."""
        if self.role == "camera":
            return [f"{self.cameras[0].name}/full_evidence"]
        if self.role == "player":
            return [image_topic(camera) for camera in self.cameras]
        return {"fusion": ["full_volume"], "tracker": ["tracks", "zones"]}.get(self.role, [])

    def check(self, rig: Rig) -> None:
        """Raise `InputError` if a file or a ROS package that it needs is not on this machine."""
        for camera in self.cameras:
            camera.check_files()
        if self.role == "fusion":
            check_features(rig)
        if self.role in ("web", "mqtt"):
            require_extra(self.role)


@dataclass(frozen=True)
class Graph:
    """What runs on one machine."""

    rig_path: Path
    rig: Rig
    processes: list[Process]
    ros_arguments: list[str]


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
    web: bool = False,
    ros_arguments: Sequence[str] = (),
) -> Graph:
    """The cameras that name `host`. With none: the others, fusion, the tracker and any MQTT."""
    rig_path = Path(rig_path).expanduser()
    rig = load_rig(rig_path, overrides, footage=False)
    cameras = _cameras_on(rig, host)
    processes = [Process("camera", (camera,)) for camera in cameras]
    processes += [] if host else [Process("fusion"), Process("tracker")]
    processes += [Process("mqtt")] if rig.settings.mqtt.host and not host else []
    processes += [Process("web")] if web or "web" in only else []
    if played := _played(cameras):
        processes.append(Process("player", played, once))
    processes = _chosen(processes, only)

    namespace = absolute_namespace(namespace)
    require_ros()
    for process in processes:
        with within(rig_path):
            process.check(rig)
        # With remappings, only the nodes can tell what their topics are called.
        for topic in () if ros_arguments else process.exclusive_topics:
            refuse_if_locked(f"{namespace.rstrip('/')}/{topic}")

    arguments = ["--params-file", str(params_file.absolute())] if params_file else []
    arguments += ["-p", "use_sim_time:=true"] if use_sim_time else []
    # Of two remappings the first holds, and of two parameters the last.
    arguments += [*ros_arguments, "--ros-args", "-r", f"__ns:={namespace}"]
    return Graph(rig_path.absolute(), rig, processes, ["--ros-args", *arguments])


def find_process(rig: Rig, role: str, parameters: Mapping[str, Any]) -> Process:
    """The process that an executable is to run, from its ROS parameters."""
    if role == "camera":
        names, name = [camera.name for camera in rig.cameras], parameters.get("camera_name")
        if name not in names:
            raise InputError(f"set the parameter camera_name to one of {', '.join(names)}")
        return Process(role, (rig.cameras[names.index(name)],))
    if role == "player":
        host = parameters.get("host")
        if not (played := _played(_cameras_on(rig, None if host in (None, "") else str(host)))):
            raise InputError("there is nothing to play: every camera of this host has a `topic`")
        return Process(role, played)
    return Process(role)


def check_features(rig: Rig) -> None:
    """Raise `InputError` if the fusion node would need a ROS package that is missing."""
    needs = [(f"{c.name}: `pose: tf`", "tf2_ros") for c in rig.cameras if c.pose is None]
    needs += [(f"{r.name}: `tf`", "tf2_msgs") for r in rig.robots if "tf" in (r.base, r.joints)]
    if (policy := rig.settings.sync.policy) != "deadline":
        needs.append((f"sync.policy {policy}", "message_filters"))
    for feature, package in needs:
        if find_spec(package) is None:
            raise InputError(f"{feature} needs the ROS package {package}, which a full ROS 2 has")


def _played(cameras: Sequence[RigCamera]) -> tuple[RigCamera, ...]:
    return tuple(camera for camera in cameras if not camera.topic)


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
