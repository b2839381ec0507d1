"""The real recordings as footage for the false-clear sweep."""

from dataclasses import replace
from functools import cache
from itertools import islice, product

import cv2
import numpy as np

from fg_core.evidence import Evidence
from fg_core.rig import load_rig
from fg_core.settings import Settings
from fg_core.validation import validate
from fg_tools.scoring.track_files import read_tracks
from fg_tools.simulator.sweep import score_case
from fg_tools.sources import read_frames, read_image
from fg_volumetric import Fusion

DURATIONS_S = {"chair": 16.0, "terrace": 40.0}
TERRACE_FIRST_FRAME = 150
"""From here on there are five people or more."""


def score_real(data, name, case, overrides=None):
    """Run a case on the first `case.cameras` cameras of `chair` or `terrace`."""
    rig, backgrounds, frames, least_points = (_chair if name == "chair" else _terrace)(data)
    count = case.cameras
    chosen = ((images[:count], time_s, points) for images, time_s, points in frames)
    rig = replace(rig, cameras=tuple(replace(c, background=None) for c in rig.cameras[:count]))
    if overrides:
        settings = validate(Settings, {}, overrides)
        cameras = tuple(replace(camera, settings=settings.camera) for camera in rig.cameras)
        rig = replace(rig, cameras=cameras, settings=settings)
    return score_case(case, rig, backgrounds[:count], chosen, least_points)


def _images(source, *selection):
    return [image for _, image in islice(read_frames(source), *selection)]


@cache
def _chair(data):
    """At half size and 5 frames a second, forth and back. The truth is the drawn masks' hull."""
    folder = data / "multi/chair"
    rig = load_rig(folder / "rig.yaml", {"volume.voxel_size": 0.04})
    drawn = [read_image(path, grey=True) for path in sorted(folder.glob("cam?/manual_mask.png"))]
    cores = [Evidence(cv2.erode(mask, np.ones((7, 7), np.uint8))) for mask in drawn]
    points = Fusion(rig).step(cores, 0).volume.points

    def halved(source, step):
        images = _images(source, 0, None, step)
        return [cv2.resize(i, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for i in images]

    sets = list(zip(*(halved(camera.source, 10) for camera in rig.cameras), strict=True))
    frames = [(images, n / 5, points) for n, images in enumerate(sets + sets[-2::-1])]
    return rig, [halved(camera.background, 5) for camera in rig.cameras], frames, 62


@cache
def _terrace(data):
    """The truth is coarse, so an occupied zone holds a person's place with a margin."""
    folder = data / "multi/terrace"
    rig, truth = load_rig(folder / "rig.yaml"), read_tracks(folder / "positions.csv").frames
    span = TERRACE_FIRST_FRAME, TERRACE_FIRST_FRAME + round(DURATIONS_S["terrace"] * rig.fps)
    sets = zip(*(_images(camera.source, *span) for camera in rig.cameras), strict=True)
    around = np.array([(x, y, 1.0) for x, y in product((-0.25, 0, 0.25), repeat=2)])
    frames = []
    for n, images in enumerate(sets):
        places = np.array([[x, y, 0] for x, y in truth.get(span[0] + n, {}).values()])
        points = (places[:, None] + around).reshape(-1, 3) if len(places) else None
        frames.append((images, n / rig.fps, points))
    return rig, [_images(camera.background, None) for camera in rig.cameras], frames, len(around)
