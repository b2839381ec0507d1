"""Thirty minutes of the live graph with one fault after another: is its memory flat?"""

import itertools
import subprocess
import time
from collections import Counter, deque
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
from ros import site as live

from benchmarks.common import print_table, start
from fg_core import messages
from fg_core.arrays import Image
from fg_core.sync import SECOND
from fg_ros.images import IMAGE
from fg_ros.interfaces import make
from fg_tools.simulator import Room

FPS, SIZE, CLIP = 10, (256, 192), 200
FAULT_S, REST_S, SAMPLES = 10, 5, 6
FAULTS = (
    "a camera is dead",
    "a camera lags by 0.7 s",
    "a camera sends broken frames",
    "a camera changes size",
    "a camera's clock is off",
    "stamps jump back",
    "all cameras pause",
    "a camera node is killed",
)
ZONE = {"name": "cell", "min": [0.3, 0.3, 0], "max": [2, 2.5, 2]}
# Killing a process would hide its growth, so it is always the same one.
VICTIM = "cam5"


class Cameras:
    """Publishes sets, with a fault in one camera or in all."""

    def __init__(self, site: live.Site, names: list[str]) -> None:
        self._site, self._names = site, names
        self._offset_ns = 0
        self._delayed: deque[tuple[Image, int]] = deque()

    def begin(self, fault: str) -> None:
        self._delayed.clear()
        if fault == "stamps jump back":
            self._offset_ns -= 3600 * SECOND
        if fault == "a camera node is killed" and VICTIM in (nodes := self._site.node_processes()):
            nodes[VICTIM].kill()

    def send(self, images: list[Image], fault: str, faulty: str) -> int:
        stamp_ns = time.time_ns() + self._offset_ns
        for name, image in zip(self._names, images, strict=True):
            if name == faulty:
                self._send_badly(name, image, stamp_ns, fault)
            else:
                self._site.send(name, image, stamp_ns)
        return stamp_ns

    def _send_badly(self, name: str, image: Image, stamp_ns: int, fault: str) -> None:
        if fault == "a camera lags by 0.7 s":
            self._delayed.append((image, stamp_ns))
            if len(self._delayed) > 0.7 * FPS:
                self._site.send(name, *self._delayed.popleft())
        elif fault == "a camera sends broken frames":
            message = make(IMAGE, header=make.header(stamp_ns, name), width=9, encoding="bgr8")
            self._site.publisher(f"/{name}/image_raw").publish(message)
        elif fault == "a camera changes size":
            self._site.send(name, cv2.resize(image, None, fx=1.5, fy=1.5), stamp_ns)
        elif fault != "a camera is dead":
            self._site.send(
                name, image, stamp_ns + 9 * SECOND * (fault == "a camera's clock is off")
            )


def main() -> None:
    duration_s = 120 if start(__doc__) else 1800
    room = Room.calm(size=SIZE, fps=FPS, voxel_size=0.06, duration_s=CLIP / FPS)
    names = [camera.name for camera in room.cameras]
    clip = [(frame.images, list(frame.positions.values())) for frame in room]
    sent: dict[int, tuple[str, int]] = {}
    whole: Counter[str] = Counter()
    memory = []

    def check(cloud: messages.Message) -> None:
        if (found := sent.get(messages.stamp_ns(cloud))) is not None:
            points, positions = live.cloud_points(cloud), clip[found[1]][1]
            whole[found[0]] += live.holds_everybody(points, positions, room.grid.voxel_size)

    with TemporaryDirectory() as folder, live.Site() as site:
        document = live.rig_with_topics(room, Path(folder)) | {"zones": [ZONE]}
        clouds = site.listen("/fg3d/occupied", live.CLOUD)
        for topic, kind in live.OUTPUTS.items():
            site.listen(f"/fg3d/{topic}", kind, lambda _: None)
        site.start(*live.LIVE, live.write_rig(document, Path(folder)), stderr=subprocess.DEVNULL)
        site.wait_for_graph(names)
        spared = {name: p for name, p in site.node_processes().items() if name != VICTIM}
        cameras, order, began_s = Cameras(site, names), live.there_and_back(CLIP), time.monotonic()
        phases = zip(itertools.cycle(FAULTS), itertools.cycle(names))
        while len(memory) < SAMPLES:
            fault, faulty = next(phases)
            for phase, seconds in ((fault, FAULT_S), ("no fault", REST_S)):
                cameras.begin(phase)
                end_s = time.monotonic() + seconds
                while (now_s := time.monotonic()) < end_s:
                    if phase != "all cameras pause":
                        index = next(order)
                        sent[cameras.send(clip[index][0], phase, faulty)] = phase, index
                    while clouds:
                        check(clouds.pop(0))
                    time.sleep(max(0, now_s + 1 / FPS - time.monotonic()))
            if (elapsed_s := time.monotonic() - began_s) >= (
                len(memory) + 1
            ) * duration_s / SAMPLES:
                used = site.private_mb()
                memory.append([round(elapsed_s / 60), *(f"{used[n]:.1f}" for n in sorted(spared))])
        restarted = [name for name, process in spared.items() if not process.is_running()]

    print_table("Private memory in MB", ["minute", *sorted(spared)], memory)
    totals = Counter(phase for phase, _ in sent.values())
    rows = ([phase, n, f"{100 * whole[phase] / n:.1f}"] for phase, n in totals.items())
    print_table("Sets answered with everybody in them", ["while", "sets", "%"], rows)
    print(f"Processes that died by themselves: {', '.join(restarted) or 'none'}.")


if __name__ == "__main__":
    main()
