"""Cameras on one machine and fusion on another: two network namespaces, joined by one cable."""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from pathlib import Path

import pytest
from ros.site import LIVE, SUPPORT_PATH

from fg_ros.demo_room import demo_folder
from fg_tools.simulator import Room

CAMERAS, FPS = 3, 25
# A machine of its own has its own shared memory and id, or DDS would never use the cable.
APART = (
    '{ [ ! -e /etc/machine-id ] || mount --bind "$0/id" /etc/machine-id; } && '
    'mount --bind "$0" /dev/shm && exec "$@"'
)
LISTENER = """
import time
from ros.site import CLOUD, Site
site = Site({"ROS_DOMAIN_ID": "5"})
site.listen("/fg3d/occupied", CLOUD, lambda cloud: print(cloud.width, flush=True))
time.sleep(1800)
"""


def ip(*words):
    return subprocess.run(["ip", *words], check=True, capture_output=True).stdout


def wait(condition, limit_s=600):
    deadline_s = time.monotonic() + limit_s
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.1)


class Machine:
    def __init__(self, name, folder):
        self.name, self._folder, self.processes = name, folder / name, []
        self._folder.mkdir()
        (self._folder / "id").write_text(uuid.uuid4().hex + "\n")

    def plug(self, address):
        ip("-n", self.name, "address", "add", f"{address}/24", "dev", "cable")
        ip("-n", self.name, "link", "set", "lo", "up")
        self.link("up")

    def link(self, state):
        ip("-n", self.name, "link", "set", "cable", state)

    def bytes_on_cable(self):
        [link] = json.loads(ip("-n", self.name, "-json", "-stats", "link", "show", "cable"))
        return link["stats64"]["rx"]["bytes"] + link["stats64"]["tx"]["bytes"]

    def start(self, *command, **options):
        inside = ["ip", "netns", "exec", self.name, "sh", "-c", APART, self._folder, *command]
        ros = {
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
            "ROS_DOMAIN_ID": "5",
            "ROS_STATIC_PEERS": "",
        }
        self.processes.append(
            subprocess.Popen(inside, env=os.environ | ros | SUPPORT_PATH, **options)
        )
        return self.processes[-1]


@pytest.fixture
def machines(tmp_path):
    centre, edge = both = [Machine(f"fg3d-{os.getpid()}-{n}", tmp_path) for n in ("a", "b")]
    if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", centre.name]).returncode:
        pytest.skip("network namespaces need iproute2 and root")
    try:
        ip("netns", "add", edge.name)
        ip(
            "-n",
            centre.name,
            "link",
            "add",
            "cable",
            "type",
            "veth",
            "peer",
            "cable",
            "netns",
            edge.name,
        )
        centre.plug("192.0.2.1")
        edge.plug("192.0.2.2")
        yield both
    finally:
        for machine in both:
            for process in machine.processes:
                process.terminate()
                process.wait(60)
            subprocess.run(["ip", "netns", "delete", machine.name])
            shutil.rmtree(tmp_path / machine.name)


@pytest.mark.slow
def test_little_crosses_the_network_and_a_cut_link_heals(machines, tmp_path):
    centre, edge = machines
    room = Room(cameras=CAMERAS, fps=FPS, duration_s=3, voxel_size=0.05)
    rig = [room.write(tmp_path / "room", truth=False)]
    rig += [f"--set=cameras.{camera.name}.host=edge" for camera in room.cameras]
    with (log := tmp_path / "clouds").open("wb") as clouds:
        centre.start(sys.executable, "-c", LISTENER, stdout=clouds)
    centre.start(*LIVE, *rig)
    edge.start(*LIVE, *rig, "--host", "edge")

    def await_clouds(count, with_people, limit_s):
        """The number of clouds with people that had come by the time `count` more of a kind had."""
        before, deadline_s = len(log.read_text().split()), time.monotonic() + limit_s
        while True:
            full = [int(points) > 1000 for points in log.read_text().split()]
            if full[before:].count(with_people) >= count:
                return sum(full)
            assert time.monotonic() < deadline_s
            time.sleep(0.02)

    first, first_bytes = await_clouds(25, True, 900), edge.bytes_on_cable()
    sets = await_clouds(150, True, 120) - first
    mbit_s = (edge.bytes_on_cable() - first_bytes) * 8e-6 / sets * FPS / CAMERAS
    print(f"{mbit_s:.2f} Mbit/s for each camera")
    assert 0.1 < mbit_s < 5

    # For a moment, and for longer than the 20 s after which DDS forgets the other side.
    for unknown_clouds in (3, 50):
        edge.link("down")
        await_clouds(unknown_clouds, False, 60)
        edge.link("up")
        restored_s = time.monotonic()
        await_clouds(5, True, 60)
        print(f"back after {time.monotonic() - restored_s:.1f} s")


@pytest.mark.slow
def test_one_call_vouches_across_machines_and_a_second_graph_there_is_refused(machines, tmp_path):
    centre, edge = machines
    room = Room.calm(cameras=2, people=0, size=(128, 96), voxel_size=0.1, fps=5, duration_s=2)
    rig = [room.write(tmp_path / "room", truth=False), "--set=cameras.cam1.host=edge"]
    rig += [f"--set=cameras.{camera.name}.background=null" for camera in room.cameras]
    with (log := tmp_path / "log").open("wb") as file:
        centre.start(*LIVE, *rig, stderr=file)
    edge.start(*LIVE, *rig, "--host", "edge")
    wait(lambda: "nothing vouches" in log.read_text())

    def vouch():
        return edge.start(sys.executable, "-m", "fg_cli", "room-is-empty").wait(120) == 0

    wait(vouch)
    wait(lambda: len(list(Path(os.environ["ROS_HOME"]).rglob("cam?-*.npz"))) == 2)

    second = edge.start(*LIVE, *rig, "--only=fusion", stderr=subprocess.PIPE, text=True)
    assert (
        "already publishes /fg3d/full_volume from another machine"
        in second.communicate(timeout=300)[1]
    )
    assert second.returncode == 1
    assert centre.processes[0].poll() is None


@pytest.mark.slow
def test_the_demo_sends_nothing_to_a_listener_on_another_machine(machines, tmp_path, monkeypatch):
    """Even if the site names that machine as a peer."""
    centre, edge = machines
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    # A small room stands where the demo keeps its own, which takes long to render.
    room = Room.calm(cameras=2, people=1, size=(128, 96), voxel_size=0.1, fps=5, duration_s=2)
    room.write(demo_folder(), truth=False)
    logs = tmp_path / "here", tmp_path / "there"
    for machine, log in zip(machines, logs, strict=True):
        with log.open("wb") as clouds:
            machine.start(sys.executable, "-c", LISTENER, stdout=clouds)
    centre.start("env", "ROS_STATIC_PEERS=192.0.2.2", *LIVE, "--demo")
    wait(lambda: len(logs[0].read_text().split()) > 25)
    assert logs[1].read_text() == ""
    assert edge.processes[0].poll() is None
