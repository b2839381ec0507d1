"""Chapter 6's rules against a search over all 2^C classes."""

from itertools import product

import numpy as np
import pytest

from fg_volumetric import Fusion
from fg_volumetric.classification import rules

from .scenes import (
    PERSON,
    PLAIN,
    assert_same_voxels,
    dense,
    evidence,
    looked_up,
    recall,
    ring,
    silhouettes,
)


def class_scores(name, posteriors, prior, e):
    """(classes, ...) each class's score, straight from the equations. Class 0 is shape."""
    count = len(posteriors)
    scores = []
    for foreground in product([True, False], repeat=count):
        priors = [prior if f else 1 - prior for f in foreground]
        whole = np.prod(priors)
        each = np.array(
            [
                whole / pi * (p if f else 1 - p)
                for f, p, pi in zip(foreground, posteriors, priors, strict=True)
            ]
        )
        norm = whole ** (1 - count)
        first_terms = (e * whole) ** (count - 1) * (e * whole + (1 - e) * each.sum(axis=0))
        scores.append(
            {
                "product": norm * each.prod(axis=0),
                "outlier": norm * (e * whole + (1 - e) * each).prod(axis=0),
                "outlier_sum": norm * first_terms,
                "sum": (1 - count) * whole + each.sum(axis=0),
            }[name]
        )
    return np.array(scores)


@pytest.mark.parametrize("name", ["product", "outlier", "outlier_sum", "sum"])
@pytest.mark.parametrize("views", [2, 3, 5, 6])
@pytest.mark.parametrize(("prior", "e"), [(0.35, 0.2), (0.49, 0.5), (0.7, 0.3)])
def test_rule_picks_the_most_probable_class(name, views, prior, e):
    samples = np.random.default_rng(views).beta(3, 0.6, (views, 300))
    expected = class_scores(name, samples, prior, e).argmax(axis=0) == 0
    rule = rules.Rule(rules.NAMES.index(name), e, 0.5, 0, 2)
    found = [rules.is_shape(rule, sample.copy(), views, prior) for sample in samples.T]
    assert found == expected.tolist()


def test_outlier_classes_sum_to_one_and_shape_has_the_closed_form():
    posteriors = np.array([0.9, 0.2, 0.7, 1.0])
    scores = class_scores("outlier", posteriors, 0.3, 0.5)
    assert scores.sum() == pytest.approx(1)
    assert rules.shape_probability(posteriors, 4, 0.3, 0.5) == pytest.approx(scores[0])


def posterior_of_shape(posteriors, prior, e):
    """(6.7) on the likelihood ratios of three pixels, as a share of what certain views give."""
    ratios = (posteriors / (1 - posteriors + 1e-12)) ** 3
    scores = [
        class_scores("outlier", p, prior, e)[0] for p in (ratios / (1 + ratios), 1 + 0 * ratios)
    ]
    return scores[0] / scores[1]


def test_default_rule_weighs_the_views_together():
    rig = ring()

    def finds(levels):
        masks = silhouettes(rig, PERSON)
        images = [mask // 255 * level for mask, level in zip(masks, levels, strict=True)]
        return recall(Fusion(ring(recovery="none")).step(evidence(images), 0).volume, PERSON) > 0.9

    assert finds([135, 255, 255, 255, 255]) and finds([190] * 5)
    assert not finds([135, 135, 255, 255, 255])


@pytest.mark.parametrize(
    "name", ["posterior", "product", "outlier", "outlier_sum", "sum", "threshold"]
)
@pytest.mark.parametrize("shape_prior", [0.05, 0.4])
def test_culling_loses_no_voxel_that_the_rule_accepts(name, shape_prior):
    settings = PLAIN | {"rule": name, "shape_prior": shape_prior, "outlier_rate": 0.4}
    rig = ring(4, voxel=0.1, focal=1.1, **settings, threshold=0.55)
    noise = np.random.default_rng(0).choice([0, 90, 200, 255], (240, 320), p=[0.05, 0.1, 0.2, 0.65])
    images = [(mask > 0) * noise.astype(np.uint8) for mask in silhouettes(rig, PERSON)]
    values = looked_up(rig, images).reshape(4, -1)
    expected = np.zeros(rig.grid.size, bool)
    for pattern in np.unique(values, axis=1).T:
        p = pattern[pattern >= 0] / 255
        if len(p) < 2:
            continue
        prior = shape_prior ** (1 / len(p))
        shape = class_scores("outlier", p, prior, 0.4)[0]
        if name == "posterior":
            accept = posterior_of_shape(p, prior, 0.4) > 0.5
        elif name == "threshold":
            accept = shape ** (1 / len(p)) > 0.55
        else:
            accept = class_scores(name, p, prior, 0.4).argmax() == 0
        expected |= accept & (pattern == values.T).all(axis=1)
    found = dense(Fusion(rig).step(evidence(images), 0).volume)
    assert_same_voxels(found.ravel(), expected)


@pytest.mark.parametrize("cameras", [2, 5, 32])
@pytest.mark.parametrize("tolerated", [0, 1])
def test_hull_with_c_minus_p_views(cameras, tolerated):
    rig = ring(cameras, voxel=0.07, focal=1.1, **PLAIN, tolerated_misses=tolerated)
    masks = silhouettes(rig, PERSON, ((0.9, 0.9, 0), (1.4, 1.4, 1.9)))
    values = looked_up(rig, masks)
    expected = ((values == 0).sum(axis=0) <= tolerated) & ((values > 0).sum(axis=0) >= 2)
    volume = Fusion(rig).step(evidence(masks), 0).volume
    assert_same_voxels(dense(volume), expected)
    assert_same_voxels(volume.known, (values >= 0).sum(axis=0) >= 2)


@pytest.mark.parametrize("name", rules.NAMES)
def test_every_rule_finds_a_person_without_further_settings(name):
    rig = ring(rule=name)
    assert recall(Fusion(rig).step(evidence(silhouettes(rig, PERSON)), 0).volume, PERSON) > 0.99
