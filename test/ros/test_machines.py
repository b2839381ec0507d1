"""Cameras on one machine and fusion on another: two network namespaces, joined by one cable."""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid

import pytest
from ros.site import LIVE, SUPPORT_PATH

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
