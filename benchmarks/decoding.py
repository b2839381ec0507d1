"""`fg3d run` on H.264 videos against decoding them alone, for `benchmarks.files`."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2

from benchmarks.commands import fg3d
from fg_core.documents import format_yaml
from fg_core.rig import load_rig, rig_document

BITS_PER_S = 4_000_000
"""Usual for an IP camera at 1080p. More would favour `fg3d run`, by making decoding slower."""
FPS = 25
REPEATS = 3
HEADER = ("", "sets/s", "CPU ms a set", "time, against decoding alone")


def read_with_opencv(path: Path) -> Iterator[object]:
    """Decoding alone: BGR frames, as a user would get them."""
    capture = cv2.VideoCapture(str(path))
    while (image := capture.read()[1]) is not None:
        yield image


def read_unconverted(path: Path) -> Iterator[Any]:
    """The least that any program must do: the codec's own frames."""
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        yield from container.decode(video=0)


def side_by_side(read: Callable[[Path], Iterator[object]], rig_path: Path) -> tuple[float, float]:
    """Sets a second and CPU ms a set, with a thread for each of the rig's videos."""
    paths = [Path(str(camera.source)) for camera in load_rig(rig_path).cameras]
    began_s, cpu_s = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(len(paths)) as pool:
        sets = max(pool.map(lambda path: sum(1 for _ in read(path)), paths))
    return sets / (time.perf_counter() - began_s), 1000 * (time.process_time() - cpu_s) / sets


def as_h264(rig_path: Path) -> Path:
    """A rig whose videos play this one's forwards and backwards, `REPEATS` times."""
    rig, path = load_rig(rig_path), rig_path.with_name("h264.yaml")
    cameras = tuple(
        replace(camera, source=str(_transcoded(Path(str(camera.source))))) for camera in rig.cameras
    )
    path.write_text(format_yaml(rig_document(replace(rig, cameras=cameras))), encoding="utf-8")
    return path


def _transcoded(source: Path) -> Path:
    frames = [f.reformat(format="yuv420p", dst_color_range=1) for f in read_unconverted(source)]
    frames += frames[::-1]
    once, repeated = source.with_name("once.mp4"), source.with_suffix(".mp4")
    with av.open(str(once), "w") as container:
        stream: Any = container.add_stream("libx264", FPS, {"preset": "veryfast", "g": "50"})
        stream.width, stream.height, stream.bit_rate = frames[0].width, frames[0].height, BITS_PER_S
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base, frame.pict_type = number, Fraction(1, FPS), 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    with av.open(str(repeated), "w") as container:
        for turn in range(REPEATS):
            with av.open(str(once)) as part:
                video: Any = part.streams.video[0]
                stream = stream if turn else container.add_stream_from_template(video)
                shift = round(turn * len(frames) / FPS / video.time_base)
                for packet in filter(lambda packet: packet.size, part.demux(video)):
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    container.mux(packet)
    return repeated


def rows(rig_path: Path) -> Iterator[tuple[object, ...]]:
    """The table."""
    out = rig_path.parent / "out"
    first = fg3d("run", rig_path, "--duration=0.01", out=out)
    whole = fg3d("run", rig_path, out=out)
    alone = side_by_side(read_with_opencv, rig_path)
    later, later_cpu_s = whole.frames - 1, whole.cpu_s - first.cpu_s
    cases = {
        "decoding alone": alone,
        "decoding without conversion to BGR": side_by_side(read_unconverted, rig_path),
        "`fg3d run`": (later / whole.elapsed_s, 1000 * later_cpu_s / later),
        "`fg3d run`, start to exit": (
            whole.frames / whole.wall_s,
            1000 * whole.cpu_s / whole.frames,
        ),
    }
    for name, (sets_per_s, cpu_ms) in cases.items():
        yield name, f"{sets_per_s:.1f}", f"{cpu_ms:.1f}", alone[0] / sets_per_s
