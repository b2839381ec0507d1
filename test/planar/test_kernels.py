"""Each kernel of the default model beside a reference from its definition, or a worked case."""

import itertools

import cv2
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planar.staged import HEIGHT, WIDTH, box, room
from scipy import ndimage

from fg_core.evidence import LEARN, NO_OPINION, PROTECT
from fg_planar.adaptive import history, odds, residuals, shadow_depth, shake, smoothing, updates
from fg_planar.adaptive import uncovered_background as uncovered
from fg_planar.adaptive.light import estimate_light
from fg_planar.adaptive.stirring import drop_stirred
from fg_planar.adaptive.tiles import TILE, inside, pixels_of, tiles_of, to_planes, with_neighbours
from fg_planar.adaptive.tuning import TUNING
from fg_planar.enlarge import enlarged_mask
from fg_planar.lanes import load, spread, store, total, transpose
from fg_planar.runs import find_runs

SIZE = (HEIGHT, WIDTH)
TILES = tiles_of(np.ones(SIZE, bool))
LISTED = with_neighbours(TILES)[1]
seeds = st.integers(0, 1000)


def planes(image):
    return to_planes(np.ascontiguousarray(image.clip(0, 255).round().astype(np.uint8)))


def plane(mask):
    return np.pad(mask, TILE)


def uniform(level):
    return np.full((*SIZE, 3), level, float)


def gains_of(gain):
    return np.tile(np.float32([gain] * 3 + [0]), (TILES.size, 1))


def residual_of(frame, mean, gain=1.0, tiles=TILES):
    """The planes that a window shows as it slides down."""
    residual = np.zeros((residuals.PLANES, *mean.shape[1:]), np.float32)
    window = np.zeros((residuals.PLANES, residuals.WINDOW_ROWS, mean.shape[2]), np.float32)
    for row in range(1, len(tiles) - 1):
        residuals.slide_window(frame, mean, gains_of(gain), tiles, row, window)
        residual[:, row * TILE : (row + 1) * TILE] = window[:, residuals.REACH : -residuals.REACH]
    return residual


def field_of(image, background, shadow_ratio=TUNING.soft_shadow_ratio):
    """The odds, from below 0 for background to above it, and the left links, at a variance of 9."""
    frame, mean = planes(image), planes(background).astype(np.float32)
    variance = np.full((residuals.VARIANCES, *mean.shape[1:]), 9, np.float32)
    field, _ = odds.weigh(frame, mean, variance, gains_of(1), TILES, float(shadow_ratio), 0.25, 1.0)
    field = field.reshape(HEIGHT // TILE, -1, *field.shape[1:]).transpose(2, 0, 3, 1, 4)
    return field[smoothing.ODDS].reshape(SIZE), field[smoothing.LEFT_LINK].reshape(SIZE)


def test_lanes_compute_like_numpy():
    @numba.njit
    def compute(small, real, out):
        a, b = load(small, 1), load(real, 2)
        store(out, 0, max(abs(b - a) / 2, 3) * (a > 90) + min(b, a) * (2 < b) + spread(1))  # noqa: SIM300
        store(small, 0, b * b)
        return total(a)

    small, real = np.arange(0, 250, 25, dtype=np.uint8), np.linspace(-9, 9, 10, dtype=np.float32)
    a, b, out = small[1:9].astype(float), real[2:], np.empty(8, np.float32)
    assert compute(small, real, out) == a.sum()
    assert out == pytest.approx(
        np.maximum(abs(b - a) / 2, 3) * (a > 90) + np.minimum(a, b) * (b > 2) + 1
    )
    assert (small[:8] == (b * b).astype(np.uint8)).all()


def test_lanes_transpose_a_block():
    values = np.arange(80, dtype=np.float32)
    numba.njit(lambda array: transpose(array, 8))(values)
    assert (values[8:72].reshape(8, 8).T.ravel() == np.arange(8, 72)).all()


@pytest.mark.parametrize("at", [-1, 3])
def test_lanes_check_their_bounds_when_numba_does(at):
    summed = numba.njit(lambda array, at: total(load(array, at)), boundscheck=True)
    assert summed(np.ones(10, np.uint16), 2) == 8
    with pytest.raises(IndexError):
        summed(np.ones(10, np.uint16), at)


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 3]))
def test_planes_hold_the_image_with_its_edge_repeated(height, width, channels):
    image = np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)
    margins = [(0, 0), (TILE, TILE + -height % TILE), (TILE, TILE + -width % TILE)]
    assert (to_planes(image) == np.pad(image.transpose(2, 0, 1), margins, "edge")).all()


