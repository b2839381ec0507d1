"""What the default model does with people, light, imprints, shake and feedback."""

import cv2
import numpy as np
import pytest
from planar.staged import HEIGHT, WIDTH, Camera, box, f_measure, room

from fg_core.evidence import LEARN, NO_OPINION, PROTECT
from fg_planar import Segmenter
from fg_planar.adaptive.calibration import PROBABILITY_OF_SCORE

PERSON = box()


def everywhere(level):
    return np.full((HEIGHT, WIDTH), level, np.uint8)


def test_first_frame_after_training_is_right_and_clear_background_is_zero():
    view = Camera().film(0, PERSON)
    assert f_measure(view.mask, PERSON) > 0.98
    assert not view.seen.evidence.probability[:, :50].any()


@pytest.mark.parametrize("frames_before", range(5))
def test_a_light_switch_is_followed_at_once_on_any_frame_between_updates(frames_before):
    camera = Camera()
    camera.film(1 + frames_before / camera.fps, PERSON)
    assert f_measure(camera.film(0, PERSON, light=0.8).mask, PERSON) > 0.95


def test_a_shirt_that_is_only_a_little_brighter_than_a_plain_wall_is_found():
    camera = Camera(trained=False)
    camera.room[:] = 150
    camera.stage.train(camera.image() for _ in range(30))
    assert f_measure(camera.film(0.2, PERSON, coat=(166, 166, 166)).mask, PERSON) > 0.9


def test_passer_by_in_the_training_footage_leaves_no_trace():
    camera = Camera(trained=False)
    camera.stage.train(camera.image(box(x=6 * step)) for step in range(30))
    assert np.abs(camera.stage.background() - camera.room).max() < 5


@pytest.mark.slow
def test_person_who_stands_for_ten_minutes_stays_whole_under_drifting_light():
    camera = Camera(fps=2)
    for light in np.linspace(1, 0.8, 10):
        view = camera.film(60, PERSON, light=light)
    assert f_measure(view.mask, PERSON) > 0.97
    assert not camera.film(0, light=0.8).mask.any()


@pytest.mark.parametrize(("feedback", "kept"), [(None, False), (PROTECT, True), (160, True)])
def test_object_joins_the_background_after_hold_s_unless_protected(feedback, kept):
    camera = Camera(fps=5, hold_s=5)
    opinion = feedback and np.where(PERSON, feedback, NO_OPINION).astype(np.uint8)
    assert camera.film(4, PERSON, opinion).mask.any()
    camera.film(3, PERSON, opinion)
    assert camera.film(0, PERSON).mask.any() == kept


@pytest.mark.parametrize("stayed_s", [0, 10])
@pytest.mark.parametrize("feedback", [None, PROTECT])
def test_imprint_of_someone_present_at_start_up_clears_within_a_second(stayed_s, feedback):
    camera = Camera(trained=False)
    camera.film(stayed_s, PERSON)
    opinion = feedback and np.where(PERSON, feedback, NO_OPINION).astype(np.uint8)
    camera.film(1, None, opinion)
    assert not camera.film(0).mask.any()
    assert f_measure(camera.film(0, PERSON).mask, PERSON) > 0.97


def test_imprint_in_the_training_footage_clears_at_once_though_feedback_protects_it():
    camera = Camera(trained=False, fps=10)
    camera.stage.train(camera.image(PERSON) for _ in range(30))
    camera.film(0.7, None, np.where(PERSON, PROTECT, NO_OPINION).astype(np.uint8))
    assert not camera.film(0).mask.any()


def test_person_who_arrives_just_after_start_up_is_kept():
    camera = Camera(trained=False)
    camera.film(0)
    assert f_measure(camera.film(10, PERSON).mask, PERSON) > 0.97


@pytest.mark.parametrize(
    "light",
    [0.67, 0.3, 1.4, np.array([0.6, 0.8, 1.0]), np.linspace(0.4, 1.1, WIDTH)[:, None]],
    ids=["dimmer", "dark", "brighter", "warmer", "one lamp"],
)
def test_light_switch_leaves_the_person_and_nothing_else(light):
    camera = Camera()
    camera.film(1, PERSON)
    assert f_measure(camera.film(0.4, PERSON, light=light).mask, PERSON) > 0.9
    assert f_measure(camera.film(5, PERSON, light=light).mask, PERSON) > 0.95
    assert camera.film(0, light=light).mask.mean() < 1


