"""`fg3d live`, fed by best-effort cameras at 25 Hz from this process: sets, latency and CPU."""

import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np

from benchmarks.common import have_ros, print_table, start
from fg_core import messages
from fg_core.arrays import Image
from fg_tools.simulator import Room

FPS = 25
SETTLE_SETS = 50
CLIP_SETS = 75
FRAME_BYTES = 1_000_000_000
HEADER = (
    "case",
    "sets answered %",
    "with everybody %",
    "median ms",
    "p95 ms",
    "cores",
    "memory MB",
    "first result s",
)


@lru_cache(maxsize=1)
def rendered(**room_options: Any) -> tuple[Room, list[Sequence[Image]]]:
    """A room, and its first few seconds."""
    room = Room(seed=7, light_switch=None, **room_options)
    width, height = room.scenario.size
    count = min(CLIP_SETS, FRAME_BYTES // (3 * width * height * len(room.cameras)))
    return room, [room.frame(index).images for index in range(count)]


def measure(
    seconds: float,
    everything: bool = False,
    jpeg: bool = False,
    options: Sequence[str] = (),
    during: Callable[[Any], AbstractContextManager[Any]] = nullcontext,
    **room_options: Any,
) -> tuple[Any, ...]:
    """One row of the table. `everything` also subscribes to the outputs beside the cloud.

    `options` go to `fg3d live`. `during(site)` is entered once the graph is up.
    """
    from ros import site as live

    from fg_ros.images import COMPRESSED, IMAGE
    from fg_ros.interfaces import make

    room, frames = rendered(**room_options)
    names = [camera.name for camera in room.cameras]
    kind, header = COMPRESSED if jpeg else IMAGE, make.header(0, "camera")

    def message_of(image: Image) -> messages.Message:
        if not jpeg:
            return messages.image_message(make, header, image)
        data = make.sequence(cv2.imencode(".jpg", image)[1], np.uint8)
        return make(kind, header=header, format="jpeg", data=data)

    clip = [list(map(message_of, images)) for images in frames]
    order = live.there_and_back(len(clip))
    with TemporaryDirectory() as folder, live.Site() as site, ExitStack() as stack:
        rig = live.write_rig(live.rig_with_topics(room, Path(folder)), Path(folder))
        publishers = [site.publisher(f"/{name}/image_raw", kind, reliable=False) for name in names]
        clouds = site.listen("/fg3d/occupied", live.CLOUD, lambda m: (time.time_ns(), m))
        for topic, output in live.OUTPUTS.items() if everything else ():
            site.listen(f"/fg3d/{topic}", output, lambda _: None)
        began_s = time.monotonic()
        site.start(*live.LIVE, rig, *options, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

        def send(index: int) -> int:
            stamp_ns = time.time_ns()
            for publisher, message in zip(publishers, clip[index], strict=True):
                message.header.stamp = make.time(stamp_ns)
                publisher.publish(message)
            return stamp_ns

        wanted = bool(room.scenario.people)
        site.wait(lambda: send(0) and any(cloud.width >= wanted for _, cloud in clouds), 900, 0.1)
        start_up_s = time.monotonic() - began_s
        site.wait_for_graph(names)
        stack.enter_context(during(site))

        sent, began_s = {}, time.monotonic()
        for number in range(SETTLE_SETS + round(seconds * FPS)):
            if number == SETTLE_SETS:
                sent, cpu_s, timed_s = {}, site.cpu_s(), time.monotonic()
            time.sleep(max(0, began_s + number / FPS - time.monotonic()))
            index = next(order)
            sent[send(index)] = index
        cores = (site.cpu_s() - cpu_s) / (time.monotonic() - timed_s)
        memory_mb = site.total_mb()
        time.sleep(0.5)

    answers = {s: (at, m) for at, m in clouds if (s := messages.stamp_ns(m)) in sent}
    whole = sum(
        live.holds_everybody(
            live.cloud_points(cloud), room.frame(sent[s]).positions.values(), room.grid.voxel_size
        )
        for s, (_, cloud) in answers.items()
    )
    latencies_ms = [(at - s) / 1e6 for s, (at, _) in answers.items()] or [np.nan]
    shares = (f"{100 * part / len(sent):.1f}" for part in (len(answers), whole))
    median_ms, p95_ms = (f"{ms:.1f}" for ms in np.percentile(latencies_ms, [50, 95]))
    return *shares, median_ms, p95_ms, cores, round(memory_mb), f"{start_up_s:.1f}"


def cases(quick: bool) -> Iterator[tuple[Any, ...]]:
    yield "5 cameras, 768×576, 3 people", *measure(10 if quick else 20)
    if quick:
        return
    yield "the same, other outputs subscribed too", *measure(10, everything=True)
    yield "the same, sent as JPEG", *measure(10, jpeg=True)
    yield "the same, 4 m high", *measure(10, grid_height_m=4, room_m=(4, 5.25, 4))
    yield "an empty room", *measure(10, people=0, together=None, stand=None)
    yield "8 people", *measure(15, people=8)
    yield "320×240", *measure(10, size=(320, 240))
    yield "1920×1080", *measure(15, size=(1920, 1080))
    yield "1920×1080, sent as JPEG", *measure(15, jpeg=True, size=(1920, 1080))


def camera_counts() -> Iterator[tuple[Any, ...]]:
    """Up to 14 cameras, and more while 99% of sets are answered and they do not queue up."""
    for cameras in (2, 9, 12, 14, 16):
        row = measure(10, cameras=cameras)
        yield f"{cameras} cameras", *row
        if cameras >= 14 and (float(row[0]) < 99 or float(row[3]) > 100):
            return


def main() -> None:
    quick = start(__doc__)
    if not have_ros():
        return
    print_table("The live graph at 25 Hz", HEADER, cases(quick))
    if not quick:
        print_table("Cameras of 768×576 at 25 Hz", HEADER, camera_counts())


if __name__ == "__main__":
    main()