def test_list_holds_the_changed_tiles_and_their_neighbours_in_raster_order():
    changed = (np.random.default_rng(0).random(TILES.shape) < 0.1) & TILES
    tiles, listed = with_neighbours(changed)
    assert (tiles == ndimage.binary_dilation(changed) & TILES).all()
    found = [tuple(tile) for tile in np.argwhere(tiles)]
    place = {tile: index for index, tile in enumerate(found)}
    assert listed.tolist() == [
        [
            (row * TILE * TILES.shape[1] + column) * TILE,
            place.get((row - 1, column), len(found)),
            place.get((row, column - 1), len(found)),
        ]
        for row, column in found
    ]


def test_window_holds_the_same_residuals_for_any_tiles_and_zeros_beside_them():
    frame, mean = planes(room(1)), planes(room(2)).astype(np.float32)
    tiles = (np.random.default_rng(0).random(TILES.shape) < 0.4) & TILES
    beside = ndimage.binary_dilation(tiles, np.ones((1, 3))) & (tiles == 0)
    found, chosen = residual_of(frame, mean, tiles=tiles), pixels_of(tiles) > 0
    assert (found[:, chosen] == residual_of(frame, mean)[:, chosen]).all()
    assert not found[[residuals.LUMA, residuals.RATIO, residuals.STRENGTH]][
        :, pixels_of(beside) > 0
    ].any()


def test_residuals_are_the_changes_of_brightness_and_of_chromaticity():
    frame, mean = planes(room(1) * [0.7, 1.0, 1.3]), planes(room(2)).astype(np.float32)
    seen, known = frame + 3.0, (mean + 3.0) * 0.9
    level, expected = (np.average(each, 0, [1, 2, 1]) for each in (seen, known))
    chroma = (seen / level - known / expected) * np.minimum(level, expected)
    found = residual_of(frame, mean, 0.9)[:3]
    wanted = np.array([level - expected, chroma[0], chroma[2]])
    np.testing.assert_allclose(inside(found, SIZE), inside(wanted, SIZE), atol=2e-3)
    distances = residuals.colour_distances(frame, mean, np.full_like(mean, 9), gains_of(0.9))
    np.testing.assert_allclose(distances, (wanted**2).sum(axis=0) / 9, rtol=1e-3, atol=1e-3)


def test_a_clipped_background_may_dim_less_than_the_rest():
    white = planes(uniform(255)).astype(np.float32)
    for level, luma in ((255, 0), (200, 0), (100, 100 - (258 * 0.5 - 3))):
        assert residual_of(planes(uniform(level)), white, 0.5)[0, 50, 50] == pytest.approx(luma)


@pytest.mark.parametrize(
    ("step", "width", "found"), [(13, 3, True), (11, 3, False), (99, 2, False)]
)
def test_a_tile_changes_with_three_pixels_over_four_deviations(step, width, found):
    image, mean = uniform(100), planes(uniform(100)).astype(np.float32)
    image[16, 24 : 24 + width] += step
    variance = np.full((residuals.VARIANCES, *mean.shape[1:]), 9, np.float32)
    changed = residuals.find_changes(planes(image), mean, variance, gains_of(1), TILES)
    assert np.argwhere(changed).tolist() == [[3, 4]] * found


