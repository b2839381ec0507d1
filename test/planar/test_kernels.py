"""Each kernel of the default model beside a plain reference."""

import itertools

import cv2
import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planar.staged import HEIGHT, WIDTH, box, room
from scipy import ndimage

from fg_planar.adaptive import ghosts, pixels, regions, schedule, shade, shake, smoothing
from fg_planar.adaptive.lanes import load, spread, store, total
from fg_planar.adaptive.light import DARK, estimate_light
from fg_planar.adaptive.tiles import TILE, inside, strips_of, tiles_of, to_planes
from fg_planar.enlarge import enlarged_mask

SIZE = (HEIGHT, WIDTH)
TILES = tiles_of(np.ones(SIZE, bool))
STRIPS = strips_of(TILES)
seeds = st.integers(0, 1000)


def planes(image):
    return to_planes(np.ascontiguousarray(image.clip(0, 255).round().astype(np.uint8)))


def plane(mask):
    return np.pad(mask, TILE)


def near(array, dy, dx):
    return np.roll(array, (-dy, -dx), (-2, -1))


def ramp(value, low, high):
    return ((value - low) / (high - low)).clip(0, 1)


def same(found, expected, atol=2e-3):
    np.testing.assert_allclose(inside(found, SIZE), inside(expected, SIZE), atol=atol, rtol=1e-3)


class Sample:
    """A frame with shadows, objects and clipped pixels, with its residuals worked out by NumPy."""

    def __init__(self):
        random = np.random.default_rng(0)
        self.mean = planes(room() * [0.7, 1.0, 1.6]).astype(np.float32)
        light = cv2.resize(random.uniform(0.3, 1.3, (5, 6)), SIZE[::-1])[..., None]
        image = room() * [0.7, 1.0, 1.6] * light + random.normal(0, 2, (*SIZE, 3))
        image[box() > 0] = 30, 200, 90
        self.frame = planes(image)
        self.variance = random.uniform(4, 60, (5, *self.frame.shape[1:])).astype(np.float32)
        self.gains = random.uniform([0.9] * 3 + [0], [1.1] * 3 + [0.03], (TILES.size, 4)).astype(
            "f4"
        )
        per_pixel = np.kron(self.gains.T.reshape(4, *TILES.shape), np.ones((TILE, TILE)))
        self.gain, self.error = per_pixel[:3], per_pixel[3]
        lit = np.minimum((self.mean + DARK) * self.gain - DARK, 255)
        self.lit = np.where(
            self.mean > 245, np.maximum(lit, np.minimum(self.frame, self.mean)), lit
        )
        seen, known = self.frame + DARK, self.lit + DARK
        level, self.known = (np.tensordot([0.25, 0.5, 0.25], x, 1) for x in (seen, known))
        self.luma = level - self.known
        chroma = (seen / level - known / self.known) * np.minimum(level, self.known)
        self.blue, self.red = chroma[0], chroma[2]
        strength = abs(self.luma) + abs(self.blue) + abs(self.red)
        parts = [
            self.luma,
            self.blue,
            self.red,
            self.luma / (level + self.known),
            strength,
            self.known,
        ]
        self.residual = np.array(parts, np.float32)
        taps = [(0, 0), (-1, -1), (-1, 1), (1, -1), (1, 1), (0, 2), (0, -2), (2, 0), (-2, 0)]
        self.patch = np.mean([near(self.luma, *tap) for tap in taps], axis=0)
        self.texture = (slopes(parts[3]) ** 2).sum(0) * (
            2 * self.known + self.luma.clip(max=0)
        ) ** 2


def slopes(array):
    array = array.astype(float)
    return np.array(
        [near(array, 0, 1) - near(array, 0, -1), near(array, 1, 0) - near(array, -1, 0)]
    )


@pytest.fixture(scope="module")
def sample():
    return Sample()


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


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 3]))
def test_planes_hold_the_image_with_its_edge_repeated(height, width, channels):
    image = np.random.default_rng(0).integers(0, 256, (height, width, channels), np.uint8)
    margins = [(0, 0), (TILE, TILE + -height % TILE), (TILE, TILE + -width % TILE)]
    assert (to_planes(image) == np.pad(image.transpose(2, 0, 1), margins, "edge")).all()


