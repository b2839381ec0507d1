"""What `fg3d calibrate` hands over: the new rig file, and a report on each camera."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.camera import Camera, Intrinsics
from fg_core.errors import InputError
from fg_core.placement import check_placement
from fg_core.rig import Rig, RigCamera, RigDraft
from fg_core.rig.schema import Conventions
from fg_setup.calibrating import Calibration
from fg_setup.estimate import Estimate, rms
from fg_setup.tuning import TUNING
from fg_setup.volume import as_grid
from fg_setup.watching import Watched


def calibrated_rig(
    draft: RigDraft, watched: Sequence[Watched], found: Calibration, offsets_s: Array
) -> Rig:
    """The draft with what was found. Lenses are for the cameras' own images again."""
    grid = as_grid(found.volume) if found.volume else draft.grid
    assert grid is not None
    cameras = []
    for index, each in enumerate(watched):
        lens = each.camera.intrinsics
        if found.new_lenses[index]:
            assert each.picture is not None
            size = (lens.width, lens.height) if lens else each.picture.shape[1::-1]
            lens = found.estimate.lenses[index].resized(*size)
        placed = replace(each.camera, pose=found.estimate.pose(index), axes="optical")
        offset_s = float(offsets_s[index])
        cameras.append(replace(placed, intrinsics=lens, rectification=None, time_offset_s=offset_s))
    return draft.completed(grid, cameras)


def starting_at_zero(offsets_s: Array, watched: Sequence[Watched]) -> Array:
    """(C,) the offsets, all raised if a video's first frame would otherwise come before time 0."""
    starts_s = [each.clip.times_s[0] for each in watched if each.clip is not None]
    given_s = np.array([each.camera.time_offset_s for each in watched])
    return offsets_s - min(0, min(starts_s + offsets_s) - min(0, min(starts_s + given_s)))


def rig_document(draft: RigDraft, rig: Rig, found: Calibration, folder: Path) -> dict[str, Any]:
    """The user's own keys, for a file in `folder`, with what was found written over them."""
    document = draft.document_in(folder)
    if found.volume:
        first = {key: document[key] for key in ["version"] if key in document}
        document = first | {"volume": None} | document | {"volume": found.volume}
    for entry, camera, new_lens in zip(
        document["cameras"], rig.cameras, found.new_lenses, strict=True
    ):
        model = camera.calibrated()
        # A rectifying rotation is in the new pose already, and must not be applied again.
        if new_lens or camera.rectified:
            entry["intrinsics"] = _lens_entry(model.intrinsics)
        entry["pose"] = {"R": _listed(model.pose.R, 9), "t": _listed(model.pose.t, 6)}
        if draft.file.calibration != Conventions():
            entry["pose"] |= {"units": "m", "up": "z", "axes": "optical"}
        elif _looks_like_body_frame(model, rig):
            entry["pose"]["axes"] = "optical"
        entry["time_offset_s"] = round(camera.time_offset_s, 4) + 0.0
    return document


def summary(rig: Rig, watched: Sequence[Watched], found: Calibration) -> dict[str, Any]:
    """The contents of summary.json."""
    metres, degrees = found.errors()
    focal_errors = rms(np.array([s.focal_px / found.estimate.focal_px - 1 for s in found.samples]))
    k1_errors = np.std([[lens.D[0] for lens in each.lenses] for each in found.samples], axis=0)
    cameras, notes = {}, list(found.notes)
    for index, (camera, each) in enumerate(zip(rig.cameras, watched, strict=True)):
        model = camera.calibrated()
        cameras[camera.name] = entry = {
            "position": _listed(model.pose.position, 3),
            "error_cm": round(100 * metres[index], 1),
            "error_deg": round(degrees[index], 2),
            "time_offset_s": round(camera.time_offset_s, 4) + 0.0,
            "pose": _change(each.camera, model, found.kept[index]),
        }
        if found.new_lenses[index]:
            focal_px, error = model.intrinsics.K[0, 0], focal_errors[index]
            entry |= {"focal_px": round(focal_px, 1), "focal_error_px": round(focal_px * error, 1)}
            notes.append(_lens_note(each.camera, model.intrinsics, error, k1_errors[index]))
        if each.stale_background:
            notes.append(
                f"{camera.name} has moved since its background was recorded: record the empty "
                "room again before you run the rig"
            )
    if metres.max() > TUNING.good_error_m or degrees.max() > TUNING.good_error_deg:
        notes.append(
            "one person's longer walk, in loops through every view, would lower the errors"
        )
    return {"method": found.method, "cameras": cameras, "volume": found.volume, "notes": notes}


def report(summary: dict[str, Any]) -> str:
    """A `summary` as text."""
    width = max(len(name) for name in ["camera", *summary["cameras"]])
    lines = [
        f"Calibrated from {summary['method']}.",
        f"{'camera':{width}}  {'position (m)':^20}  {'error':^15}  {'offset':>9}  pose",
    ]
    for name, camera in summary["cameras"].items():
        position = " ".join(f"{value:z6.2f}" for value in camera["position"])
        error = f"{camera['error_cm']:4.1f} cm  {camera['error_deg']:5.2f}°"
        offset = f"{camera['time_offset_s']:z7.3f} s"
        lines.append(f"{name:{width}}  {position}  {error}  {offset}  {camera['pose']}")
    if volume := summary["volume"]:
        lines.append(f"The proposed volume is {volume['min']} to {volume['max']}.")
    return "\n".join([*lines, *(f"Note: {note}." for note in summary["notes"])]) + "\n"


def _change(given: RigCamera, found: Camera, kept: bool) -> str:
    if kept or given.pose is None:
        return "kept" if kept else "found"
    before = given.calibrated() if given.intrinsics else replace(found, pose=given.pose)
    metres, degrees = Estimate.of([found], [0]).distances(Estimate.of([before], [0]))
    return f"changed by {100 * metres[0]:.1f} cm and {degrees[0]:.2f}°"


def _lens_note(given: RigCamera, lens: Intrinsics, focal_error: float, k1_error: float) -> str:
    if given.intrinsics:
        change = lens.K[0, 0] / given.intrinsics.K[0, 0] - 1
        return (
            f"the focal length of {given.name} did not fit, and is changed by {change:+.1%}; "
            "`fg3d lens` measures it better"
        )
    return (
        f"the lens of {given.name} is estimated: focal length {lens.K[0, 0]:.0f} ± "
        f"{lens.K[0, 0] * focal_error:.1f} px and k1 {lens.D[0]:.3f} ± {k1_error:.3f}, if it is "
        "centred on the image"
    )


def _looks_like_body_frame(camera: Camera, rig: Rig) -> bool:
    """As a level camera on its side may. The rig would then be refused without `axes`."""
    try:
        check_placement(camera, rig.grid)
    except InputError:
        return True
    return False


def _lens_entry(lens: Intrinsics) -> dict[str, Any]:
    size = {"width": lens.width, "height": lens.height}
    return size | {"K": _listed(lens.K, 3), "model": lens.model, "D": _listed(lens.D, 8)}


def _listed(values: Array, digits: int) -> list[Any]:
    return (values.round(digits) + 0.0).tolist()
