"""Reading and checking a rig file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fg_core.documents import parse_yaml, read_text, user_path
from fg_core.errors import InputError
from fg_core.footage import check_not_url, is_live
from fg_core.grid import Grid
from fg_core.rig.calibrations import Calibrations, is_rectified, located
from fg_core.rig.draft import RigDraft
from fg_core.rig.schema import MISSING, CameraEntry, Conventions, RigFile
from fg_core.rig.site import Rig, RigCamera
from fg_core.settings import CameraSettings, Settings
from fg_core.topics import info_topic
from fg_core.validation import merged, overridden, suggestion, validate, within


def load_rig(
    path: str | Path, overrides: Mapping[str, Any] | None = None, footage: bool = True
) -> Rig:
    """Read a rig file, or raise `InputError`.

    `overrides` maps keys such as `fusion.min_views`, `volume.voxel_size` or `cameras.cam1.source`
    to values. `footage` says that every camera's recordings must be on this machine.
    """
    draft = _load(user_path(path), overrides or {}, footage, complete=True)
    assert draft.grid is not None
    with within(path):
        return draft.completed(draft.grid, draft.cameras)


def load_draft(
    path: str | Path, overrides: Mapping[str, Any] | None = None, footage: bool = True
) -> RigDraft:
    """Read a rig file that may lack its volume, poses and intrinsics, or have TODO for them.

    The arguments are those of `load_rig`. Poses are not checked against the volume.
    """
    return _load(user_path(path), overrides or {}, footage, complete=False)


def _load(path: Path, overrides: Mapping[str, Any], footage: bool, complete: bool) -> RigDraft:
    written = parse_yaml(read_text(path), path)
    with within(path):
        if not isinstance(written, Mapping):
            raise InputError("a rig file has the keys `volume` and `cameras`")
        if not complete:
            written = _without_todos(written)
        for_settings, data = _route(overrides, written)
        file = validate(RigFile, data)
        if complete:
            _check_complete(file)
        volume = file.volume
        grid = Grid.spanning(volume.min, volume.max, volume.voxel_size) if volume else None
        settings = validate(Settings, overridden({}, file.settings), for_settings)
        folder = path.absolute().parent
        if settings.mqtt.ca_file:
            ca_file = {"ca_file": str(located(settings.mqtt.ca_file, folder))}
            settings = settings.model_copy(
                update={"mqtt": settings.mqtt.model_copy(update=ca_file)}
            )
        calibrations, cameras = Calibrations(folder), []
        for entry in file.cameras:
            with within(entry.name):
                _check_filled_in(entry)
                own = _camera_settings(entry, settings.camera)
                cameras.append(_camera(entry, own, folder, calibrations, file.calibration))
            if footage:
                cameras[-1].check_files()
        _check_own_models(cameras)
        document = with_overrides(written, overrides)
    return RigDraft(grid, tuple(cameras), settings, file, document, folder)


def _check_complete(file: RigFile) -> None:
    absent = [f"cameras.{entry.name}.pose" for entry in file.cameras if entry.pose is None]
    if absent := ["volume"] * (file.volume is None) + absent:
        raise InputError(f"{absent[0]}: this key is required. `fg3d calibrate` can find it.")


def _without_todos(data: Mapping[str, Any]) -> dict[str, Any]:
    """A rig file's data without the `intrinsics` and `pose` keys that only say TODO."""

    def cleaned(camera: Any) -> Any:
        if not isinstance(camera, Mapping):
            return camera
        return {k: v for k, v in camera.items() if k not in ("intrinsics", "pose") or v != MISSING}

    cameras = data.get("cameras")
    return {**data, "cameras": [*map(cleaned, cameras)]} if isinstance(cameras, list) else {**data}


def with_overrides(data: Mapping[str, Any], overrides: Mapping[str, Any]) -> Any:
    """A rig file's data with the overrides written into it, and checked."""
    for_settings, data = _route(overrides, data)
    validate(Settings, {}, for_settings)
    if for_settings:
        # The file may spell a setting with dots, and that spelling must not outlive the override.
        settings = overridden({}, data.get("settings") or {})
        data = {**data, "settings": overridden(settings, for_settings)}
    validate(RigFile, data)
    return data


