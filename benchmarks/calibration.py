"""`fg3d calibrate` against the truth: walks in simulated rooms, and bumped cameras on terrace."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from walks import errors, late_starts, segmented_clip, turned, walk_room, watched_clips

from benchmarks.common import data_folder, print_table, start
from fg_core.errors import InputError
from fg_core.rig import Rig, RigCamera, RigDraft, load_draft
from fg_core.rig.schema import RigFile
from fg_core.settings import Settings
from fg_setup.calibrating import calibrate
from fg_setup.estimate import Similarity
from fg_setup.references import References
from fg_setup.results import calibrated_rig
from fg_setup.silhouettes import Clip
from fg_setup.watching import watch
from fg_tools import Pipeline
from fg_tools.scoring.track_files import read_tracks
from fg_tools.scoring.tracks import score_positions
from fg_tools.simulator import Room
from fg_tools.sources import read_frames

WALKS = [
    *((seed, "usual") for seed in range(200, 206)),
    *((seed, "rolled") for seed in (206, 207)),
    *((seed, "head height") for seed in (208, 209)),
    (210, "two"),
    (211, "chain"),
]
"""No constant was chosen on these. Odd seeds have no footage of the empty room."""
BUMPS_DEG = [(0, 3, 0), (3, 0, 0), (-1.7, -1.7, 1.7), (0, -3, 0)]


def draft_of(room: Room, lenses: bool) -> RigDraft:
    """A rig with no poses and no volume."""
    settings = Settings()
    cameras = tuple(
        RigCamera(c.name, settings.camera, c.intrinsics if lenses else None, None, masks="masks")
        for c in room.cameras
    )
    file = RigFile.model_validate({"cameras": [{"name": c.name, "masks": "m"} for c in cameras]})
    return RigDraft(None, cameras, settings, file, {}, Path())


def track_error_cm(rig: Rig, clips: list[Clip], room: Room, start_s: float) -> float:
    """The 95th percentile of the distance over the floor from the walker to the nearest track."""
    found, truth = ([c.pose.position for c in each.cameras] for each in (rig, room))
    frame, pipeline = Similarity.level_fit(np.array(found), np.array(truth)), Pipeline(rig)
    misses_m = []
    for time_s in clips[0].times_s[25:-25]:
        own_s = [np.array([time_s - camera.time_offset_s]) for camera in rig.cameras]
        frames = [clip.nearest(each)[0] for clip, each in zip(clips, own_s, strict=True)]
        masks = [c.mask(f) if f >= 0 else None for c, f in zip(clips, frames, strict=True)]
        if tracks := pipeline.step(masks, time_s).tracks:
            places = frame.apply(np.array([track.position for track in tracks]))
            walker = room.bodies(start_s + time_s)[0].position
            misses_m.append(np.hypot(*(places - walker).T[:2]).min())
    return 100 * float(np.percentile(misses_m, 95))


def track_errors(rig: Rig, clips: list[Clip], room: Room, starts_s: np.ndarray) -> str:
    """`track_error_cm` with the rig that was found and, in brackets, with the true one."""
    cameras = tuple(
        replace(camera, masks="masks", time_offset_s=start_s - starts_s[0])
        for camera, start_s in zip(room.rig().cameras, starts_s, strict=True)
    )
    rigs = rig, replace(room.rig(), cameras=cameras)
    return "{:.0f} ({:.0f})".format(*(track_error_cm(r, clips, room, starts_s[0]) for r in rigs))


def walk_rows(seed: int, layout: str) -> Iterator[list[object]]:
    """One room, with known lenses and with unknown ones. Each figure is the worst camera's."""
    room = walk_room(seed, layout, background_s=0.4)
    starts = late_starts(room)
    clips = [
        segmented_clip(room, c, int(s), background=seed % 2 == 0) for c, s in enumerate(starts)
    ]
    references = References(height_m=round(room.bodies(0)[0].height_m, 2))
    for lenses in (True, False):
        draft, row = draft_of(room, lenses), [seed, layout, "known" if lenses else "unknown"]
        watched, began_s = watched_clips(draft.cameras, clips), time.process_time()
        try:
            found = calibrate(draft, watched, references)
        except InputError as refusal:
            yield [*row, f"refused: {str(refusal).split('. ')[0]}", *[""] * 4]
            continue
        took_s = time.process_time() - began_s
        rig = calibrated_rig(draft, watched, found, found.estimate.offsets_s)
        metres, degrees = errors([camera.calibrated() for camera in rig.cameras], room.cameras)
        stated_m, stated_deg = found.errors()
        late_s = found.estimate.offsets_s - (starts - starts[0]) / room.scenario.fps
        yield [
            *row,
            f"{100 * metres.max():.1f} ({100 * stated_m.max():.1f})",
            f"{degrees.max():.2f} ({stated_deg.max():.2f})",
            f"{1000 * np.abs(late_s).max():.0f}",
            "" if lenses else track_errors(rig, clips, room, starts / room.scenario.fps),
            f"{took_s:.0f}",
        ]


