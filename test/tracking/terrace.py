"""The terrace recording through the whole pipeline, scored against its truth."""

from typing import NamedTuple

import numpy as np

from fg_tools import Pipeline
from fg_tools.scoring.track_files import read_tracks
from fg_tools.scoring.tracks import score_positions
from fg_tools.sources import read_frames


class TerraceScore(NamedTuple):
    moda: float
    idf1: float
    identities: int
    on_free_space: float
    """The share of true positions that the volume calls free."""
    person_share: float
    """The share of the tracks' rows whose kind is `person`."""


def is_free(volume, position):
    """Whether nothing is occupied within 0.3 m, and the place is known at a torso's height."""
    if (np.linalg.norm(volume.points[:, :2] - position, axis=1) < 0.3).any():
        return False
    grid = volume.grid
    x, y = ((np.subtract(position, grid.origin[:2])) / grid.voxel_size).astype(int)
    return bool(volume.known[x, y, (grid.axis(2) > 0.6) & (grid.axis(2) < 1.5)].all())


def score_terrace(folder, without=None, every=1, overrides=None):
    """With the camera of index `without` dead, on one frame in `every`."""
    pipeline = Pipeline.from_file(folder / "rig.yaml", overrides)
    positions, identities = (
        read_tracks(folder / name).frames for name in ("positions.csv", "identities.csv")
    )
    sources = (read_frames(camera.source, pipeline.rig.fps) for camera in pipeline.rig.cameras)
    found, free, kinds = {}, [], []
    for number, views in enumerate(zip(*sources, strict=True)):
        if number % every == 0:
            images = [None if n == without else image for n, (_, image) in enumerate(views)]
            result = pipeline.step(images, views[0][0])
            found[number] = {track.id: track.position for track in result.tracks}
            free += [is_free(result.volume, at) for at in positions.get(number, {}).values()]
            kinds += [track.kind == "person" for track in result.tracks]

    def score(truth):
        frames = found.keys() & truth.keys()
        return score_positions({n: found[n] for n in frames}, {n: truth[n] for n in frames})

    count = len({id for tracks in found.values() for id in tracks})
    return TerraceScore(
        score(positions).moda, score(identities).idf1, count, np.mean(free), np.mean(kinds)
    )
