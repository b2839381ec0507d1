"""A first rig file from whatever the user names: videos, folders, cameras, calibration files."""

import os
import re
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from fg_core.calibration.files import read_calibration
from fg_core.documents import user_path
from fg_core.errors import InputError
from fg_core.footage import check_not_url, is_image, is_live, is_url
from fg_core.redaction import redacted_address
from fg_core.rig.entries import safe_name
from fg_core.rig.schema import MAX_CAMERAS, MISSING
from fg_setup.drafting import footage
from fg_setup.drafting.calibrations import CalibratedCamera, add_poses, calibrated_cameras
from fg_setup.drafting.proposal import Proposal, relative_name
from fg_tools.sources import open_source
from fg_tools.sources.device import Device

USB_SIZE = (1280, 720)
"""Asked of a device that has no calibration yet: most have it, and it keeps their whole view."""
_CALIBRATION_SUFFIXES = (".yaml", ".yml", ".xml", ".toml", ".json")
_BACKGROUND_NOTE = "Each `background` was chosen by its name. Check that nobody is in it."

Address = Path | str
"""A file or folder, or else a device or URL."""


@dataclass
class _Inputs:
    """The command's arguments, by kind."""

    sources: list[Address] = field(default_factory=list)
    backgrounds: list[Path] = field(default_factory=list)
    calibrations: list[Path] = field(default_factory=list)

    def add(self, name: str) -> None:
        path = user_path(name)
        if is_url(name) or (is_live(name) and not path.is_dir()):
            self.sources.append(name)
            return
        check_not_url(name, Path())
        if path.is_dir():
            self._add_folder(path)
        elif not (footage.is_video(path) or is_image(path)):
            self.calibrations.append(path)
        elif footage.is_background(path):
            self.backgrounds.append(path)
        else:
            self.sources.append(path)

    def _add_folder(self, folder: Path) -> None:
        files = footage.files_under(folder)
        sources, backgrounds = footage.split_footage(files, folder)
        if footage.is_background(Path(folder.name)):
            sources, backgrounds = [], sources + backgrounds
        calibrations = []
        for path in files:
            if path.suffix.lower() in _CALIBRATION_SUFFIXES:
                with suppress(InputError):  # Folders hold other files of these types too.
                    read_calibration(path)
                    calibrations.append(path)
        if not (sources or backgrounds or calibrations):
            raise InputError(f"{folder} holds no videos, image series, calibration files or bag")
        self.sources += sources
        self.backgrounds += backgrounds
        self.calibrations += calibrations


def draft_from_inputs(arguments: list[str], folder: Path) -> Proposal:
    """A rig to be saved in `folder`. What no input gives is left to `fg3d calibrate`."""
    inputs, proposal = _Inputs(), Proposal()
    for argument in dict.fromkeys(arguments):
        inputs.add(argument)
    if not (inputs.sources or inputs.calibrations):
        inputs.sources, inputs.backgrounds = [*inputs.backgrounds], []
    calibrated = calibrated_cameras(inputs.calibrations, proposal) if inputs.calibrations else []
    if (count := len(inputs.sources or calibrated)) > MAX_CAMERAS:
        raise InputError(f"the inputs hold {count} cameras, and a rig takes {MAX_CAMERAS}")

    if inputs.sources:
        pairs = _paired(inputs.sources, calibrated, proposal)
        entries = [_entry(*pair, inputs, folder, proposal) for pair in pairs]
        calibrated = [camera for _, _, camera in pairs if camera]
    else:
        entries = _entries_of_calibrations(calibrated, inputs, folder, proposal)
    if not inputs.sources or any(camera.pose for camera in calibrated):
        add_poses(calibrated, proposal)
    proposal.data["cameras"] = entries

    if names := [entry["name"] for entry in entries if entry.get("source") == MISSING]:
        proposal.notes.append(
            f"Replace the {MISSING} under `source` with a video, folder, device or stream, or a "
            f"`topic`: {', '.join(names)}."
        )
    if names := [entry["name"] for entry in entries if entry["pose"] == MISSING]:
        proposal.notes.append(
            f"`fg3d calibrate` finds what is {MISSING} under `pose` from a walk through the room. "
            f"Or give a pose, or `tf`: {', '.join(names)}."
        )
    return proposal


def _paired(
    sources: list[Address], calibrated: list[CalibratedCamera], proposal: Proposal
) -> list[tuple[str, Address, CalibratedCamera | None]]:
    """Each source with its camera's name, and its calibration if there is one."""
    names = _names(sources)
    matches: list[CalibratedCamera | None] = []
    for name, source in zip(names, sources, strict=True):
        # A device's number says nothing about which camera it is.
        clue = Path(source.parent.name, source.name) if isinstance(source, Path) else None
        fitting = [c for c in calibrated if clue and footage.carries_name(clue, c.names)]
        fitting = fitting or [c for c in calibrated if clue and c.name == name]
        matches.append(fitting[0] if len(fitting) == 1 else None)
    matched = [camera for camera in matches if camera]
    if len(set(matched)) < len(matched):
        twice = next(camera for camera in matched if matched.count(camera) > 1)
        raise InputError(f"several videos carry the name {twice.name}: give those of one take")
    if len(calibrated) == len(sources) and not matched:
        matches = list(calibrated)
        if len(sources) > 1:
            proposal.notes.append("Sources and calibrations are paired in the order given.")
    elif unused := [camera.name for camera in calibrated if camera not in matched]:
        proposal.notes.append(f"Left out, since no source carries their name: {', '.join(unused)}.")
    final = [camera.name if camera else name for name, camera in zip(names, matches, strict=True)]
    if len({name.lower() for name in final}) == len(final):
        names = final
    return list(zip(names, sources, matches, strict=True))


