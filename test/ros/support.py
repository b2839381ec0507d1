"""A small simulated room, fed to real nodes one set at a time, so that load changes nothing."""

import json
import time
from functools import cache

from ros.site import (
    CLOUD,
    DIAGNOSTICS,
    LIVE,
    cloud_points,
    holds_everybody,
    rig_with_topics,
    write_rig,
)

from fg_ros.demo import LOCK_STEP
from fg_tools.simulator import Room

START_NS, STEP_NS = 1_700_000_000_000_000_000, 40_000_000


@cache
def small_room(cameras=4, people=2, **options):
    return Room.calm(
        cameras=cameras, people=people, size=(256, 192), voxel_size=0.06, seed=1, **options
    )


def sets(**changes):
    """`--set` options for lock-step, with `changes` on top."""
    return [f"--set={key}={json.dumps(value)}" for key, value in (LOCK_STEP | changes).items()]


def one_node(rig_path, name, ros=()):
    """The command of a single node."""
    return [*LIVE, rig_path, *sets(), "--only", name, "--ros-args", *ros]


def diagnosis(site, name, state):
    """The next line of /diagnostics with this name and state, and its values."""
    heard = site.listen("/diagnostics", DIAGNOSTICS)
    since = len(heard)

    def lines():
        return (s for m in heard[since:] for s in m.status if s.name == name)

    try:
        line = site.wait(
            lambda: next((s for s in lines() if s.message.startswith(state)), None), 30
        )
    except TimeoutError:
        raise AssertionError(f"{name} says {[s.message for s in lines()]}") from None
    return line, {value.key: value.value for value in line.values}


def set_parameter(site, node, name, value):
    from rclpy.parameter import Parameter

    changes = [Parameter(name, value=value).to_parameter_msg()]
    kind = "rcl_interfaces/srv/SetParameters"
    return site.call(f"/fg3d/{node}/set_parameters", kind, parameters=changes).results[0]


class Feeder:
    """Starts a graph for a room, and plays the room into it."""

    def __init__(self, site, folder, room=None, edit=None):
        self.site, self.room = site, room or small_room()
        self.names = [camera.name for camera in self.room.cameras]
        document = rig_with_topics(self.room, folder)
        if edit:
            edit(document)
        self.rig_path = write_rig(document, folder)
        self.index = -1
        self.empty = False
        """Play the room with nobody in it."""
        self.stamp_ns = START_NS - STEP_NS
        self.clouds = site.listen("/fg3d/occupied", CLOUD)

    def start(self, *options, command=None, **popen):
        command = command or [*LIVE, self.rig_path, *sets()]
        self.process = self.site.start(*command, *options, **popen)
        self.site.wait_for_graph(self.names)
        return self

    @property
    def frame(self):
        return self.room.frame(-1 - self.index % 20 if self.empty else self.index % len(self.room))

    def send(self, fault=None):
        """The next set. `fault(name, image, stamp_ns)` may send a camera's frame itself."""
        self.index += 1
        self.stamp_ns += STEP_NS
        for name, image in zip(self.names, self.frame.images, strict=True):
            if not (fault and fault(name, image, self.stamp_ns)):
                self.site.send(name, image, self.stamp_ns)

    def answer(self, heard, limit_s=60):
        """The message for the last set."""
        return self.site.answer(heard, self.stamp_ns, limit_s)

    def step(self, fault=None):
        """Send a set; whether its cloud holds everybody."""
        self.send(fault)
        points = cloud_points(self.answer(self.clouds))
        return holds_everybody(points, self.frame.positions.values(), self.room.grid.voxel_size)

    def run(self, count, fault=None):
        """The share of `count` sets whose clouds hold everybody."""
        return sum(self.step(fault) for _ in range(count)) / count

    def run_until_diagnosed(self, name, state, fault=None):
        """Keep sending until the newest line of /diagnostics with this name has this state."""
        heard = self.site.listen("/diagnostics", DIAGNOSTICS)
        since = len(heard)

        def line():
            lines = [s for m in heard[since:] for s in m.status if s.name == name]
            return lines[-1] if lines and lines[-1].message.startswith(state) else None

        return self.run_until(line, fault)

    def run_until(self, condition, fault=None, limit_s=120):
        """Keep sending, answered or not."""
        deadline_s = time.monotonic() + limit_s
        while not (value := condition()):
            assert time.monotonic() < deadline_s
            self.send(fault)
            time.sleep(0.1)
        return value
