"""The folder of a run, read back one frame at a time."""

import zipfile
import zlib
from bisect import bisect_left
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import cv2
import numpy as np

from fg_core.arrays import Array
from fg_core.camera import Intrinsics, Pose
from fg_core.documents import parse_yaml, read_text
from fg_core.errors import InputError
from fg_core.grid import Grid
from fg_core.regions import Box
from fg_core.rig import Rig, RigCamera
from fg_core.rig.entries import safe_name
from fg_core.rig.schema import VolumeEntry
from fg_core.separation import RobotStatus, Separation
from fg_core.settings import CameraSettings
from fg_core.tracks import Kind, Track3D
from fg_core.validation import validate, within
from fg_core.volume import Volume
from fg_core.zone import (
    EventKind,
    Line,
    LineCount,
    RoomState,
    Zone,
    ZoneEvent,
    ZoneState,
    ZoneStatus,
)
from fg_tools.writers.table_reader import TableReader
from fg_tools.writers.tables import spreadsheet_text
from fg_view.web.snapshot import EVENT_COUNT, PATH_S, CameraView, RoomSnapshot

Row = Mapping[str, str]


class SavedRun:
    """What `fg3d run` or `fg3d demo` wrote, in this release or an earlier one.

    Nothing outside the folder is opened, so it can come from another machine.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        for name in ("resolved.yaml", "frames.csv", "tracks.csv"):
            if not (folder / name).is_file():
                raise InputError(
                    f"{folder} has no {name}: name the --out folder of `fg3d run` or `fg3d demo`"
                )
        self.rig = _read_rig(folder / "resolved.yaml")
        self._frames = TableReader(folder / "frames.csv", ["known_fraction"])
        self._tracks = TableReader(folder / "tracks.csv", ["id", "x", "y", "z", "height"])
        self._events = TableReader(folder / "events.csv", ["zone", "id", "event"])
        self._zones = TableReader(folder / "zones.csv", ["zone", "status", "ids"])
        self._lines = TableReader(folder / "lines.csv", ["line"])
        self._separations = TableReader(folder / "separation.csv", ["robot", "status"])
        if not self._frames.frames:
            raise InputError(f"{self._frames.path} holds no frame")
        steps_s = np.diff(self._frames.times_s, prepend=self._frames.times_s[0])
        self.times_s: Array = np.cumsum(np.maximum(steps_s, 0))
        """Seconds from the start of each frame. They never fall, even if a bag's stamps do."""
        names = [zone.name for zone in self.rig.zones] + [line.name for line in self.rig.lines]
        self._names = {spreadsheet_text(name): name for name in names}
        self._notes = []
        if not (folder / "volumes").is_dir():
            self._notes.append("This run saved no voxels: add --save-volumes to see them.")
        if "kind" not in self._tracks.columns:
            self._notes.append("This run's tracks have no kinds, so each is shown as a person.")

    def snapshot(self, index: int) -> RoomSnapshot:
        """The `index`-th frame. What cannot be read is unknown, and named in `problems`."""
        frame = self._frames.frames[index]
        caption = f"Replay: frame {frame}, {self.times_s[index]:.2f} s"
        problems = list(self._notes)
        try:
            volume, spheres = self._volume(frame)
        except InputError as error:
            volume, spheres, problems = None, None, [*problems, str(error)]
        try:
            row = self._frames.rows(frame, frame)[0]
            tracks = [_track(each) for each in self._tracks.rows(frame, frame)]
            return RoomSnapshot(
                caption,
                problems,
                self._room(frame, row, tracks),
                volume,
                tracks,
                self._paths(index),
                self._latest_events(frame),
                {camera.name: self._camera(camera.name, row) for camera in self.rig.cameras},
                [_separation(each) for each in self._separations.rows(frame, frame)],
                spheres,
            )
        except (ValueError, LookupError) as error:
            return RoomSnapshot(
                caption, [f"A table has been changed, and cannot be read here: {error}"]
            )

    def _name(self, cell: str) -> str:
        return self._names.get(cell, cell)

    def _room(self, frame: int, row: Row, tracks: list[Track3D]) -> RoomState:
        zones = (
            ZoneState(
                self._name(zone["zone"]),
                _one_of(zone["status"], ZoneStatus),
                float(zone["occupied_m3"]),
                float(zone["seen_fraction"]),
                _ids(zone["ids"]),
                _ids(zone.get("person_ids", zone["ids"])),
                tuple(map(float, zone.get("dwell_s", "").split())),
            )
            for zone in self._zones.rows(frame, frame)
        )
        lines = (
            LineCount(self._name(n["line"]), int(n["left_to_right"]), int(n["right_to_left"]))
            for n in self._lines.rows(frame, frame)
        )
        people = tuple(track.id for track in tracks if track.kind == "person")
        fallen_ids, known = _ids(row.get("fallen_ids", "")), float(row["known_fraction"])
        return RoomState(tuple(zones), tuple(lines), people, fallen_ids, known)

    def _paths(self, index: int) -> dict[int, Array]:
        first = int(np.searchsorted(self.times_s, self.times_s[index] - PATH_S))
        paths: dict[int, list[Any]] = {}
        for row in self._tracks.rows(self._frames.frames[first], self._frames.frames[index]):
            paths.setdefault(int(row["id"]), []).append(_point(row, ""))
        return {key: np.array(path) for key, path in paths.items()}

    def _latest_events(self, frame: int) -> list[tuple[str, ZoneEvent]]:
        earlier = self._events.frames[: bisect_left(self._events.frames, frame + 1)][-EVENT_COUNT:]
        events = []
        for row in self._events.rows(min(earlier, default=frame), frame)[-EVENT_COUNT:]:
            time_s = self.times_s[bisect_left(self._frames.frames, int(row["frame"]))]
            kind = _one_of(row["event"], EventKind)
            event = ZoneEvent(time_s, self._name(row["zone"]), int(row["id"]), kind)
            events.append((f"{time_s:.1f} s", event))
        return events

    def _camera(self, name: str, row: Row) -> CameraView:
        if not (number := row.get(f"frame_{name}")):
            return CameraView("It gave no frame at this time.", "warning")
        path = self._folder / "masks" / name / f"{int(number):06d}.png"
        mask = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) if path.is_file() else None
        if mask is None:
            return CameraView(f"Its frame {number}. Add --save-masks to see its mask.", "ok")
        return CameraView(f"The mask of its frame {number}.", "ok", mask // 2, mask)

    def _volume(self, frame: int) -> tuple[Volume | None, Array | None]:
        """The voxels and the robots' spheres."""
        path, grid = self._folder / "volumes" / f"{frame:06d}.npz", self.rig.grid
        if not path.parent.is_dir():
            return None, None
        try:
            with np.load(path) as file:
                indices = file["indices"].astype(np.int16).reshape(-1, 3)
                colours = file["rgb"].reshape(indices.shape)[:, ::-1] if "rgb" in file else None
                known = file["known"].astype(bool, copy=False).reshape(grid.shape)
                spheres = file["robot_spheres"].reshape(-1, 4) if "robot_spheres" in file else None
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
            raise InputError(f"volumes/{path.name} is missing or damaged.") from None
        return Volume(0.0, grid, indices, np.zeros(len(indices), np.int32), colours, known), spheres


def _read_rig(path: Path) -> Rig:
    """Only the room's layout. `load_rig` would need the files that the rig names, and sources."""
    data = parse_yaml(read_text(path), path)
    with within(path):
        try:
            volume = validate(VolumeEntry, data["volume"])
            return Rig(
                Grid.spanning(volume.min, volume.max, volume.voxel_size),
                tuple(map(_read_camera, data["cameras"])),
                occluders=tuple(validate(Box, box) for box in data.get("occluders") or ()),
                zones=tuple(validate(Zone, zone) for zone in data.get("zones") or ()),
                lines=tuple(validate(Line, line) for line in data.get("lines") or ()),
            )
        except InputError:
            raise
        except (LookupError, TypeError, ValueError):
            raise InputError("it is not as `fg3d run` writes it") from None


def _read_camera(entry: Any) -> RigCamera:
    name, lens, pose = safe_name(entry["name"]), entry.get("intrinsics"), entry["pose"]
    if not lens or "R" not in pose:
        return RigCamera(name, CameraSettings(), None, None)
    matrix, rotation = (np.array(m, float).reshape(3, 3) for m in (lens["K"], pose["R"]))
    size = int(lens["width"]), int(lens["height"])
    intrinsics = Intrinsics(*size, matrix, lens["model"], np.array(lens["D"], float))
    return RigCamera(
        name, CameraSettings(), intrinsics, Pose(rotation, np.array(pose["t"], float).reshape(3))
    )


def _track(row: Row) -> Track3D:
    return Track3D(
        int(row["id"]),
        _point(row, ""),
        _point(row, "v"),
        _point(row, "size_"),
        float(row["height"]),
        np.zeros((3, 3)),
        float(row["age_s"]),
        float(row["still_s"]),
        row["coasting"] == "1",
        _one_of(row.get("kind", "person"), Kind),
    )


def _separation(row: Row) -> Separation:
    ends = [_point(row, end) if row.get(f"{end}x") else None for end in ("robot_", "nearest_")]
    return Separation(
        row["robot"],
        _one_of(row["status"], RobotStatus),
        float(row["distance_m"]) if row["distance_m"] else None,
        ends[0],
        ends[1],
        "unknown" if row.get("nearest") == "unknown" else "occupied",
        speed_factor=float(row["speed_factor"]),
        reason=row.get("reason", ""),
    )


def _point(row: Row, prefix: str) -> tuple[float, float, float]:
    return float(row[f"{prefix}x"]), float(row[f"{prefix}y"]), float(row[f"{prefix}z"])


def _ids(cell: str) -> tuple[int, ...]:
    return tuple(map(int, cell.split()))


def _one_of(cell: str, literal: Any) -> Any:
    if cell not in get_args(literal):
        raise ValueError(f"{cell!r} is none of {', '.join(get_args(literal))}")
    return cell
