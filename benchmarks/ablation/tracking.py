"""The rules of the body fit and of the volume tracker."""

from benchmarks.ablation.rule import Rule

_FIT = "fg_volumetric.objects.tuning."
_TRACKER = "fg_tracking.volumes.tuning."
_NEVER = 1e9

_OF_FIT: dict[str, dict[str, float]] = {
    "the last set's bodies as a prior": {"prior_gain": 0},
    "bodies' velocity": {"inertia": 0},
    "jumping to a better place": {"search_m": 0},
    "further rounds of the fit": {"rounds": 1},
    "spacing of bodies": {"spacing_m": 0.1},
    "cap on the views' weight": {"most_weight": _NEVER},
    "cap on a near view's weight": {"nearest_m": 0.01},
    "depth of a body": {"half_depth": 0},
    "children": {"child_m": 1.75},
    "cost of an unusual stature": {"stature_cost_per_m2": 0},
    "bodies outside the volume": {"outside_m": 0},
    "taking out hollow bodies": {"least_span": 0},
    "flat-topped bodies": {"flat_share": _NEVER},
}
_OF_TRACKER: dict[str, dict[str, float]] = {
    "colour model": {"colour_weight": 0},
    "colour of the hull": {"hull_colour_bands": 0},
    "colours only while upright": {"upright_share": 0},
    "undoing swaps": {"swap_cost": _NEVER},
    "recognising a young track": {"recognising_s": 0},
    "a lost track that lingered": {"overlap_s": 0},
    "nobody comes from nowhere": {"far_cost": _NEVER},
    "height in matching": {"height_spread": _NEVER},
    "volume gate": {"least_volume_share": 1 / _NEVER},
    "established tracks first": {"unproven_cost": 0},
    "bodies that continue a person": {"continuing_m": 0},
    "bodies must reach their stature": {"least_reached": 0},
    "hull above the crown": {"above_crown_m": 9},
    "limbs": {"held_share": _NEVER},
    "pieces within a track's box": {"box_reach": 0},
    "pieces that touch": {"touching": -9},
    "pieces of someone who lies": {"lying_height": 0},
    "dividing a detection": {"surplus_share": _NEVER},
    "doubt of weak bodies": {"sure_support": 1 / _NEVER},
    "doubt of bodies beside a track": {"beside_rate": 1},
    "doubt of other shapes": {"unfitted_rate": 1},
    "doubt of small shapes": {"least_size_rate": 1},
    "doubt of shapes that flicker": {"steady_volume": _NEVER},
    "doubt of shapes that float": {"floating_rate": 1},
    "doubt of flat shapes": {"patch_rate": 1},
}

RULES = [
    Rule(name, tuning={module + key: value for key, value in constants.items()})
    for module, rules in ((_FIT, _OF_FIT), (_TRACKER, _OF_TRACKER))
    for name, constants in rules.items()
]