def test_odds_rise_with_a_change_of_hue_and_are_even_at_the_set_distance():
    shifts = np.arange(16)
    found = [field_of(uniform((100 + s, 100, 100 - s)), uniform(100))[0][50, 50] for s in shifts]
    assert found[0] == pytest.approx(-TUNING.background_weight)
    assert (np.diff(found) > 0).all()
    assert ((np.array(found) > 0) == (2 * shifts**2 / 9 > TUNING.even_distance)).all()


@pytest.mark.parametrize(
    ("light", "shadow_ratio", "is_object"),
    [(0.75, 0.7, False), (0.75, 0, True), (0.4, 0.7, True), (0.4, 0.35, False), (1.5, 0.7, True)],
)
def test_a_darker_copy_of_the_background_is_shadow_down_to_the_ratio(
    light, shadow_ratio, is_object
):
    grey = room()[..., [1, 1, 1]]
    assert np.mean(field_of(grey * light, grey, shadow_ratio)[0] > 0) == pytest.approx(
        float(is_object), abs=0.03
    )


def test_a_shadow_s_brightness_without_the_background_s_texture_is_an_object():
    grey = room()[..., [1, 1, 1]]
    assert np.mean(field_of(0.75 * cv2.blur(grey, (15, 15)), grey)[0] > 0) > 0.7


def test_links_are_strong_within_an_object_and_weak_across_its_outline():
    links = field_of(np.where(box()[..., None], 20, uniform(150)), uniform(150))[1]
    assert links[70, 95] == pytest.approx(TUNING.weakest_link + TUNING.smooth_link)
    assert links[70, [80, 110]] == pytest.approx(TUNING.weakest_link, abs=0.05)


def test_means_follow_the_frame_where_weighted_and_only_the_light_elsewhere():
    frame, mean = planes(uniform(180)), planes(uniform(97)).astype(np.float32)
    weight, replaced = plane(box(x=10)), plane(box(x=150))
    for _ in range(5):
        updates.learn_means(frame, gains_of(1), gains_of(0.5), weight, replaced, 0.1, mean)
    weighted, hidden, taken = inside(mean, SIZE)[1, 70, [20, 100, 160]]
    assert weighted == pytest.approx(180 - 83 * 0.9**5)
    assert hidden == pytest.approx(100 * 0.95**5 - 3)
    assert taken == pytest.approx(180, rel=0.06)


def test_variances_settle_at_the_noise_plus_their_floors_and_resist_outliers():
    random, mean = np.random.default_rng(0), planes(uniform(100)).astype(np.float32)
    variance = np.full((residuals.VARIANCES, *mean.shape[1:]), 30, np.float32)
    weight = plane(box(0, 0, 100, HEIGHT))
    for _ in range(20):
        frame = planes(uniform(100) + random.normal(0, 6, (*SIZE, 1)))
        updates.learn_variances(frame, mean, gains_of(1), weight, 0.3, variance)
    luma, blue, _, patch, _ = inside(variance, SIZE)[:, 4:-4, 4:96].mean(axis=(1, 2))
    floor = TUNING.luma_floor_levels**2 + (100 * TUNING.level_floor_share) ** 2
    expected = [36 + floor, TUNING.chroma_floor_levels**2, 36 / 9 + floor]
    assert [luma, blue, patch] == pytest.approx(expected, rel=0.04)
    assert (inside(variance, SIZE)[..., 100:] == 30).all()

    updates.learn_variances(planes(uniform(250)), mean, gains_of(1), ~weight, 1.0, variance)
    assert variance[0, 70, 170] == pytest.approx(TUNING.outlier_variances * 30 + floor)
    updates.forget_variances(mean, ~weight, 1.0, variance)
    texture = floor - TUNING.luma_floor_levels**2 + TUNING.texture_floor_levels**2
    assert variance[:, 70, 170] == pytest.approx([floor, *[expected[1]] * 2, floor, texture], 1e-3)


