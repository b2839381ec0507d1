"""The rules of fusion, apart from the fit of bodies."""

import numpy as np

from benchmarks.ablation.rule import Rule

_T = "fg_volumetric.tuning."
_NO_CODES = np.empty(0, np.int32)

RULES = [
    Rule(
        "adaptive SfIS",
        replaced={"fg_volumetric.classification.recovery._missed_cells": lambda *_: {}},
    ),
    Rule("seeds that two views miss", tuning={_T + "most_missing_share": 0.39}),
    Rule(
        "bridging to recovered parts",
        replaced={"fg_volumetric.classification.recovery._bridged": lambda missed, _: missed},
    ),
    Rule("faint misses", tuning={_T + "faint_miss_weight": 1}),
    Rule("occlusion maps", tuning={_T + "occlusion_after_s": 1e9}),
    Rule("voxels before patches", tuning={_T + "least_patch_cells": 10**9}),
    Rule(
        "remembered patches",
        replaced={"fg_volumetric.feedback.generator._remember_patches": lambda *_: None},
    ),
    Rule(
        "lasting proof of a patch",
        replaced={"fg_volumetric.feedback.generator._extend_proof": lambda *_: None},
    ),
    Rule("edge-on sides", tuning={_T + "edge_on_m": 0}),
    Rule("planar filter", tuning={_T + "stopped_s": 1e9}),
    Rule("camouflage by colour", tuning={_T + "same_colour_levels": -1}),
    Rule(
        "protecting what is in doubt",
        replaced={
            "fg_volumetric.feedback.generator.FeedbackGenerator._painted": lambda self, *_: (
                self._no_cells
            )
        },
    ),
    Rule(
        "inconsistent hull",
        replaced={"fg_volumetric.objects.unresolved.inconsistent_hull": lambda *_: _NO_CODES},
    ),
    Rule("distrusting a camera", settings={"fusion.distrust": False}),
    Rule(
        "patches on the floor and sides",
        replaced={"fg_volumetric.classification.hull.mark_patches": lambda *_: _NO_CODES},
    ),
    Rule("feedback", settings={"fusion.feedback": "none"}),
]
