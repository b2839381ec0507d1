"""A rig's footage through the pipeline, and the tables and files that come of it."""

from collections import Counter, deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict
from itertools import compress
from typing import Any

from fg_core.documents import format_yaml
from fg_core.rig import Rig, rig_document
from fg_core.zone import LineCount
from fg_tools.offline.counts import TrackCounts
from fg_tools.offline.loop import Recorder, Saves
from fg_tools.offline.step import Step
from fg_tools.pipeline import Pipeline
from fg_tools.sources.footage import Footage, Shots
from fg_tools.writers import tables
from fg_tools.writers.folder import Folder, write_png, write_whole
from fg_tools.writers.volumes import npz, ply
from fg_volumetric import surface


def pipeline_steps(
    pipeline: Pipeline, footage: Footage, duration_s: float | None = None, threads: bool = False
) -> Generator[Step, None, None]:
    """The result of each set, up to `duration_s` after the first."""
    waiting: deque[Shots] = deque()

    def inputs() -> Iterator[Shots]:
        for shots in sets:
            waiting.append(shots)
            yield shots

    # Live, each result is wanted before the next set is there.
    overlap = threads and not footage.live
    results = pipeline.run_sets(inputs()) if overlap else (pipeline.step_set(s) for s in inputs())
    with closing(footage.until(duration_s)) as sets, closing(results):
        for frame, result in enumerate(results):
            yield Step(frame, waiting.popleft(), result, result.reports)


class RunRecorder(Recorder[Step]):
    """Everything that `fg3d run` writes, but for its pictures."""

    def __init__(self, rig: Rig, saves: Saves) -> None:
        self._rig, self._saves = rig, saves
        self._counts = TrackCounts()
        self._events: Counter[str] = Counter()
        self._lines: tuple[LineCount, ...] = ()
        self._start_s = self._end_s = self._known_sum = 0.0
        self._used: Counter[str] = Counter()
        self._states: Counter[tuple[str, str]] = Counter()

    def open(self, folder: Folder, stack: ExitStack) -> None:
        def table(name: str, columns: list[str]) -> tables.Table:
            return stack.enter_context(
                closing(tables.Table(folder.claim(name), ["frame", "time", *columns]))
            )

        rig, saves = self._rig, self._saves
        self._path = folder.path
        write_whole(folder.claim("resolved.yaml"), format_yaml(rig_document(rig)).encode())
        self._track_table = table("tracks.csv", tables.TRACK_COLUMNS)
        self._event_table = table("events.csv", tables.EVENT_COLUMNS)
        self._zone_table = table("zones.csv", tables.ZONE_COLUMNS) if rig.zones else None
        self._line_table = table("lines.csv", tables.LINE_COLUMNS) if rig.lines else None
        numbers = [f"frame_{camera.name}" for camera in rig.cameras]
        self._frame_table = table(
            "frames.csv", ["voxels", "known_fraction", *numbers, "people", "fallen_ids"]
        )
        self._writers = []
        if saves.masks:
            for camera in rig.cameras:
                (folder.claim("masks") / camera.name).mkdir(parents=True, exist_ok=True)
            self._writers.append(self._write_masks)
        if saves.volumes:
            folder.claim("volumes").mkdir(exist_ok=True)
            self._writers.append(self._write_volume)
        if saves.mesh:
            folder.claim("meshes").mkdir(exist_ok=True)
            self._writers.append(self._write_mesh)
        if saves.bag:
            from fg_tools.bags.writer import BagFile

            self._writers.append(
                stack.enter_context(closing(BagFile(folder.claim("bag"), rig, saves.bag))).add
            )

    def add(self, step: Step) -> None:
        self._count(step)
        result, start = step.result, [step.frame, f"{step.shots.time_s:.6f}"]
        self._track_table.add([*start, *tables.track_row(track)] for track in result.tracks)
        self._event_table.add([*start, *tables.event_row(event)] for event in result.events)
        if self._zone_table:
            self._zone_table.add([*start, *tables.zone_row(zone)] for zone in result.room.zones)
        if self._line_table:
            self._line_table.add([*start, *tables.line_row(line)] for line in result.room.lines)
        for write in self._writers:
            write(step)
        numbers = [shot.number if shot else "" for shot in step.shots.items]
        volume = [len(result.volume.indices), f"{result.volume.known_fraction:.4f}"]
        people = [result.room.people, tables.id_list(result.room.fallen_ids)]
        self._frame_table.add([[*start, *volume, *numbers, *people]])

    def summary(self) -> dict[str, Any]:
        return {
            **self._counts.summary(),
            "duration_s": round(self._end_s - self._start_s, 3),
            "zone_events": sum(self._events[kind] for kind in ("enter", "leave", "lost")),
            "falls": self._events["fall"],
            "lines": [asdict(line) for line in self._lines],
            "known_fraction": round(self._known_sum / max(self._counts.frames, 1), 4),
            "cameras": {
                camera.name: {"frames": self._used[camera.name]}
                | {state: n for (name, state), n in self._states.items() if name == camera.name}
                for camera in self._rig.cameras
            },
        }

    def _count(self, step: Step) -> None:
        result, self._end_s = step.result, step.shots.time_s
        if not self._counts.frames:
            self._start_s = self._end_s
        self._counts.add(result.tracks)
        self._known_sum += result.volume.known_fraction
        self._events.update(event.kind for event in result.events)
        self._lines = result.room.lines
        self._used.update(c.name for c in compress(self._rig.cameras, step.shots.fresh))
        self._states.update((report.name, report.state) for report in step.reports)

    def _write_masks(self, step: Step) -> None:
        views = zip(self._rig.cameras, step.shots.items, step.result.masks, strict=True)
        for camera, shot, mask in compress(views, step.shots.fresh):
            if shot and mask is not None:
                write_png(self._path / "masks" / camera.name / f"{shot.number:06d}.png", mask)

    def _write_volume(self, step: Step) -> None:
        spheres = step.result.robot_spheres if self._rig.robots else None
        archive = npz(step.result.volume, spheres)
        write_whole(self._path / "volumes" / f"{step.frame:06d}.npz", archive)

    def _write_mesh(self, step: Step) -> None:
        write_whole(
            self._path / "meshes" / f"{step.frame:06d}.ply", ply(*surface(step.result.volume))
        )
