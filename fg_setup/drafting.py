"""A first rig file, from calibration files or from a bag."""

import os
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fg_core.calibration.checked import make_intrinsics, make_pose, numbers
from fg_core.calibration.conventions import Units, converted, likely_up
from fg_core.calibration.files import Record, read_calibration
from fg_core.camera import Camera, Intrinsics, Pose
from fg_core.errors import InputError
from fg_core.rig.schema import MAX_CAMERAS, MISSING, VERSION, safe_name
from fg_core.validation import within
from fg_setup.volume import guess_volume

VIDEO_SUFFIXES = (".avi", ".mp4", ".mkv", ".mov", ".m4v", ".webm")
_EMPTY = re.compile("background|empty", re.IGNORECASE)
_NOT_FOOTAGE = re.compile("background|empty|calib|checker|chess|trinsic", re.IGNORECASE)


@dataclass
class Draft:
    """The rig file's data, and what its user should know or still has to do."""

    data: dict[str, Any] = field(default_factory=lambda: {"version": VERSION, "volume": None})
    notes: list[str] = field(default_factory=list)

    def add_volume(self, cameras: list[Camera]) -> None:
        """From where the calibrated cameras look."""
        self.data["volume"] = guess_volume(cameras)
        self.notes.append("The volume is a guess. Fit it to the room, with z = 0 on the floor.")


@dataclass
class _Found:
    """One camera of the calibration files: its lens and pose may be in two."""

    lens: Record
    lens_file: Path
    pose: Record | None = None
    pose_file: Path | None = None


def draft_from_files(paths: list[Path], folder: Path) -> Draft:
    """A rig, to be saved in `folder`, that refers to the calibration files."""
    draft, found = Draft(), _cameras(paths)
    if any(each.pose for each in found.values()):
        if unplaced := [name for name, each in found.items() if not each.pose]:
            draft.notes.append(f"Left out, having no pose: {', '.join(unplaced)}.")
        found = {name: each for name, each in found.items() if each.pose}
    if len(found) > MAX_CAMERAS:
        raise InputError(f"the files hold {len(found)} cameras, and a rig takes {MAX_CAMERAS}")

    entries, lenses, poses = [], [], []
    for name, each in found.items():
        entry: dict[str, Any] = {"name": name, **_inputs(name, each, len(found) == 1, folder)}
        with within(each.lens_file):
            lens = _lens(each.lens)
        entry["intrinsics"] = _reference(each.lens, each.lens_file, folder)
        entry["pose"] = "tf" if "topic" in entry else MISSING
        if each.pose and each.pose_file:
            entry["pose"] = _reference(each.pose, each.pose_file, folder)
            with within(each.pose_file):
                poses.append(make_pose(each.pose.rotation, each.pose.translation))
        entries.append(entry)
        lenses.append(lens)

    poses = _in_our_world(poses, draft)
    draft.add_volume([Camera(*each) for each in zip(found, lenses, poses, strict=False)])
    draft.data["cameras"] = entries
    for key, advice in (
        ("source", "a video, folder, device or stream, or a `topic`"),
        ("pose", "a pose, or `tf`"),
    ):
        if names := [entry["name"] for entry in entries if entry.get(key) == MISSING]:
            draft.notes.append(
                f"Replace the {MISSING} under `{key}` with {advice}: {', '.join(names)}."
            )
    return draft


def _cameras(paths: list[Path]) -> dict[str, _Found]:
    """By name: the one in the file or, where that is not distinct, the file's or its folder's."""
    records = [(record, path) for path in paths for record in read_calibration(path)]
    lenses = [(record, path) for record, path in records if record.K is not None]
    if not lenses:
        raise InputError("these files hold poses but no intrinsics: add the file that has them")
    for names in (
        [record.names[0] if record.names else "" for record, _ in lenses],
        [path.stem for _, path in lenses],
        [path.absolute().parent.name for _, path in lenses],
        [str(number + 1) for number in range(len(lenses))],
    ):
        if all(names) and max(Counter(safe_name(name).lower() for name in names).values()) == 1:
            break
    found = {}
    for name, (lens, path) in zip(names, lenses, strict=True):
        found[safe_name(name)] = each = _Found(lens, path)
        apart = [
            (record, other)
            for record, other in records
            if record.K is None
            and record.names == lens.names
            and (lens.names or other.parent == path.parent)
        ]
        if lens.translation is not None:
            each.pose, each.pose_file = lens, path
        elif len(apart) == 1:
            each.pose, each.pose_file = apart[0]
    return found


def _inputs(name: str, found: _Found, alone: bool, folder: Path) -> dict[str, str]:
    """The camera's topic, or the videos near its calibration file that carry its name."""
    if found.lens.topic:
        return {"topic": found.lens.topic}
    home = found.lens_file.absolute().parent
    names = "|".join(re.escape(each) for each in (name, *found.lens.names))
    own = re.compile(rf"(?<![a-z0-9])({names})(?![a-z0-9])", re.IGNORECASE)
    videos = [
        path
        for path in (*home.glob("*"), *home.glob("*/*"))
        if path.suffix.lower() in VIDEO_SUFFIXES
        and (
            alone
            or name == safe_name(home.name)
            or own.search(str(path.relative_to(home).with_suffix("")))
        )
    ]
    matches = {
        "source": [path for path in videos if not _NOT_FOOTAGE.search(str(path.relative_to(home)))],
        "background": [path for path in videos if _EMPTY.search(str(path.relative_to(home)))],
    }
    return {"source": MISSING} | {
        key: _relative(hits[0], folder) for key, hits in matches.items() if len(hits) == 1
    }


def _lens(record: Record) -> Intrinsics:
    """Good enough to guess a volume with, even if the file holds no image size."""
    about = (2 * numbers(record.K, "K", 3, 3)[:2, 2] + 1).round()
    return make_intrinsics(record.size or about, record.K, record.model, record.D)


def _in_our_world(poses: list[Pose], draft: Draft) -> list[Pose]:
    """Guess the units and the up axis, and state them in the draft."""
    if not poses:
        return []
    units: Units = "mm" if max(np.linalg.norm(pose.t) for pose in poses) > 100 else "m"
    up = likely_up(poses)
    draft.data["calibration"] = {"units": units, "up": up}
    draft.notes.append(
        f"The poses look as if they are in {units}, with {up} up. If not, change `calibration`."
    )
    if min(np.linalg.norm(pose.t) for pose in poses) < 0.15 * max(
        np.linalg.norm(pose.t) for pose in poses
    ):
        draft.notes.append(
            "The origin is at a camera. Tracking needs poses in a world with a level floor."
        )
    return [converted(pose, units, up) for pose in poses]


def _reference(record: Record, path: Path, folder: Path) -> Any:
    name = _relative(path, folder)
    return {"file": name, "camera": record.names[0]} if len(read_calibration(path)) > 1 else name


def _relative(path: Path, folder: Path) -> str:
    """Relative if the two can be moved together, as when they are in one project."""
    relative = os.path.relpath(path.parent.resolve() / path.name, folder.resolve())
    return str(path.absolute()) if relative.startswith("../../") else relative