@pytest.mark.parametrize(("shadows", "found"), [("auto", False), ("off", True)])
def test_soft_shadow_is_background_unless_removal_is_off(shadows, found):
    shade = 1 - 0.28 * cv2.GaussianBlur(box(110, 80, 60, 30) / 255, (0, 0), 2)
    mask = Camera(shadows=shadows).film(0, PERSON, light=shade[..., None]).mask
    assert (mask[85:105, 120:160] == 255 * found).all()
    assert mask[45:105, 83:107].all()


def test_hard_shadows_are_learned_from_the_texture_that_shows_through():
    camera = Camera()
    for step in range(75):
        x = 10 + step % 25 * 4
        shade = 1 - 0.55 * cv2.GaussianBlur(box(x + 30, 80, 50, 30) / 255, (0, 0), 1)
        mask = camera.film(0, box(x), light=shade[..., None]).mask
    assert f_measure(mask, box(x)) > 0.93


def test_shaking_camera_gives_masks_in_each_frames_own_pixels():
    camera, random = Camera(), np.random.default_rng(2)
    for _ in range(30):
        move = np.float32([[1, 0, 0], [0, 1, 0]])
        move[:, 2] = random.uniform(-8, 8, 2)
        image = cv2.warpAffine(
            camera.image(PERSON), move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REFLECT
        )
        truth = cv2.warpAffine(PERSON, move, (WIDTH, HEIGHT), flags=cv2.INTER_NEAREST)
        assert f_measure(camera.show(image).mask, truth) > 0.93


@pytest.mark.parametrize("calm_s", [0, 5])
def test_ripples_are_learned_and_a_boat_on_them_is_found(calm_s):
    camera, random = Camera(trained=False, fps=10), np.random.default_rng(3)
    camera.film(calm_s)
    calm = camera.room
    for _ in range(150):
        camera.room = calm.copy()
        camera.room[95:] += cv2.GaussianBlur(random.normal(0, 90, (49, WIDTH)), (0, 0), 1)[
            ..., None
        ]
        view = camera.film(0)
    assert view.mask.mean() < 1
    boat = box(60, 105, 70, 25)
    assert f_measure(camera.film(0, boat).mask, boat) > 0.9


@pytest.mark.parametrize("level", [104, 146])
def test_faint_person_in_a_thermal_picture_is_found_with_shadow_removal_off(level):
    camera = Camera(trained=False, noise=0, shadows="off")
    camera.room = 110 + camera.room[..., [1, 1, 1]] / 10
    camera.film(1)
    assert f_measure(camera.film(0, PERSON, coat=level).mask, PERSON) > 0.95


def test_heavy_noise_is_learned_within_a_second():
    camera = Camera(trained=False, noise=9)
    assert camera.film(1).mask.mean() < 1
    assert f_measure(camera.film(0, PERSON).mask, PERSON) > 0.95


@pytest.mark.parametrize("level", [0, 128, 255])
def test_plain_background_of_any_level_works(level):
    segmenter, empty = Segmenter(), everywhere(level)
    for _ in range(20):
        assert not segmenter.apply(empty).any()
    image = np.where(PERSON, 255 * (level < 128), level).astype(np.uint8)
    assert f_measure(segmenter.apply(image), PERSON) > 0.98


@pytest.mark.parametrize(
    "cover", [everywhere(2), everywhere(90), everywhere(255)], ids=["black", "grey", "white"]
)
def test_covered_camera_abstains_and_is_right_as_soon_as_it_is_uncovered(cover):
    camera = Camera(fps=5)
    for _ in range(50):
        view = camera.show(cv2.cvtColor(cover, cv2.COLOR_GRAY2BGR))
        assert view.seen.evidence.abstains
        assert view.blobs.blind
    view = camera.film(0, PERSON)
    assert not view.seen.evidence.abstains
    assert f_measure(view.mask, PERSON) > 0.97


def test_turned_camera_adopts_the_new_view_and_recalls_the_old_one():
    camera = Camera(fps=10)
    first, camera.room = camera.room, room(seed=5)
    assert camera.film(2).seen.evidence.abstains
    camera.film(4)
    assert f_measure(camera.film(0, PERSON).mask, PERSON) > 0.97
    camera.room = first
    assert f_measure(camera.film(0.3, PERSON).mask, PERSON) > 0.97


def test_camera_that_starts_with_black_frames_finds_its_background():
    camera = Camera(trained=False)
    camera.film(0.2, light=0)
    camera.film(1.5)
    assert f_measure(camera.film(0, PERSON).mask, PERSON) > 0.97


@pytest.mark.parametrize("fps", [5, 25, 60])
def test_refuted_foreground_is_learned_within_about_a_second(fps):
    camera = Camera(fps=fps)
    assert not camera.film(1.2, PERSON, everywhere(LEARN)).mask.any()
    assert camera.film(0, PERSON).mask.mean() < 1