def _route(overrides: Mapping[str, Any], data: Any) -> tuple[dict[str, Any], Any]:
    """The overrides that are settings, and the file's data with the others applied."""
    for_settings = {}
    for key, value in overrides.items():
        section, _, rest = key.partition(".")
        if section in ("cameras", "robots") and rest and isinstance(data.get(section), list):
            data = {**data, section: _with_entry_key(section, data[section], rest, value)}
        elif section in RigFile.model_fields and section != "settings":
            data = overridden(data, {key: value})
        elif rest and section not in (sections := [*Settings.model_fields, "settings"]):
            choices = suggestion(section, [*sections, *RigFile.model_fields])
            raise InputError(f"{key}: unknown key. {choices}")
        else:
            for_settings[key.removeprefix("settings.")] = value
    return for_settings, data


def _with_entry_key(section: str, entries: list[Any], key: str, value: Any) -> list[Any]:
    name, _, rest = key.partition(".")
    names = [str(each.get("name")) if isinstance(each, Mapping) else "" for each in entries]
    if name not in names:
        problem = f"no {section.removesuffix('s')} is named {name}"
        raise InputError(f"{section}.{key}: {problem}. {suggestion(name, names)}")
    return [
        overridden(entry, {rest: value}) if each == name else entry
        for each, entry in zip(names, entries, strict=True)
    ]


def _camera_settings(entry: CameraEntry, shared: CameraSettings) -> CameraSettings:
    """A camera's own settings may be written with or without their section, `camera`."""
    own = overridden({}, entry.settings)
    own = merged(own, own.pop("camera", {}))
    return validate(
        CameraSettings, merged(shared.model_dump(exclude_unset=True), own), where="settings"
    )


def _camera(
    entry: CameraEntry,
    settings: CameraSettings,
    folder: Path,
    calibrations: Calibrations,
    conventions: Conventions,
) -> RigCamera:
    if entry.pose:
        own = entry.pose.model_dump(include=set(Conventions.model_fields), exclude_unset=True)
        conventions = conventions.model_copy(update=own)
    from_marks = entry.pose is not None and entry.pose.marks is not None
    intrinsics, rectification = calibrations.lens(entry)
    return RigCamera(
        name=entry.name,
        settings=settings,
        intrinsics=intrinsics,
        pose=calibrations.pose(entry, conventions, intrinsics),
        source=_address("source", entry.source, folder),
        masks=_address("masks", entry.masks, folder),
        topic=entry.topic,
        background=_address("background", entry.background, folder),
        roi=_file("roi", entry.roi, folder),
        model=_file("model", entry.model, folder),
        frame=entry.frame,
        host=entry.host,
        camera_info=entry.camera_info or (entry.topic and info_topic(entry.topic)),
        rectified=is_rectified(entry),
        # Marks are seen in the images as they come, so their pose needs no rectifying.
        rectification=None if from_marks else rectification,
        axes=conventions.axes,
        time_offset_s=entry.time_offset_s,
        capture=entry.capture,
        autorotate=calibrations.autorotate(entry),
    )


def _address(key: str, name: str | None, folder: Path) -> str | None:
    """A number is a device, unless a folder beside the rig has it for a name."""
    if name is None or (is_live(name) and not (folder / name).is_dir()):
        return name
    return _file(key, name, folder)


def _file(key: str, name: str | None, folder: Path) -> str | None:
    if name is None:
        return None
    with within(key):
        check_not_url(name, folder)
    return str(located(name, folder))


def _check_filled_in(entry: CameraEntry) -> None:
    lens_file = entry.intrinsics and entry.intrinsics.file
    pose_file = entry.pose and entry.pose.file
    names = {"source": entry.source, "intrinsics": lens_file, "pose": pose_file}
    if unfilled := [key for key, name in names.items() if name == MISSING]:
        raise InputError(f"replace the {MISSING} under {' and '.join(unfilled)}")


def _check_own_models(cameras: list[RigCamera]) -> None:
    owners: dict[tuple[str | None, str], str] = {}
    for camera in cameras:
        if camera.model:
            owner = owners.setdefault((camera.host, camera.model), camera.name)
            if owner != camera.name:
                raise InputError(f"{owner} and {camera.name} share a model file: give each its own")
