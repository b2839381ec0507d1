"""A camera votes for free space only where it could have seen an object."""

import copy

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planar.staged import HEIGHT, WIDTH, Camera, box, f_measure, room

from fg_core.evidence import LEARN, NO_OPINION, OCCLUDED, PROTECT, UNEXPLAINED
from fg_core.settings import CameraSettings
from fg_planar.detectability.contrast import TRANSMITTED, WEIGHT, compare_edges
from fg_planar.detectability.empty_room import count_surprises, differ
from fg_planar.detectability.freeze import FreezeDetector
from fg_planar.detectability.tile_means import tile_means, tile_shares

PERSON, COVER, CRATE = box(), box(32, 24, 136, 96), box(16, 56, 40, 40)


def furnished(**options):
    """A camera at 10 fps, on a room with doors and pictures in it."""
    camera = Camera(trained=False, fps=10, **options)
    shades = np.random.default_rng(4).uniform(0.6, 1.3, (6, 7))
    camera.room *= cv2.resize(shades, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)[..., None]
    camera.stage.train(camera.image() for _ in range(12))
    return camera


def sees(view):
    """(H, W) true where background is a vote."""
    evidence = view.seen.evidence
    tiles = cv2.resize(evidence.detectability, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)
    return (tiles >= 128) & (not evidence.abstains)


def vetoed(view, where):
    """The share of a mask that the camera calls free."""
    return (sees(view) & (view.seen.evidence.probability < 128))[where > 0].mean()


def opinion(mask, level):
    return np.where(mask, level, NO_OPINION).astype(np.uint8)


def veiled(camera, contrast, level=0):
    """The room and the person with a share of their contrast, and all of the sensor's noise."""
    return camera.image(PERSON, light=contrast, veil=(1 - contrast) * level)


def assert_is_right_again(camera):
    view = camera.film(2.9, PERSON)
    assert view.seen.evidence.condition == "ok" and view.seen.evidence.vouched
    assert sees(view)[PERSON == 0].mean() > 0.97
    assert f_measure(view.mask, PERSON) > 0.95


