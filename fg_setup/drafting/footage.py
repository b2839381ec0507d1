"""Finding footage on disk, and telling from its names which camera it is of."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from fg_core.footage import is_frame, is_image, natural_order
from fg_core.rig.entries import safe_name
from fg_tools.writers.inventory import EarlierRun

VIDEO_SUFFIXES = (
    *(".avi", ".mp4", ".mkv", ".mov", ".m4v", ".webm", ".mts", ".m2ts", ".ts"),
    *(".mpg", ".mpeg", ".wmv", ".flv", ".h264", ".mjpeg", ".mjpg"),
)
MAX_DEPTH = 3
"""As in recordings/take1/cam1.mp4."""
MAX_FOLDERS = 2000
"""A search that starts in a home folder must still end soon."""
MIN_SERIES = 10
"""A folder with fewer images than this holds stills, not footage."""
_EMPTY = re.compile(r"background|empty|(?<![a-z])bg(?![a-z])", re.IGNORECASE)
_OF_A_BOARD = re.compile("calib|checker|chess|charuco|trinsic", re.IGNORECASE)
_NOT_IMAGES = re.compile("mask|silhouette|truth|depth", re.IGNORECASE)
_CAMERA_WORDS = "cam|camera|port|view|c"
_CAMERA_NUMBER = f"^({_CAMERA_WORDS})_?[0-9]+$"


def is_video(path: Path) -> bool:
    """Judged by the name."""
    return path.suffix.lower() in VIDEO_SUFFIXES


def files_under(top: Path) -> list[Path]:
    """The files in and below a folder, in natural order. A folder of frames stands for them.

    Hidden files are left out, and so are the results of fg3d's runs.
    """

    def walk() -> Iterator[list[Path]]:
        for parent, folders, names in os.walk(top):
            here = Path(parent)
            is_deepest = len(here.relative_to(top).parts) + 1 >= MAX_DEPTH
            folders[:] = sorted(n for n in folders if not is_deepest and not n.startswith("."))
            files = [here / name for name in names if not name.startswith(".")]
            if here != top and EarlierRun(here).found:
                folders[:], files = [n for n in folders if n in ("videos", "room")], []
            elif _is_series(here, files):
                files = [here, *(path for path in files if not is_image(path))]
            yield files

    return sorted((p for each in islice(walk(), MAX_FOLDERS) for p in each), key=natural_order)


def _is_series(folder: Path, files: list[Path]) -> bool:
    enough = 1 if _EMPTY.fullmatch(folder.name) else MIN_SERIES
    frames = [path for path in files if is_frame(path)]
    # Images that are each named after a camera are not frames of one.
    is_one_series = not all(re.search(_CAMERA_NUMBER, p.stem, re.IGNORECASE) for p in frames)
    return len(frames) >= enough and is_one_series and not any(map(is_video, files))


def split_footage(files: Sequence[Path], top: Path) -> tuple[list[Path], list[Path]]:
    """Of `files_under(top)`: the footage of people, and the footage or images of the empty room."""
    sources: list[Path] = []
    backgrounds: list[Path] = []
    boards: list[Path] = []
    for path in files:
        name, moving = str(path.relative_to(top)), is_video(path) or path.is_dir()
        if _NOT_IMAGES.search(name):
            continue
        if _EMPTY.search(name) and (moving or is_image(path)):
            backgrounds.append(path)
        elif moving:
            (boards if is_of_a_board(Path(name)) else sources).append(path)
    return sources or boards, backgrounds


def is_background(path: Path) -> bool:
    """Whether a file that the user named says that it is of the empty room."""
    return bool(_EMPTY.search(f"{path.parent.name}/{path.name}"))


def is_of_a_board(path: Path) -> bool:
    """Whether its name says that a video was made to calibrate with."""
    return bool(_OF_A_BOARD.search(str(path)))


def camera_names(paths: Sequence[Path]) -> list[str]:
    """The words of each path that the others do not all have: `door` for walk_door.mp4."""
    words = [_words(path.absolute()) for path in paths]
    common = set.intersection(*map(set, words))
    own = ["_".join(word for word in each if word not in common) for each in words]
    for names in (
        [path.stem for path in paths] if len(paths) == 1 else own,
        [p.stem for p in paths],
    ):
        if all(names) and len({safe_name(name).lower() for name in names}) == len(names):
            return [safe_name(name) for name in names]
    return [f"cam{number + 1}" for number in range(len(paths))]


def carries_name(path: Path, names: Sequence[str]) -> bool:
    """Whether a path has one of a camera's names in it. cam1, camera_01 and 1 are one name."""
    text = f"_{'_'.join(_words(path))}_".lower()
    for name in names:
        pattern = "_".join(_words(Path(f"{name}.x"))).lower()
        if numbered := re.fullmatch(f"(?:(?:{_CAMERA_WORDS})_?)?0*([0-9]+)", pattern):
            # A bare number counts only as a whole name, since takes and dates have numbers too.
            number = f"0*{numbered[1]}"
            if any(re.fullmatch(number, part) for part in path.with_suffix("").parts):
                return True
            pattern = f"(?:{_CAMERA_WORDS})_?{number}"
        if pattern and re.search(f"_{pattern}_", text):
            return True
    return False


def _words(path: Path) -> list[str]:
    return re.findall("[A-Za-z0-9]+", str(path.parent / path.stem))
