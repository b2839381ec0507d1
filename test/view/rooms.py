"""A rig and snapshots for the tests of pictures, the page and MQTT."""

from dataclasses import replace

import numpy as np

from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_core.zone import Line, LineCount, RoomState, Zone, ZoneState
from fg_tools.simulator import Room

ODD_NAME = '<img src=x onerror="window.ran=1"> {{ 1/0 }} +/#'
ZONES = (
    Zone(name="robot cell", min=(0.3, 3.4, 0), max=(1.9, 4.9, 2)),
    Zone(name=ODD_NAME, polygon=((2.5, 0.3), (3.8, 0.3), (3.8, 1.5))),
)
LINES = (Line(name="door", start=(0, 2.5), to=(4, 2.5)),)


def rig(**settings):
    room = Room.calm(size=(160, 120), voxel_size=0.05, cameras=4)
    return replace(room.rig(settings), zones=ZONES, lines=LINES)


def track(track_id, x, y, kind="person", height=1.7, coasting=False):
    size, centre = (0.5, 0.4, height), (x, y, height / 2)
    return Track3D(track_id, centre, (0, 0, 0), size, height, np.eye(3), 1, 0, coasting, kind)


def room_state(cell="clear", crossings=0, fallen_ids=()):
    inside = (1,) if cell == "occupied" else ()
    seen = 0.5 if cell == "unknown" else 1.0
    zones = (
        ZoneState(
            "robot cell", cell, 0.1 * len(inside), seen, inside, inside, (12.5,) * len(inside)
        ),
        ZoneState(ODD_NAME, "clear", 0, 1, ()),
    )
    return RoomState(zones, (LineCount("door", crossings, 0),), (1,), fallen_ids, 0.9)


def volume_of(grid, tracks, bgr=(0, 0, 195)):
    """Each track's box is filled, and one corner of the room is not covered."""
    cells = np.argwhere(np.ones(grid.shape, bool))
    inside = [
        (np.abs(grid.centres(cells) - each.position) < np.divide(each.extent, 2)).all(axis=1)
        for each in tracks
    ]
    indices = cells[np.any(inside, axis=0)].astype(np.int16)
    coverage = np.ones(grid.shape, bool)
    coverage[:20, :20] = False
    colours = np.tile(np.array(bgr, np.uint8), (len(indices), 1))
    return Volume(0.0, grid, indices, np.zeros(len(indices), np.int32), colours, coverage)