def _names(sources: list[Address]) -> list[str]:
    files = [source for source in sources if isinstance(source, Path)]
    from_files = iter(footage.camera_names(files) if files else ())
    names = [next(from_files) if isinstance(each, Path) else _live_name(each) for each in sources]
    if all(names) and len({name.lower() for name in names}) == len(names):
        return names
    return [f"cam{number + 1}" for number in range(len(sources))]


def _live_name(address: str) -> str:
    """A device's number, or the first word of a stream's host name. Empty if there is neither."""
    if not is_url(address):
        number = address.removeprefix("/dev/video")
        return f"cam{number}" if number.isdigit() else ""
    # Read from the redacted URL, since a slash in a password would pass part of it for the host.
    host = re.search(r"://(?:\*+@)?([A-Za-z][\w-]*)", redacted_address(address))
    return safe_name(host[1]) if host else ""


def _entry(
    name: str,
    source: Address,
    calibrated: CalibratedCamera | None,
    inputs: _Inputs,
    folder: Path,
    proposal: Proposal,
) -> dict[str, Any]:
    entry: dict[str, Any] = {"name": name, "source": source}
    if isinstance(source, Path):
        open_source(source)  # Refuses what is no footage.
        entry["source"] = relative_name(source, folder)
    elif not is_url(source) and calibrated is None:
        entry["capture"] = _usb_mode(source, proposal)
    names = [name, *(calibrated.names if calibrated else ())]
    backgrounds = [
        path
        for path in inputs.backgrounds
        if len(inputs.sources) == 1 or footage.carries_name(Path(*path.parts[-2:]), names)
    ]
    if len(backgrounds) == 1:
        entry["background"] = relative_name(backgrounds[0], folder)
        proposal.note_once(_BACKGROUND_NOTE)
    if calibrated:
        return entry | calibrated.keys(folder)
    return entry | {"intrinsics": MISSING, "pose": MISSING}


def _usb_mode(address: str, proposal: Proposal) -> dict[str, Any]:
    """Written into the rig, so that the camera is calibrated and run in one mode."""
    try:
        with closing(Device(address, preferred_size=USB_SIZE)) as device:
            return {"width": device.size[0], "height": device.size[1]}
    except InputError as error:
        proposal.notes.append(f"The size under `capture` is a guess: {error}")
        return {"width": USB_SIZE[0], "height": USB_SIZE[1]}


def _entries_of_calibrations(
    cameras: list[CalibratedCamera], inputs: _Inputs, folder: Path, proposal: Proposal
) -> list[dict[str, Any]]:
    """Each camera's topic, or else the footage near its calibration that carries its name."""
    homes = [camera.lens_file.absolute().parent for camera in cameras]
    common = Path(os.path.commonpath([home.resolve() for home in homes]))
    search = cache(lambda top: footage.split_footage(footage.files_under(top), top))
    entries = []
    for camera, home in zip(cameras, homes, strict=True):
        entry: dict[str, Any] = {"name": camera.name}
        if camera.lens.topic:
            entry["topic"] = camera.lens.topic
            entries.append(entry | camera.keys(folder, default_pose="tf"))
            continue
        entry["source"] = MISSING
        has_own_folder = len(cameras) == 1 or camera.name == safe_name(home.name)
        for top in dict.fromkeys([home.resolve(), common, common.parent]):
            sources, backgrounds = (
                [
                    path
                    for path in paths
                    if (has_own_folder and top == home.resolve())
                    or footage.carries_name(path.relative_to(top), camera.names)
                ]
                for paths in search(top)
            )
            backgrounds += [p for p in inputs.backgrounds if footage.carries_name(p, camera.names)]
            if len(set(backgrounds)) == 1 and "background" not in entry:
                entry["background"] = relative_name(backgrounds[0], folder)
                proposal.note_once(_BACKGROUND_NOTE)
            sources = [p for p in sources if not footage.is_of_a_board(p.relative_to(top))]
            if len(sources) == 1:
                entry["source"] = relative_name(sources[0], folder)
            elif sources:
                choices = ", ".join(relative_name(path, folder) for path in sources[:3])
                proposal.notes.append(f"{camera.name} has several videos, such as {choices}.")
            if sources:
                break
        entries.append(entry | camera.keys(folder))
    return entries