@pytest.mark.parametrize(("before", "after"), [(4, 400), (450, 450)])
def test_noise_of_the_whole_view_raises_variances_that_are_clearly_too_low(before, after):
    mean = planes(uniform(100)).astype(np.float32)
    frame = planes(uniform(100) + np.random.default_rng(0).normal(0, 20, (*SIZE, 1)))
    variance = np.full((residuals.VARIANCES, *mean.shape[1:]), before, np.float32)
    updates.raise_variances_to_noise(frame, mean, gains_of(1), variance)
    assert variance[:2, 70, 70] == pytest.approx([after, before], rel=0.3)


@pytest.mark.parametrize("shift", [(0, 1), (1, 1), (-1, 0)])
def test_texture_that_moves_by_a_pixel_has_stirred_and_other_texture_has_not(shift):
    image = np.roll(room(), shift, (0, 1))
    image[40:104, 80:112] = room(3)[40:104, 80:112]
    changed = TILES.copy()
    drop_stirred(planes(image), planes(room()).astype("f4"), gains_of(1), changed)
    assert changed[6:14, 11:15].mean() > 0.8
    assert changed[2:-2, 2:9].mean() < 0.02


def messages_along_columns(own, links, last):
    """Min-sum messages from above and below, for (H, W) odds and links to the pixel above."""
    found, down, up = np.zeros_like(own), -1, last
    for y in range(len(own)):
        down = np.clip(down, -links[y], links[y])
        found[y] += down
        down = down + own[y]
        found[-1 - y] += up
        up = np.clip(up + own[-1 - y], -links[-1 - y], links[-1 - y])
    return found


@given(seeds)
def test_messages_along_a_chain_give_the_exact_min_marginals(seed):
    random = np.random.default_rng(seed)
    own, links = random.uniform(-1, 1, TILE), random.uniform(0, 2, TILE)
    links[0] = 0
    labels = np.array(list(itertools.product((0, 1), repeat=TILE)))
    score = labels @ own - abs(np.diff(labels)) @ links[1:]
    belief = np.array([score[on == 1].max() - score[on == 0].max() for on in labels.T])
    field = np.zeros((1, smoothing.PLANES, TILE, TILE), np.float32)
    field[0, smoothing.ODDS, :, 3], field[0, smoothing.UP_LINK, :, 3] = own, links
    smoothing.pass_messages(field, np.array([1]), smoothing.ODDS, smoothing.UP_LINK, 0.0)
    assert own + field[0, smoothing.MESSAGES, :, 3] == pytest.approx(belief, abs=1e-4)


@given(seeds)
def test_smoothing_passes_messages_along_columns_rows_and_columns_across_tiles(seed):
    random, weight = np.random.default_rng(seed), TUNING.crossing_weight
    own, (left, up) = random.uniform(-1, 1, (24, 32)), random.uniform(0, 2, (2, 24, 32))
    vertical = messages_along_columns(own, up, 0)
    sideways = messages_along_columns((own + weight * vertical).T, left.T, -1).T
    belief = own + sideways + messages_along_columns(own + weight * sideways, up, 0)
    field = np.float32([own, left, up, own, own]).reshape(-1, 3, TILE, 4, TILE)
    field = field.transpose(1, 3, 0, 2, 4).reshape(12, -1, TILE, TILE).copy()
    scores = smoothing.smooth(field, with_neighbours(tiles_of(own == own))[1], plane(own).shape)
    expected = (128 + TUNING.score_per_odds * belief).clip(0, 255)
    assert inside(scores, own.shape) == pytest.approx(expected, abs=1.01)


