"""A background counts only once something vouches that it shows the empty room."""

from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import pytest
from planar.staged import Camera, box, f_measure, room

from fg_core.settings import CameraSettings
from fg_core.settings.camera import Method
from fg_planar import CameraStage

PERSON = box()
V1_MODELS = Path(__file__).parents[1] / "fixtures/v1/models"


def is_vouched(view):
    return view.seen.evidence.vouched


def test_training_vouches_and_a_reset_does_not():
    camera = Camera()
    assert is_vouched(camera.film(0.1))
    camera.stage.reset()
    assert not is_vouched(camera.film(2))
    assert not camera.stage.vouched


@pytest.mark.parametrize("method", ["adaptive", "gaussian", "median"])
def test_vouching_takes_in_what_is_in_view(method):
    camera, crate = Camera(trained=False, method=method), box(x=20)
    camera.film(4)
    assert camera.film(0.2, crate).mask.any()
    camera.stage.vouch()
    view = camera.film(0.04, crate | PERSON)
    assert is_vouched(view)
    assert f_measure(view.mask, PERSON) > 0.95


@pytest.mark.parametrize("method", ["adaptive", "gaussian"])
def test_vouching_before_the_first_frame_applies_to_it(method):
    camera = Camera(trained=False, method=method)
    camera.stage.vouch()
    assert is_vouched(camera.film(1.2))
    assert f_measure(camera.film(3, PERSON).mask, PERSON) > 0.95


@pytest.mark.parametrize("trained", [True, False])
def test_saving_and_resizing_keep_the_state(trained, tmp_path):
    camera, other = Camera(trained), Camera(not trained)
    camera.film(1)
    camera.stage.save(tmp_path / "model")
    other.stage.load(tmp_path / "model")
    assert is_vouched(other.film(0.1)) == trained
    assert is_vouched(other.show(cv2.resize(other.image(), None, fx=2, fy=2))) == trained


def test_a_new_view_is_not_vouched_for_and_the_former_one_still_is():
    camera = Camera()
    former, camera.room = camera.room, room(seed=5)
    assert not is_vouched(camera.film(5))
    camera.room = former
    assert is_vouched(camera.film(1))


@pytest.mark.parametrize(
    "method",
    [m if m == "adaptive" else pytest.param(m, marks=pytest.mark.slow) for m in get_args(Method)],
)
def test_models_of_the_first_release_open_and_count_as_vouched(method):
    y, x = np.mgrid[:16, :24]
    image = np.dstack([100 + 3 * x, 90 + 4 * y, 120 + 20 * ((x // 3 + y // 3) % 2)])
    stage = CameraStage(CameraSettings(method=method, shadows="off"), name="door")
    stage.load(V1_MODELS / f"{method}.npz")
    assert stage.vouched
    assert np.abs(stage.background() - image).max() <= 4
    image[4:10, 4:10] = 10
    found = stage.classify(image.astype(np.uint8), 0.0).evidence.probability >= 128
    assert found[5:9, 5:9].all()
    assert not found[:, 16:].any()
