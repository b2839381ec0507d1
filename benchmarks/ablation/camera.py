"""The rules of the camera stage."""

from typing import Any

import numpy as np

from benchmarks.ablation.rule import Rule

_MODEL = "fg_planar.adaptive."


def _tuned(name: str, **constants: Any) -> Rule:
    return Rule(name, tuning={f"{_MODEL}tuning.{key}": value for key, value in constants.items()})


def _never(name: str, test: str) -> Rule:
    path = f"{_MODEL}uncovered_background.{test}"
    return Rule(name, replaced={path: lambda counts: np.zeros(len(counts), bool)})


RULES = [
    _tuned("undoing shake", fewest_anchors=10**6),
    _tuned("anchors that stay veto a shift", stayed_share=1),
    _tuned("stirring texture", stir_detail_levels=1e6),
    _tuned("relearning in uneven light", most_relearn_share=0),
    _tuned("usual roughness of the light", roughness_margin=0),
    _tuned("error of a large gain", nonlinearity_error=0),
    _tuned("light from unprotected tiles", most_protected_share=0),
    _tuned("sensitivity in falling light", least_dimming=1),
    _tuned("texture as evidence", texture_weight=0),
    _tuned("texture that an object hides", hidden_texture_odds=0),
    _tuned("blur beside an outline", blur_shares=(-2.0, -1.0)),
    _tuned("learned depth of shadows", darkest_shadow_ratio=0.7),
    _tuned("edges of hard shadows", hard_shadow_edge_share=0),
    _tuned("deeper shadows on vivid floors", vivid_saturations=(100.0, 101.0)),
    _tuned("brighter than a vouched room", empty_room_highlight_share=0.25),
    _tuned("links that stop at edges", weakest_link=2, smooth_link=0),
    _tuned("slow learning of doubtful pixels", doubtful_score=255),
    _tuned("variance of restless pixels", restless_share=2),
    _tuned("soft patches of light", soft_outline_share=0),
    _tuned("lamps", switch_memory_s=0),
    _never("imprints in a young background", "is_unproven_imprint"),
    _never("imprints that touch a person", "is_joined_imprint"),
    Rule(
        "noise of the whole view",
        replaced={f"{_MODEL}updates.raise_variances_to_noise": lambda *_: None},
    ),
    Rule("proof beside a patch", tuning={"fg_planar.detectability.tuning.patch_tiles": 1}),
]