def test_outline_pixels_get_the_share_that_the_object_covers():
    decided, near = plane(box()), np.zeros_like(TILES)
    pixels = np.uint8([(decided > 0) * 2 * smoothing.ODDS_UNIT, (decided > 0) * 100])
    pixels[1, :, 88], pixels[1, :, 118] = 70, 30
    assert smoothing.near_foreground(decided, LISTED, near) == 30 * 70
    assert (near == ndimage.maximum_filter(tiles_of(box()), 3)).all()
    graded = smoothing.grade(decided, pixels, near, LISTED)
    assert graded[70, [87, 88, 100, 118, 119]] == pytest.approx([0, 161, 255, 69, 0], abs=6)


@given(seeds, st.floats(0.1, 0.9), st.booleans())
def test_runs_give_scipys_regions(seed, density, diagonal):
    mask = plane((np.random.default_rng(seed).random((24, 32)) < density) * np.uint8(200))
    found = np.empty(mask.size, int)
    for start, end, region in find_runs(mask, diagonal):
        found[start:end] = region
    neighbours = np.ones((3, 3)) if diagonal else None
    expected = ndimage.label(mask, neighbours)[0] - ndimage.label(mask == 0)[0]
    pairs = set(zip(found, expected.ravel(), strict=True))
    assert len(pairs) == len(set(found)) == len(np.unique(expected))


@pytest.mark.parametrize("left", [False, True])
def test_outline_is_an_edge_in_whichever_image_holds_the_object(left):
    empty, mask = planes(np.full((*SIZE, 3), 150)), plane(box())
    filled = np.where(mask, 40, empty).astype(np.uint8)
    frame, mean = (empty, filled) if left else (filled, empty)
    past, runs = np.ones((history.PLANES, *mask.shape), "f4"), find_runs(mask, False)
    counts = uncovered.count_pixels(mask, runs, past, mask)
    chosen = counts[:, uncovered.AREA] > 0
    uncovered.count_edges(mask, runs, chosen, mask, frame, mean.astype("f4"), 1.0, counts)
    names = [uncovered.AREA, uncovered.OUTLINE, uncovered.IN_FRAME, uncovered.IN_BACKGROUND]
    assert counts[chosen][:, names].tolist() == [[30 * 70, 200, 200 * (not left), 200 * left]]
    painted = np.zeros_like(mask)
    uncovered.paint(runs, uncovered.is_no_object(counts), painted)
    assert (painted == mask * left).all()


def test_history_of_a_pixel_that_is_background_for_a_second_and_then_covered():
    past, noise = np.zeros((history.PLANES, 1, 8), np.float32), np.ones((1, 8), np.float32)
    past[history.LAST], doubted = 100, []
    for level in [100] * 4 + [30] * 6:
        green, mask = np.full((2, 1, 8), [[[level]], [[255 * (level == 30)]]], np.uint8)
        doubted.append(history.advance(green, noise, mask, mask, 0.25, 0.5, past).all())
    # It jumped once, five updates ago, and has now rested for longer than it had been background.
    assert past[:, 0, 0] == pytest.approx([1.25, 1.0, 1.5, 30, 0.5**6], abs=2e-3)
    assert doubted == [False] * 7 + [True] * 3


