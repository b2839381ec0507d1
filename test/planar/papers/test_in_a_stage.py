"""Every method of the papers, as users meet it."""

import sys

import numba
import numpy as np
import pytest
from planar.papers.models import STEP_S, build, footage

from fg_core.errors import InputError
from fg_core.evidence import LEARN, NO_OPINION, PROTECT
from fg_core.settings import CameraSettings
from fg_planar import CameraStage, Segmenter, papers

pytestmark = pytest.mark.parametrize("method", papers.MODELS)
either_colour = pytest.mark.parametrize("channels", [1, 3])
SIZE = (66, 70)
SPOT = (slice(20, 28), slice(36, 44))


def stage_for(method, channels, rule="graded", **options):
    settings = CameraSettings(method=method, feedback_rule=rule, shadows="off", papers=options)
    stage = CameraStage(settings)
    stage.train(footage((*SIZE, channels), 25))
    return stage


def share_found(stage, channels, seconds, level):
    """How much of an object is still found after it stood under feedback of `level`."""
    feedback = np.full(SIZE, NO_OPINION, np.uint8)
    feedback[SPOT] = level
    for n, frame in enumerate(footage((*SIZE, channels), round(seconds / STEP_S), seed=1)):
        frame[SPOT] = 240
        seen = stage.classify(frame, n * STEP_S)
        stage.finish(seen, feedback)
    return (seen.evidence.probability[SPOT] >= 128).mean()


@either_colour
def test_an_object_is_found_and_noise_is_not(method, channels):
    frame = footage((*SIZE, channels), 1, seed=1)[0]
    frame[SPOT] = 240
    found = stage_for(method, channels).classify(frame, 0).evidence.probability.copy()
    assert (found[SPOT] >= 128).all()
    found[SPOT] = 0
    assert (found > 0).mean() < 0.002


@either_colour
def test_protected_object_is_not_absorbed(method, channels):
    stage = stage_for(method, channels, memory_s=1, renew=True)
    assert share_found(stage, channels, 5, PROTECT) == 1


@either_colour
def test_denied_object_is_absorbed_within_a_second(method, channels):
    assert share_found(stage_for(method, channels), channels, 1, LEARN) < 0.05


@either_colour
def test_thesis_rule_learns_what_3d_denies(method, channels):
    stage = stage_for(method, channels, "thesis", memory_s=0.5)
    assert share_found(stage, channels, 4, LEARN) < 0.05


def test_someone_who_passes_at_start_up_is_found_later(method):
    segmenter = Segmenter(CameraSettings(method=method, shadows="off"))
    for n, frame in enumerate(footage((*SIZE, 3), 30)):
        frame[16:32, 6 * n : 6 * n + 16] = 240
        segmenter.apply(frame)
    frame[SPOT] = 240
    assert segmenter.apply(frame)[SPOT].all()


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 3), (33, 5, 1)])
@pytest.mark.parametrize("level", [0, 255])
def test_tiny_noiseless_footage_is_background(method, shape, level):
    model, image = build(method, shape), np.full(shape, level, np.uint8)
    model.bootstrap([image] * 3)
    for _ in range(3):
        classification = model.classify(image)
        model.learn(classification, np.zeros(shape[:2], np.uint8), 1.0)
    assert classification.probability.shape == shape[:2]
    assert not classification.probability.any()
    np.testing.assert_array_equal(model.reference(), image)
    assert all(np.isfinite(array).all() for array in model.state().values())


@either_colour
def test_a_loaded_model_goes_on_as_the_saved_one(method, channels, tmp_path):
    first = stage_for(method, channels, memory_s=1)
    share_found(first, channels, 0.2, NO_OPINION)
    first.save(tmp_path / "model.npz")
    second = CameraStage(first.settings)
    second.load(tmp_path / "model.npz")
    for n, frame in enumerate(footage((*SIZE, channels), 5, sigma=15, seed=2)):
        seen = [stage.classify(frame, n * STEP_S) for stage in (first, second)]
        np.testing.assert_array_equal(*(each.evidence.probability for each in seen))
        first.finish(seen[0])
        second.finish(seen[1])


def test_a_saved_model_of_another_size_is_refused(method):
    saved = build(method, (8, 8, 3), modes=4, samples=7, eigenvectors=2)
    with pytest.raises(InputError, match=r"camera\.papers"):
        build(method, (8, 9, 3)).restore(saved.state())


def test_nothing_compiles_after_warming_up(method):
    def signatures():
        modules = [module for name, module in sys.modules.items() if "fg_planar.papers" in name]
        found = (each for module in modules for each in vars(module).values())
        return sum(
            len(k.signatures) for k in found if isinstance(k, numba.core.dispatcher.Dispatcher)
        )

    papers.warm_up(CameraSettings(method=method))
    compiled = signatures()
    options = {"renew": True, "classifier": "exception", "mode_rate": "likelihood"}
    for channels, rule in ((1, "graded"), (3, "thesis")):
        stage = stage_for(method, channels, rule, eigen_variance="differences", **options)
        share_found(stage, channels, 1, LEARN)
        stage.background()
    assert signatures() == compiled
