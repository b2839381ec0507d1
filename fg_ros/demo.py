"""Playing a rig's recordings once through the real nodes, and collecting what they publish."""

import ctypes
import json
import signal
import subprocess
import sys
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.separation import Separation
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_core.zone import RoomState, ZoneEvent, ZoneState
from fg_ros.dds import exported, private_environment
from fg_ros.graph import describe

# A set is sent when the last has been answered, so no node need ever give up waiting.
LOCK_STEP = {
    "sync.max_wait_s": 2,
    "sync.feedback_wait_s": 60,
    "sync.stale_s": 3600,
    "separation.max_age_s": 3600,
    "separation.count_latency": False,
}
_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True, eq=False)
class Played:
    """What the nodes published for one set. Times count from the recording's start."""

    time_s: float
    volume: Volume
    tracks: list[Track3D]
    room: RoomState
    events: list[ZoneEvent]
    masks: list[Image | None]
    separations: list[Separation] = field(default_factory=list)
    robot_spheres: Array = field(default_factory=lambda: np.empty((0, 4)))

    @property
    def zones(self) -> list[ZoneState]:
        return list(self.room.zones)


def play(
    rig_path: Path, overrides: Mapping[str, Any] | None = None
) -> Generator[Played, None, None]:
    """Each set's results. The graph stays on this machine, in a domain of its own."""
    overrides = {**LOCK_STEP, **(overrides or {})}
    with exported(private := private_environment()):
        graph = describe(rig_path, overrides)
    command = [sys.executable, "-P", "-m", "fg_cli", "live", str(rig_path)]
    command += [f"--set={key}={json.dumps(value)}" for key, value in overrides.items()]
    command += [f"--only={each.name}" for each in graph.processes if each.role != "player"]
    # Waiting for the reader of these results is no fault of the cameras.
    command += ["--ros-args", "--log-level", "error"]
    from fg_ros.lock_step import play_in_lock_step

    with exported(private), _start(command) as nodes:
        try:
            for fields in play_in_lock_step(graph, nodes.poll):
                yield Played(**fields)
        finally:
            nodes.terminate()


def play_on_web(rig_path: Path, overrides: Mapping[str, Any]) -> None:
    """Loop the recordings at their own pace, with the web page, until Ctrl-C."""
    with exported(private_environment()):
        graph = describe(rig_path, overrides, web=True)
        from fg_ros.supervisor import supervise

        supervise(graph)


def _start(command: list[str]) -> "subprocess.Popen[bytes]":
    """A process that Ctrl-C does not reach before we are done, and that ends if we are killed."""
    end_with_parent = partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGTERM))
    return subprocess.Popen(command, start_new_session=True, preexec_fn=end_with_parent)