@pytest.mark.parametrize(
    ("score", "feedback", "held_s", "restless", "expected"),
    [
        (0, NO_OPINION, 0, 0, (1, 1, 0)),
        (60, NO_OPINION, 0, 0, (0.5, 0.1, 0)),
        (0, PROTECT, 0, 0, (0, 0, 0)),
        (255, NO_OPINION, 1, 0, (0, 0, 0)),
        (255, NO_OPINION, 1, 0.9, (0, 1, 0)),
        (255, NO_OPINION, 11, 0, (0, 0, 1)),
        (255, NO_OPINION + 1, 11, 0.9, (0, 0, 0)),
        (255, NO_OPINION // 2, 1, 0, (0, 0, 0.2)),
        (255, LEARN, 1, 0, (0, 0, 0.4)),
    ],
)
def test_weights_of_mean_variance_and_replacement(score, feedback, held_s, restless, expected):
    scores, opinion = np.full((1, 8), score, np.uint8), np.full((1, 8), feedback, np.uint8)
    past = np.zeros((history.PLANES, 1, 8), np.float32)
    past[history.HELD], past[history.RESTLESS] = held_s, restless
    found = updates.learning_weights(scores, opinion, past, 10.0, (0.4, 0.8))
    assert found[:, 0, 0] / 255 == pytest.approx(expected, abs=0.005)


def test_refuted_foreground_is_replaced_faster_where_it_has_been_still():
    scores, opinion = np.full((1, 8), 255, np.uint8), np.full((1, 8), LEARN, np.uint8)
    past = np.zeros((history.PLANES, 1, 8), np.float32)
    past[history.STILL, 0, 1] = 0.6
    found = updates.learning_weights(scores, opinion, past, 10.0, (0.4, 0.8))
    assert found[2, 0, :2] / 255 == pytest.approx([0.4, 0.8], abs=0.005)
    assert updates.refuted_shares(scores, opinion, past) == (1 / 8, 1)
    assert updates.refuted_shares(scores, opinion + NO_OPINION, past) == (0, 0)


def test_gains_follow_coloured_uneven_light_and_pass_over_an_object():
    light = np.linspace(0.6, 0.9, WIDTH)[:, None] * [0.9, 1.0, 1.1]
    image = room() * light
    image[box() > 0] = 20
    found = estimate_light(planes(image), planes(room()).astype("f4"), TILES, 0 * TILES, 0.0)
    gains = found.gains.reshape(*TILES.shape, 4)[1:-1, 1:-1, :3]
    assert np.abs(gains - light[TILE // 2 :: TILE]).max() < 0.04
    assert found.level == pytest.approx(0.75, abs=0.03)
    assert not (found.blacked_out or found.unfamiliar or found.featureless)


@pytest.mark.parametrize(
    ("textured", "expected"), [(True, 0.4375), (False, TUNING.soft_shadow_ratio)]
)
def test_shadow_ratio_is_that_at_which_the_texture_shows(textured, expected):
    frame = planes(
        0.46
        * (
            room()
            if textured
            else room()[::-1].mean(2, keepdims=True) / room().mean(2, keepdims=True) * room()
        )
    )
    counts = shadow_depth.count_slopes(
        plane(box(20, 20, 150, 40)), frame, planes(room()).astype("f4"), 1.0
    )
    assert counts[0].sum() > 500
    assert shadow_depth.shadow_ratio(counts) == expected


@given(st.floats(-12, 12), st.floats(-12, 12))
def test_shift_is_found_to_a_third_of_a_pixel_and_undone(dx, dy):
    green = planes(room())[1]
    moved = ndimage.shift(green.astype(float), (dy, dx), order=1, mode="nearest").round()
    anchors = shake.choose_anchors(green.astype("f4"), np.full(green.shape, 9, "f4"))
    dimmed = (moved * 0.7).astype(np.uint8)
    assert shake.find_shift(dimmed, green.astype("f4"), anchors) == pytest.approx(
        (dx, dy), abs=0.33
    )
    resampled = np.zeros_like(green)
    shake.resample(green, -dx, -dy, resampled)
    assert np.abs(resampled - moved)[14:-14, 14:-14].max() <= 1


@given(seeds, st.floats(1, 5), st.floats(1, 5))
def test_enlarged_mask_is_the_threshold_of_bilinear_scaling(seed, down, across):
    levels = (np.random.default_rng(seed).random((13, 21)) ** 4 * 255).astype(np.uint8)
    size = round(13 * down), round(21 * across)
    scaled = cv2.resize(levels.astype(np.float32), size[::-1])
    assert ((enlarged_mask(levels, size) == 255) == (scaled > 127.5))[
        abs(scaled - 127.5) > 0.1
    ].all()