def moda(rig: Rig, truth: Path) -> float:
    """Over the frames that have truth, within 0.5 m."""
    pipeline, labelled, found = Pipeline(rig), read_tracks(truth, truth=True).frames, {}
    for stage, camera in zip(pipeline.stages, rig.cameras, strict=True):
        stage.train(image for _, image in read_frames(camera.background))
    videos = [read_frames(camera.source, rig.fps) for camera in rig.cameras]
    for number, frames in enumerate(zip(*videos, strict=True)):
        tracks = pipeline.step([image for _, image in frames], frames[0][0]).tracks
        if number in labelled:
            found[number] = {str(track.id): track.position[:2] for track in tracks}
    score = score_positions(found, labelled)
    return 1 - (score.misses + score.false_positives) / sum(map(len, labelled.values()))


def terrace_rows(folder: Path, cameras: range) -> Iterator[list[object]]:
    """The surveyed rig, then each camera turned by 3° and repaired."""
    draft, truth = load_draft(folder / "rig.yaml"), folder / "positions.csv"
    surveyed, sound = draft.completed(draft.grid, draft.cameras), watch(draft, None, 60, fine=True)
    yield ["none", "", moda(surveyed, truth), "", ""]
    for index in cameras:
        watched = list(sound)
        watched[index] = replace(
            sound[index], camera=turned(draft.cameras[index], BUMPS_DEG[index])
        )
        found = calibrate(draft, watched, References())
        rig = calibrated_rig(draft, watched, found, found.estimate.offsets_s)
        degrees = errors(rig.cameras, surveyed.cameras, levelled=False)[1]
        bumped = replace(surveyed, cameras=tuple(each.camera for each in watched))
        changed = ", ".join(
            c.name for c, kept in zip(rig.cameras, found.kept, strict=True) if not kept
        )
        yield [
            rig.cameras[index].name,
            moda(bumped, truth),
            moda(rig, truth),
            degrees.max(),
            changed,
        ]


def terrace_walk_row(folder: Path) -> list[object]:
    """With no poses. Nobody's height is known, so one distance gives the scale."""
    draft = load_draft(folder / "rig.yaml")
    survey, (one, _, other, _) = draft.cameras, draft.cameras
    draft = replace(draft, grid=None, cameras=tuple(replace(c, pose=None) for c in survey))
    apart_m = float(np.linalg.norm(one.pose.position - other.pose.position))
    references = References(distance=(one.name, other.name, apart_m))
    found = calibrate(draft, watch(draft, None, 60, fine=True), references)
    metres, degrees = errors(found.estimate.cameras([""] * 4), survey)
    stated_m, stated_deg = found.errors()
    return [100 * metres.max(), 100 * stated_m.max(), degrees.max(), stated_deg.max()]


def main() -> None:
    quick = start(__doc__)
    header = ["seed", "layout", "lenses", "cm (stated)", "degrees (stated)", "offset, ms"]
    rows = (row for walk in WALKS[: 1 if quick else None] for row in walk_rows(*walk))
    print_table("A walk of 20 s", [*header, "tracks, cm (true rig)", "solving, CPU s"], rows)
    if data := data_folder():
        header = ["turned", "MODA, turned", "MODA", "degrees from the survey", "changed"]
        print_table(
            "Terrace", header, terrace_rows(data / "multi/terrace", range(1 if quick else 4))
        )
        header = ["cm from the survey", "stated", "degrees", "stated"]
        print_table("Terrace with no poses", header, [terrace_walk_row(data / "multi/terrace")])


if __name__ == "__main__":
    main()
