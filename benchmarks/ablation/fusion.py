"""The rules of fusion, apart from the fit of bodies."""

import numpy as np

from benchmarks.ablation.rule import Rule
from fg_volumetric.geometry.blocks import NO_VOXELS

_TUNING = "fg_volumetric.tuning."
_HULL = "fg_volumetric.classification.hull."
_INCONSISTENT = "fg_volumetric.classification.inconsistent_hull.InconsistentHull."

RULES = [
    Rule("feedback", settings={"fusion.feedback": "none"}),
    Rule("adaptive SfIS", tuning={_TUNING + "least_seeds": 10**9}),
    Rule("occlusion maps", tuning={_TUNING + "occlusion_after_s": 1e9}),
    Rule("distrusting a camera", settings={"fusion.distrust": False}),
    Rule(
        "patches on the floor and sides",
        replaced={_HULL + "on_patches": lambda _, new, views: np.zeros_like(new.words)},
    ),
    Rule(
        "leaving out voxels before patches",
        replaced={_HULL + "before_patches": lambda *given: (given[2], np.zeros_like(given[2]))},
    ),
    Rule(
        "remembering patches",
        replaced={"fg_volumetric.feedback.generator._remember_patches": lambda *_: None},
    ),
    Rule("edge-on sides", tuning={_TUNING + "edge_on_m": 0}),
    Rule("planar filter", tuning={_TUNING + "stopped_s": 1e9}),
    Rule("inconsistent hull", replaced={_INCONSISTENT + "find": lambda *_: NO_VOXELS}),
    Rule("suspect cameras", replaced={_INCONSISTENT + "_suspect_views": lambda *_: 0}),
    Rule(
        "freeing small pockets",
        tuning={_TUNING + "solid_share": 0},
    ),
]