@pytest.mark.parametrize(
    ("trained", "light", "feedback", "updates"),
    [(True, 1, PROTECT, 5), (True, 0.7, PROTECT, 15), (False, 1, PROTECT, 15), (True, 1, 128, 15)],
)
def test_model_learns_less_often_only_while_all_is_explained(trained, light, feedback, updates):
    camera, wanted = Camera(trained), 0
    opinion = np.where(PERSON, feedback, NO_OPINION).astype(np.uint8)
    camera.film(1)
    camera.film(0.4, PERSON, opinion)
    for _ in range(75):
        camera.time_s += 1 / camera.fps
        seen = camera.stage.classify(camera.image(PERSON, light), camera.time_s)
        wanted += camera.stage.wants_feedback(seen)
        camera.stage.finish(seen, opinion)
    assert wanted == pytest.approx(updates, abs=1)


def test_slide_that_is_refuted_only_at_times_is_learned_beside_a_protected_person():
    camera, slide = Camera(fps=5), box(10, 10, 30, 20)
    protected = np.where(PERSON, PROTECT, NO_OPINION).astype(np.uint8)
    refuting = np.where(slide, LEARN, protected).astype(np.uint8)
    camera.film(1.6, PERSON, protected)
    camera.film(0.6, PERSON | slide, protected)
    camera.film(0.6, PERSON | slide, refuting)
    for step in range(9):
        view = camera.film(0, PERSON | slide, protected if step % 3 == 2 else refuting)
    assert not view.seen.evidence.probability[slide > 0].any()


def test_protected_pixels_are_in_the_mask_and_are_not_learned():
    camera = Camera()
    before = camera.stage.background().astype(int)
    camouflage = camera.room[PERSON > 0] + 4
    feedback = np.where(PERSON, PROTECT, NO_OPINION).astype(np.uint8)
    view = camera.film(8, PERSON, feedback, coat=camouflage)
    assert f_measure(view.mask, PERSON) > 0.99
    assert abs((camera.stage.background() - before)[PERSON > 0].mean()) < 1.5


def test_thesis_rule_learns_foreground_at_half_the_share_that_3d_denies():
    camera = Camera(feedback_rule="thesis")
    before = camera.stage.background().astype(float)
    camera.film(2, PERSON, np.where(PERSON, 153, 0).astype(np.uint8))
    core = np.s_[50:100, 88:102, 2]
    moved = (before - camera.stage.background())[core].mean() / (before[core].mean() - 40)
    assert moved == pytest.approx(1 - np.exp(-0.5 * 0.4 * 2 / 4), rel=0.2)


@pytest.mark.parametrize("sways", [False, True], ids=["settles", "sways"])
def test_texture_that_stirs_by_a_pixel_is_background_and_a_person_before_it_is_found(sways):
    camera = Camera()
    still = camera.room + 2 * (camera.room - cv2.blur(camera.room, (7, 7)))
    camera.room = still.copy()
    camera.stage.train(camera.image() for _ in range(10))
    for step in range(30):
        camera.room[:, 60:120] = np.roll(still, step % 3 - 1 if sways else 1, axis=1)[:, 60:120]
        assert camera.film(0).mask.mean() < 2
    assert f_measure(camera.film(0, PERSON).mask, PERSON) > 0.85


@pytest.mark.parametrize(("switched", "stays"), [(True, False), (False, True)])
def test_what_turns_bright_with_the_lights_is_a_lamp_and_at_other_times_an_object(switched, stays):
    camera = Camera(fps=10)
    camera.film(12, light=0.6)
    camera.film(0 if switched else 3)
    assert camera.film(3, box(20, 10, 30, 12), coat=250).mask.any() == stays


def test_soft_patch_of_light_on_a_plain_wall_goes_within_three_seconds():
    camera = Camera(trained=False, fps=10)
    camera.room[:] = 100
    camera.stage.train(camera.image() for _ in range(10))
    light = 1 + cv2.GaussianBlur(box(70, 40, 60, 60) / 255, (0, 0), 12)[..., None] * [0.1, 0.3, 0.5]
    assert camera.film(0, light=light).mask.mean() > 10
    assert not camera.film(3, light=light).mask.any()


def test_published_probability_is_calibrated_and_keeps_zero_and_the_decision():
    view = Camera().film(0, PERSON)
    published, scores = view.seen.evidence.probability, view.seen.scores
    assert published[70, 95] == round(0.9 * 255)
    assert ((published > 0) == (scores > 0)).all()
    assert ((PROBABILITY_OF_SCORE > 127) == (np.arange(256) > 127)).all()
    assert (np.diff(PROBABILITY_OF_SCORE.astype(int)) >= 0).all()
