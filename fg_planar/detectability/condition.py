"""A name for what blinds a camera, for its diagnostics."""

import numpy as np

from fg_core.arrays import Array
from fg_core.evidence import Condition
from fg_planar.detectability.empty_room import EmptyRoom
from fg_planar.detectability.tile_means import grown
from fg_planar.detectability.tuning import TUNING


def name_condition(
    blind: Array, counted: Array, hidden: Array, room: EmptyRoom, gains: Array, levels: Array
) -> Condition:
    """What is wrong with most of the `blind` tiles. Arrays are (rows, columns).

    `hidden` tiles have lost the room's edges. `levels` are the frame's, and `gains` its light's.
    """
    blind = blind & counted
    share = np.count_nonzero(blind) / np.count_nonzero(counted)
    if share < TUNING.named_share:
        return "ok"
    gain = float(np.median(gains[blind]))
    black = gain * room.white < TUNING.dark_levels
    faint = _relative_detail(levels) < TUNING.lost_contrast * _relative_detail(room.levels)
    if not (share > TUNING.whole_view_share and (black or faint)):
        covered = (hidden | grown(room.unproven)) & blind
        if np.count_nonzero(covered) > np.count_nonzero(blind) / 2:
            return "covered"
    return "dark" if black or gain < TUNING.dark_gain else "flat"


def _relative_detail(levels: Array) -> float:
    """The mean step between neighbouring tiles, as a share of their mean level.

    Haze lowers it. A turned camera does not, though the room's edges are gone in both.
    """
    steps = np.abs(np.diff(levels, axis=0)).sum() + np.abs(np.diff(levels, axis=1)).sum()
    return float(steps / (levels.sum() + TUNING.black_levels))