def test_strips_cover_the_chosen_tiles_in_raster_order():
    chosen = (np.random.default_rng(0).random(TILES.shape) < 0.3).astype(np.uint8)
    covered = strips_of(chosen)[:, :1] + np.arange(TILE)
    assert (covered.ravel() == np.flatnonzero(np.kron(chosen & TILES, np.ones((TILE, TILE))))).all()


def test_residuals(sample):
    found = np.zeros_like(sample.residual)
    pixels.subtract(sample.frame, sample.mean, sample.gains, STRIPS, found)
    same(found, sample.residual)


def test_changed_tiles(sample):
    s = sample
    surprise = s.luma**2 / (s.variance[pixels.PATCH] + (s.known * s.error) ** 2)
    surprise += s.blue**2 / s.variance[pixels.BLUE] + s.red**2 / s.variance[pixels.RED]
    hits = (surprise[::2] > pixels.SEED).reshape(len(TILES), TILE // 2, -1, TILE).sum(axis=(1, 3))
    found = pixels.find_changes(s.frame, s.mean, s.variance, s.gains, TILES)
    assert (found == (hits >= pixels.SEEDS) & TILES).all()
    assert 0.2 < found.mean() < 0.8


def test_odds_and_links(sample):
    s, (luma_noise, blue_noise, red_noise, patch_noise, texture_noise) = sample, sample.variance
    doubt = (s.known * s.error) ** 2
    shared = np.where(s.luma * s.patch > 0, np.minimum(s.luma**2, s.patch**2), 0)
    brightness = np.maximum(s.luma**2 / (luma_noise + doubt), shared / (patch_noise + doubt))
    tint = (s.luma * pixels.SHADOW_TINT) ** 2 + doubt / 10
    colour = s.blue**2 / (blue_noise + tint) + s.red**2 / (red_noise + tint)
    saturation = abs(s.mean - s.mean[1]).sum(0) / (s.mean[1] + 20)
    vivid = ramp(saturation, 0.15, 0.5)
    ratio = 1 + s.luma / s.known
    darkest = shade.SOFT_SHADOW - pixels.VIVID_SHADOW_DEPTH * vivid
    lighting = ramp(ratio / darkest, 0.72, 1) * ramp(ratio, 1.24, 1.08)
    shadow_edge = 0.9 * lighting * ramp(saturation, 0.55, 0.85)
    surprise = colour + s.texture / (texture_noise + doubt) / 2 * (1 - shadow_edge)
    surprise += brightness.clip(max=8 * pixels.EVEN_ODDS) * (1 - lighting) ** 2
    strength = s.residual[pixels.STRENGTH]
    peak = np.max([np.roll(strength, n, axis) for n in (-2, -1, 1, 2) for axis in (0, 1)], axis=0)
    own = ramp(strength / (peak + 1), 0.15, 0.45)
    known = slopes(s.mean[1]) * (s.frame[1] + DARK) / (s.mean[1] + DARK)
    gone = (known * (known - 2 * slopes(s.frame[1]))).sum(0) / ((known**2).sum(0) + texture_noise)
    if_shadow = pixels.TEXTURE_ODDS * gone.clip(-1, 1) - pixels.SHADOW_ODDS
    if_shadow -= pixels.VIVID_SHADOW_ODDS * vivid
    strong, weak = (1 - 2 / (x * own / pixels.EVEN_ODDS + 1) for x in (surprise, brightness))
    odds = np.maximum(strong, np.minimum(weak, if_shadow))
    step = np.diff(s.residual[pixels.RATIO], axis=1, prepend=0) * (2 * s.known + s.luma)

    field = np.zeros((smoothing.FIELD_PLANES, *odds.shape), np.float32)
    pixels.weigh(
        s.frame,
        s.mean,
        s.variance,
        s.residual,
        s.gains,
        shade.SOFT_SHADOW,
        0.24,
        0.0,
        1.0,
        STRIPS,
        field,
    )
    same(field[0], 1 + odds * np.where(odds > 0, pixels.FOR_OBJECT, pixels.FOR_BACKGROUND))
    same(field[1], pixels.WEAKEST_LINK + pixels.SMOOTH_LINK / (1 + (step / pixels.LINK_STEP) ** 2))


def test_learned_means_and_variances(sample):
    s = sample
    weight, replace = np.random.default_rng(1).integers(0, 256, (2, *s.luma.shape), np.uint8)
    mean, variance = s.mean.copy(), s.variance.copy()
    pixels.learn_variances(s.residual, s.mean, weight, 0.3, 1.0, STRIPS, variance)
    pixels.learn_means(s.frame, s.gains, s.gains * 0 + 1, weight, replace, 0.3, STRIPS, mean)

    wanted = (s.frame - s.lit) * np.maximum(weight * 0.3, replace) / 255
    followed = s.mean + (s.lit - s.mean) * weight / 255
    same(mean, (0.7 * (s.mean + wanted / s.gain) + 0.3 * (followed + wanted)).clip(0, 255))
    edge = (slopes(s.mean[1]) ** 2).sum(0) * pixels.EDGE_FLOOR**2
    level = (s.mean[1] * pixels.LEVEL_FLOOR) ** 2
    luma, chroma = pixels.LUMA_FLOOR**2 + level + edge, pixels.CHROMA_FLOOR**2 + edge / 10
    floors = [luma, chroma, chroma, luma, pixels.TEXTURE_FLOOR**2 + level + 2 * edge]
    squares = np.array([s.luma**2, s.blue**2, s.red**2, s.patch**2, s.texture])
    target = np.minimum(squares, pixels.OUTLIER * s.variance) + floors
    same(variance, s.variance + 0.3 * weight / 255 * (target - s.variance))


@given(seeds)
def test_messages_along_a_row_give_the_exact_min_marginals(seed):
    random = np.random.default_rng(seed)
    odds, links = random.uniform(-1, 1, TILE), random.uniform(0, 2, TILE)
    links[0] = 0
    field = np.zeros((smoothing.FIELD_PLANES, 3 * TILE, 3 * TILE), np.float32)
    field[smoothing.ODDS, 10, 8:16], field[smoothing.LEFT_LINK, 10, 8:16] = odds + 1, links
    strips = strips_of(np.ones((3, 3), np.uint8))
    turned = field[[0, 2, 1, 3, 4, 5, 6]].transpose(0, 2, 1).copy()

    labels = np.array(list(itertools.product((0, 1), repeat=TILE)))
    score = labels @ odds - abs(np.diff(labels)) @ links[1:]
    belief = np.array([score[on == 1].max() - score[on == 0].max() for on in labels.T])
    expected = (128 + smoothing.LEVELS_PER_ODDS * belief).clip(0, 255)
    assert smoothing.smooth(turned, strips)[8:16, 10] == pytest.approx(expected, abs=1.01)
    field[smoothing.LEFT_LINK, 10, 16] = 0
    smoothing.smooth(field, strips)
    # A run of strips ends in background, which pulls on its last pixel with a strength of 1.
    score = score - labels[:, -1]
    belief = np.array([score[on == 1].max() - score[on == 0].max() for on in labels.T])
    assert odds + field[smoothing.SIDEWAYS, 10, 8:16] == pytest.approx(belief, abs=1e-4)


def test_outline_pixels_get_the_share_that_the_object_covers():
    decided, strength = plane(box()), plane(box()) / np.float32(2.55)
    strength[:, 88], strength[:, 118] = 70, 30
    field = np.where(decided, 2, 0).astype(np.float32)[None]
    busy = smoothing.busy_tiles(decided, STRIPS)
    assert (busy == tiles_of(box())).all()
    graded = smoothing.grade(decided, field, strength, TILES, STRIPS)
    assert graded[70, [87, 88, 100, 118, 119]] == pytest.approx([0, 161, 255, 69, 0], abs=6)


@given(seeds, st.floats(0.1, 0.9))
def test_runs_give_scipys_regions(seed, density):
    mask = plane((np.random.default_rng(seed).random((24, 32)) < density) * np.uint8(200))
    found = np.empty(mask.size, int)
    for start, end, region in regions.find_runs(mask):
        found[start:end] = region
    expected = ndimage.label(mask)[0] - ndimage.label(mask == 0)[0]
    pairs = set(zip(found, expected.ravel(), strict=True))
    assert len(pairs) == len(set(found)) == len(np.unique(expected))


def test_tidying_drops_specks_and_fills_only_small_or_doubtful_holes():
    holes = [box(84, 44, 3, 3), box(84, 55, 15, 15), box(84, 80, 15, 15)]
    probability = plane(box() - sum(holes) + box(10, 10, 2, 2))
    odds = plane(holes[1] / np.float32(255))
    regions.tidy(probability, odds, regions.find_runs(probability))
    assert ((probability > 127) == plane(box() - holes[2]).astype(bool)).all()


@pytest.mark.parametrize("left", [False, True])
def test_outline_is_an_edge_in_whichever_image_holds_the_object(left):
    empty, mask = planes(np.full((*SIZE, 3), 150)), plane(box())
    filled = np.where(mask, 40, empty).astype(np.uint8)
    frame, mean = (empty, filled) if left else (filled, empty)
    history, runs = np.ones((schedule.HISTORY_PLANES, *mask.shape), "f4"), regions.find_runs(mask)
    counts = ghosts.count_pixels(mask, runs, history, mask)
    chosen = counts[:, ghosts.AREA] > 0
    ghosts.count_edges(mask, runs, chosen, mask, frame, mean.astype("f4"), 1.0, counts)
    assert counts[chosen].tolist() == [
        [2100, 2100, 0, 0, 2100, 200, 200 * (not left), 200 * left, 0, -196 * left, 0]
    ]
    painted = np.zeros_like(mask)
    ghosts.paint(runs, ghosts.false_objects(counts), painted)
    assert (painted == mask * left).all()


def test_history_and_plan():
    random = np.random.default_rng(0)
    green, doubt, feedback = random.integers(0, 256, (3, 32, 64), np.uint8)
    mask, halo = (random.random((2, 32, 64)) < 0.5) * np.uint8(255)
    before = random.uniform(0, 1, (schedule.HISTORY_PLANES, 32, 64)).astype(np.float32)
    before[schedule.LAST] = green + random.normal(0, 9, green.shape)
    history, noise = before.copy(), np.full(green.shape, 8, np.float32)
    unproven = schedule.record(green, noise, mask, halo, 0.1, 0.25, history)

    still, proven, held, last, restless = before
    still, proven = (still + 0.1) * (abs(green - last) < 9), proven + 0.1 * (halo == 0)
    held, restless = (held + 0.1) * (mask > 0), 0.75 * restless + 0.25 * ((green - last) ** 2 > 8)
    np.testing.assert_allclose(history, [still, proven, held, green, restless], atol=1e-3)
    assert (unproven == mask * (still > 0.15) * (proven < 0.3 + still)).all()

    free, alone = ((255 - feedback) / 127).clip(max=1), feedback <= 128
    means = free * (halo == 0) * np.where(doubt > 20, 0.5, 1)
    variances = free * (halo == 0) * np.where(doubt > 20, 0.1, 1)
    variances[alone & (history[schedule.RESTLESS] > schedule.TOO_RESTLESS)] = 1
    replaced = np.maximum((1 - feedback / 128) * 0.4 * (halo > 0), alone & (held > 0.7))
    found = schedule.plan(halo, doubt, feedback, history, 0.7, 0.4)
    np.testing.assert_allclose(found, 255 * np.array([means, variances, replaced]), atol=1.01)


def test_gains_follow_coloured_uneven_light_and_pass_over_an_object():
    light = np.linspace(0.6, 0.9, WIDTH)[:, None] * [0.9, 1.0, 1.1]
    image = room() * light
    image[box() > 0] = 20
    found = estimate_light(planes(image), planes(room()).astype("f4"), TILES, 0 * TILES, 0.0)
    gains = found.gains.reshape(*TILES.shape, 4)[1:-1, 1:-1, :3]
    assert np.abs(gains - light[TILE // 2 :: TILE]).max() < 0.04
    assert found.level == pytest.approx(0.75, abs=0.03)
    assert not (found.blind or found.foreign or found.blank)


@pytest.mark.parametrize(("textured", "expected"), [(True, 0.4375), (False, shade.SOFT_SHADOW)])
def test_shadow_ratio_is_that_at_which_the_texture_shows(textured, expected):
    frame = planes(
        0.46
        * (
            room()
            if textured
            else room()[::-1].mean(2, keepdims=True) / room().mean(2, keepdims=True) * room()
        )
    )
    counts = shade.count_slopes(
        plane(box(20, 20, 150, 40)), frame, planes(room()).astype("f4"), 1.0
    )
    assert counts[0].sum() > 500
    assert shade.shadow_ratio(counts) == expected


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
