"""Compiling ahead of the first frame."""

from functools import cache

import numpy as np

from fg_core.evidence import NO_OPINION
from fg_core.settings import CameraSettings
from fg_planar.shadows import remove_shadows
from fg_planar.stage import CameraStage


@cache
def warm_up(settings: CameraSettings | None = None) -> None:
    """Compile, or load from the cache, every kernel that these settings can reach."""
    settings = settings or CameraSettings()
    if settings.method != "adaptive":
        from fg_planar import papers

        papers.warm_up(settings)
    # A view that shakes, with an object that stands still, at a scale below 1.
    room = np.random.default_rng(0).integers(60, 200, (81, 97, 3), np.uint8)
    room = room.repeat(3, axis=0).repeat(3, axis=1)
    stage = CameraStage(settings.model_copy(update={"scale": 0.5}))
    stage.train([room[3:, 3:].copy()] * 2)
    room[90:140, 90:140] = 0
    for time_s in range(3):
        seen = stage.classify(room[:-3, :-3], time_s)
        view = stage.finish(seen, np.full_like(seen.evidence.probability, NO_OPINION))
    _ = view.mask, view.blobs
    # A background that nothing vouches for, under a light switch that turns on a lamp.
    stage.reset()
    for time_s in range(5):
        lit = room // 2 if time_s < 2 else np.where(room == 0, np.uint8(255), room)
        stage.finish(stage.classify(lit, time_s))
    # Someone who was there from the start has left.
    stage.reset()
    for time_s in range(3):
        stage.finish(
            stage.classify(np.where(room == 0, np.uint8(130 * bool(time_s)), room), time_s)
        )
    assert stage.model is not None
    stage.model.explains(stage.model.reference())
    remove_shadows(room[..., 0].copy(), room, room)