@pytest.mark.parametrize("method", ["adaptive", pytest.param("gaussian", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("contrast", "level", "name"), [(0.04, 0, "dark"), (0.1, 0, "dark"), (0.15, 170, "flat")]
)
def test_dark_or_hazy_view_gives_no_vote_and_keeps_its_background(method, contrast, level, name):
    camera = furnished(method=method)
    before = camera.stage.background()
    for _ in range(40):
        view = camera.show(veiled(camera, contrast, level))
        assert not view.seen.evidence.detectability.any()
        assert view.seen.evidence.condition == name
    assert (camera.stage.background() == before).all()
    assert_is_right_again(camera)


@pytest.mark.parametrize("level", [0, 170], ids=["dusk", "fog"])
def test_slow_fading_never_calls_a_still_person_free(level):
    camera = furnished()
    for contrast in np.geomspace(1, 0.03, 120):
        view = camera.show(veiled(camera, contrast, level))
        assert vetoed(view, PERSON) < 0.1
    assert not sees(view).any()
    assert_is_right_again(camera)


def test_clipped_half_of_the_view_is_blind_and_the_other_half_sees():
    camera = furnished()
    view = camera.film(0.3, light=np.where(np.arange(WIDTH) < 96, 9, 1)[:, None])
    assert vetoed(view, box(0, 0, 88, HEIGHT)) == 0
    assert sees(view)[:, 136:].all()


@pytest.mark.parametrize("noise", [0, 1.5])
@pytest.mark.parametrize("grey", [False, True])
def test_dark_and_plain_surfaces_in_good_light_see_under_one_unchanging_image(noise, grey):
    camera = Camera(trained=False, fps=10, noise=noise)
    camera.room[:, :60], camera.room[:, 60:120] = 12, 200
    frames = [camera.image(light=1 if step < 40 else 0.67) for step in range(60)]
    frames = [frame[..., 1] for frame in frames] if grey else frames
    camera.stage.train(frames[:10])
    views = [camera.show(frame) for frame in frames[10:]]
    assert all(sees(view).all() for view in views)
    assert len({id(view.seen.evidence.detectability) for view in views}) == 1


def covered(camera, kind):
    image = camera.image(PERSON)
    cloth = room(7) if kind == "textured" else np.full_like(camera.room, kind)
    noise = np.random.default_rng(round(10 * camera.time_s)).normal(0, 1.5, cloth.shape)
    image[COVER > 0] = (cloth + noise).clip(0, 255)[COVER > 0]
    return image


@pytest.mark.parametrize("kind", [20, 110, 230, "textured"])
@pytest.mark.parametrize("feedback", [None, UNEXPLAINED, LEARN])
def test_cover_never_counts_as_the_room_and_leaves_no_trace(kind, feedback):
    camera = furnished(hold_s=2)
    for _ in range(35):
        levels = None if feedback is None else opinion(COVER, feedback)
        view = camera.show(covered(camera, kind), levels)
        assert vetoed(view, PERSON) < 0.02 and vetoed(view, COVER) < 0.1
    assert view.seen.evidence.condition == "covered"
    camera.stage.settings = CameraSettings()
    assert_is_right_again(camera)


@pytest.mark.parametrize("feedback", [None, UNEXPLAINED, 64])
def test_object_that_is_learned_without_proof_is_never_free(feedback):
    camera = furnished(hold_s=2)
    for _ in range(40):
        view = camera.film(0, CRATE, feedback and opinion(CRATE, feedback))
        assert vetoed(view, CRATE) < 0.1
    assert not view.mask.any()
    assert sees(view)[:, 90:].all()


def test_proven_patch_is_learned_and_still_sees():
    camera = furnished()
    camera.film(2, CRATE, opinion(CRATE, LEARN))
    view = camera.film(1.5, CRATE)
    assert not view.mask.any() and sees(view).all()


def with_learned_crate():
    camera = furnished()
    assert not sees(camera.film(2.5, CRATE, opinion(CRATE, UNEXPLAINED)))[CRATE > 0].any()
    return camera


def test_unproven_region_sees_again_when_the_room_returns_or_is_vouched_for():
    returned = with_learned_crate()
    vouched = copy.deepcopy(returned)
    view = returned.film(1)
    assert sees(view).all() and not view.mask.any()
    vouched.stage.vouch()
    assert sees(vouched.film(0, CRATE)).all()


@pytest.mark.parametrize(("feedback", "proves"), [(PROTECT, True), (NO_OPINION, False)])
def test_unproven_region_sees_again_after_confirmed_foreground_has_passed(feedback, proves):
    camera, walker = with_learned_crate(), box(8, 48, 56, 56)
    camera.film(0.6, walker, opinion(walker, feedback), coat=(20, 220, 220))
    assert sees(camera.film(1.5, CRATE))[CRATE > 0].mean() == proves


def test_unproven_region_outlasts_saving_and_resizing(tmp_path):
    with_learned_crate().stage.save(tmp_path / "model")
    camera = furnished()
    camera.stage.load(tmp_path / "model")
    assert vetoed(camera.film(1, CRATE), CRATE) == 0
    assert not sees(camera.show(cv2.resize(camera.image(CRATE), None, fx=2, fy=2)))[CRATE > 0].any()
    assert_is_right_again(camera)


def test_view_that_is_relearned_wholesale_is_blind():
    camera = furnished()
    camera.room = room(5) * np.linspace(0.5, 1.4, WIDTH)[:, None] ** np.array([1, -1, 1])
    camera.room *= np.kron(
        np.random.default_rng(0).uniform(0.5, 1.3, (6, 8, 1)), np.ones((24, 25, 1))
    )
    evidence = camera.film(6).seen.evidence
    assert not evidence.abstains and not evidence.vouched and not evidence.detectability.any()


def test_occluded_pixels_are_neither_in_the_mask_nor_learned():
    camera = furnished(hold_s=1)
    view = camera.film(4, CRATE, opinion(CRATE, OCCLUDED))
    assert not view.mask.any() and sees(view).all()
    assert np.abs(camera.stage.background() - camera.room).max() < 6


@pytest.mark.parametrize("saved", [False, True])
def test_stream_that_is_frozen_from_its_first_frame_never_votes(saved, tmp_path):
    camera = furnished()
    if saved:
        camera.stage.save(tmp_path / "model")
        camera.stage.load(tmp_path / "model")
    image = camera.image()
    views = [camera.show(image) for _ in range(20)]
    assert [view.seen.evidence.condition for view in views] == ["starting"] + ["frozen"] * 19
    assert not any(sees(view).any() for view in views[1:])
    assert_is_right_again(camera)


def test_frozen_stream_still_reports_its_foreground():
    camera = furnished()
    image = camera.image(PERSON)
    view = [camera.show(image) for _ in range(5)][-1]
    assert view.seen.evidence.condition == "frozen" and not view.seen.evidence.abstains
    assert f_measure(view.mask, PERSON) > 0.95


def test_stream_that_freezes_just_after_darkness_is_named():
    camera = furnished()
    for _ in range(20):
        camera.show(camera.image() // 40)
    camera.film(0.3)
    image = camera.image()
    assert [camera.show(image).seen.evidence.condition for _ in range(2)] == ["ok", "frozen"]


def test_frame_that_comes_again_under_its_own_stamp_is_not_frozen():
    camera = furnished()
    camera.film(0.3)
    image = camera.image()
    assert {camera.stage.classify(image, 1.0).evidence.condition for _ in range(5)} == {"ok"}


def frozen_frames(takes):
    """Which frames count as frozen, at 10 fps. Frames with equal takes have the same noise."""
    detector, found = FreezeDetector(), []
    for index, take in enumerate(takes):
        detector.update(np.random.default_rng(take).integers(98, 103, (32, 64, 1), np.uint8), 0.1)
        found += [index] * detector.frozen
    return found


def test_padded_frame_rate_is_learned_from_its_first_duplicate():
    assert frozen_frames([*range(10), *np.arange(10, 30).repeat(2)]) == [11]


def test_repeats_between_key_frames_are_frozen_only_when_the_key_frames_stop():
    takes = [*np.arange(8).repeat(100), *[8] * 250]
    assert frozen_frames(takes) == list(range(1000, 1050))


def test_noise_free_stream_is_never_frozen():
    assert frozen_frames([0] * 1500) == []


def test_key_frame_of_a_frozen_picture_does_not_thaw_it():
    assert frozen_frames([*range(10), *[9] * 10, *[10] * 10]) == list(range(10, 30))


@given(st.integers(0, 1000), st.sampled_from([1, 3]), st.integers(-3, 3))
def test_tile_means_and_shares_are_those_of_every_other_row(seed, channels, dy):
    image = np.random.default_rng(seed).integers(0, 256, (24, 40, channels), np.uint8)
    rows = image[(np.arange(0, 24, 2) + dy).clip(0, 23)].reshape(3, 4, 5, 8, channels)
    assert tile_means(image, (3, 5), (0, dy)) == pytest.approx(rows.mean(axis=(1, 3)))
    shares = (rows[..., 0] > 127).mean(axis=(1, 3))
    assert tile_shares(image[..., 0], (3, 5), (0, dy)) == pytest.approx(shares)
    shares = (rows[..., 0] // 64 == 2).mean(axis=(1, 3))
    assert tile_shares(image[..., 0] // 64, (3, 5), (0, dy), 2) == pytest.approx(shares)


@pytest.mark.parametrize("channels", [1, 3])
def test_tiles_differ_and_surprise_by_any_one_channel(channels):
    before = np.full((2, 3, channels), 100, np.float32)
    colours, shares = before.copy(), np.float32([[0, 0, 0], [0, 0, 0.5]])
    colours[0, 0, 0], colours[0, 1, -1], colours[1, 2, 0] = 110, 60, 200
    assert count_surprises(colours, before, shares, 0 * shares) == 2
    patches = np.where(colours == 200, colours, before)
    found = differ(colours, np.ones_like(before), before, patches)
    assert np.argwhere(found).tolist() == [[0, 1]]


@pytest.mark.parametrize(("gain", "contrast"), [(1, 1), (0.3, 1), (1, 0.4), (0.5, 0)])
def test_transmission_is_the_contrast_that_is_left_under_any_light(gain, contrast):
    before = np.float32(100 + 40 * (-1) ** np.add.outer(range(6), range(7)))
    sums = compare_edges(gain * (100 + contrast * (before - 100)), before, np.ones_like(before))
    assert sums[2, 2, WEIGHT] == 4
    assert sums[..., TRANSMITTED] / sums[..., WEIGHT] == pytest.approx(contrast, abs=0.04)
