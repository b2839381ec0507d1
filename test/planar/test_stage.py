"""The stage around a model: inputs, sizes, clocks, regions of interest, freezing and saving."""

import pickle
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planar.staged import HEIGHT, WIDTH, Camera, box, f_measure

from fg_core.errors import InputError
from fg_core.settings import CameraSettings
from fg_planar import CameraStage, MaskStage, Segmenter

PERSON = box()
FORMS = {
    "grey": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
    "alpha": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
    "strided": np.asfortranarray,
    "read-only": lambda image: np.frombuffer(image.tobytes(), np.uint8).reshape(image.shape),
}


def resized(image, factor):
    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_image_works(form):
    camera, segmenter = Camera(trained=False), Segmenter()
    for _ in range(15):
        segmenter.apply(FORMS[form](camera.image()))
    assert f_measure(segmenter.apply(FORMS[form](camera.image(PERSON))), PERSON) > 0.97


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (None, "NumPy array"),
        (np.zeros((8, 8), np.float32), "uint8"),
        (np.zeros((3, 8, 8), np.uint8), "shape"),
        (np.zeros((0, 8), np.uint8), "shape"),
        (np.broadcast_to(np.uint8(0), (9000, 9000)), "reduce"),
    ],
)
def test_bad_image_is_refused_and_the_background_is_kept(image, words):
    camera = Camera()
    with pytest.raises(InputError, match=words):
        camera.show(image)
    assert f_measure(camera.film(0, PERSON).mask, PERSON) > 0.97


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([0, 0.4]))
def test_any_size_gives_a_binary_mask_of_that_size(height, width, scale):
    segmenter = Segmenter(CameraSettings(scale=scale))
    for image in np.random.default_rng(0).integers(0, 256, (14, height, width, 3), np.uint8):
        mask = segmenter.apply(image)
        assert mask.shape == (height, width)
        assert set(np.unique(mask)) <= {0, 255}


@pytest.mark.parametrize(
    ("scale", "working"), [(0, (288, 400)), (0.25, (144, 200)), (1, (576, 800))]
)
def test_large_images_are_processed_small_and_answered_at_their_own_size(scale, working):
    camera = Camera(trained=False, scale=scale)
    camera.stage.train(resized(camera.image(), 4) for _ in range(5))
    view = camera.show(resized(camera.image(PERSON), 4))
    assert view.seen.evidence.probability.shape == working
    assert f_measure(view.mask, resized(PERSON, 4) // 128 * 255) > 0.97
    assert view.blobs.boxes[0] == pytest.approx([320, 160, 120, 280], abs=4)


def test_caller_may_reuse_its_buffer_before_the_frame_is_finished():
    camera = Camera(fps=1)
    buffer = camera.image(PERSON)
    seen = camera.stage.classify(buffer, 0)
    buffer[:] = 0
    assert tuple(np.median(camera.stage.finish(seen).blobs.colours, axis=0).round(-1)) == (
        150,
        50,
        40,
    )
    assert np.abs(camera.stage.background() - camera.room).max() < 6


def test_feedback_applies_to_the_frame_that_it_belongs_to():
    camera, other = Camera(), box(x=20)
    for step in range(4):
        first = camera.stage.classify(camera.image(PERSON), step)
        camera.stage.classify(camera.image(other), step + 0.04)
        camera.stage.finish(first, np.zeros_like(PERSON))
    learned = np.abs(camera.stage.background() - camera.room).max(axis=2) > 30
    assert f_measure(learned * np.uint8(255), PERSON) > 0.97


def test_feedback_that_is_not_wanted_changes_nothing():
    always, sparing, asked = Camera(), Camera(), 0
    feedback = np.full_like(PERSON, 60)
    for step in range(25):
        always.show(always.image(PERSON), feedback)
        seen = sparing.stage.classify(sparing.image(PERSON), (step + 1) / 25)
        wanted = sparing.stage.wants_feedback(seen)
        sparing.stage.finish(seen, feedback if wanted else None)
        asked += wanted
    assert asked == 5
    assert np.abs(always.stage.background().astype(int) - sparing.stage.background()).max() <= 1


@pytest.mark.parametrize("jump_s", [-1e6, 0, 1e9])
def test_jump_in_time_keeps_background_and_person(jump_s):
    camera = Camera()
    camera.film(1, PERSON)
    camera.time_s += jump_s
    assert f_measure(camera.film(1, PERSON).mask, PERSON) > 0.97
    assert not camera.film(0).mask.any()


@pytest.mark.parametrize("factor", [0.5, 2])
def test_camera_that_changes_resolution_keeps_its_background(factor):
    camera = Camera()
    mask = camera.show(resized(camera.image(PERSON), factor)).mask
    assert f_measure(mask, resized(PERSON, factor) // 128 * 255) > 0.93


@pytest.mark.parametrize(
    "odd", [np.zeros((5, 90, 3), np.uint8), np.zeros((HEIGHT, WIDTH), np.uint8)]
)
def test_one_odd_frame_does_not_cost_the_background(odd):
    camera = Camera()
    camera.show(odd)
    view = camera.film(0, PERSON)
    assert f_measure(view.mask, PERSON) > 0.97
    assert camera.stage.background().ndim == 3


def test_camera_that_changes_shape_says_so_and_starts_again(caplog):
    camera = Camera(name="door")
    for _ in range(20):
        camera.show(camera.image()[:, :130])
    assert f_measure(camera.show(camera.image(PERSON)[:, :130]).mask, PERSON[:, :130]) > 0.97
    assert caplog.text.count("door") == 1


def test_grey_background_serves_a_colour_camera():
    camera = Camera(trained=False)
    camera.stage.train([FORMS["grey"](camera.image())])
    assert f_measure(camera.film(0, PERSON).mask, PERSON) > 0.97


def test_pixels_outside_the_region_of_interest_give_no_vote_and_no_mask():
    roi = box(0, 0, 96, HEIGHT)
    camera = Camera(roi=resized(roi, 2) // 255)
    first, second = camera.film(0, PERSON, PERSON), camera.film(0, PERSON)
    assert f_measure(first.mask, PERSON & roi) > 0.98
    assert not second.seen.evidence.probability[roi == 0].any()
    assert (first.seen.evidence.ignored == ~roi).all()
    assert first.seen.evidence.ignored is second.seen.evidence.ignored


def test_empty_region_of_interest_and_empty_footage_are_refused():
    with pytest.raises(InputError, match="white"):
        CameraStage(roi=np.zeros((4, 4), np.uint8))
    with pytest.raises(InputError, match="no frames"):
        CameraStage().train([])


def test_frozen_stage_learns_nothing_and_reset_forgets_everything():
    camera = Camera()
    before = camera.stage.background()
    camera.stage.frozen = True
    camera.film(2, PERSON, np.zeros_like(PERSON), light=0.8)
    assert (camera.stage.background() == before).all()
    stale = camera.stage.classify(camera.image(), 0)
    camera.stage.reset()
    camera.stage.finish(stale)
    assert camera.stage.background() is None
    assert not camera.film(0.2, PERSON).mask.any()


@pytest.mark.parametrize(
    "mask",
    [
        PERSON,
        PERSON // 255,
        PERSON > 0,
        PERSON // 80,
        cv2.merge([0 * PERSON, 0 * PERSON, PERSON // 2 + 1]),
    ],
)
def test_ready_made_silhouettes_are_read_in_any_usual_form(mask):
    stage = MaskStage()
    assert (stage.finish(stage.classify(mask, 0)).mask == PERSON).all()


def test_compression_noise_in_an_empty_silhouette_is_no_foreground():
    stage = MaskStage()
    stage.classify(PERSON, 0)
    assert not stage.classify(PERSON // 80, 1).evidence.probability.any()


def test_restart_from_a_saved_model_with_a_person_in_view_is_right_at_once(tmp_path):
    camera = Camera(trained=False, name="door")
    camera.film(2)
    camera.film(2, PERSON)
    camera.stage.save(tmp_path / "new" / "door.model")
    restarted = Camera(trained=False, name="door")
    restarted.stage.load(tmp_path / "new" / "door.model")
    assert (restarted.stage.background() == camera.stage.background()).all()
    assert f_measure(restarted.film(0, PERSON, light=0.8).mask, PERSON) > 0.97
    assert f_measure(restarted.film(5, PERSON, light=0.8).mask, PERSON) > 0.97
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["door.model"]


def rewritten(path, name, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    np.savez(path, **{**arrays, name: change(arrays[name])})


def with_header(old, new):
    return lambda path: rewritten(path, "header", lambda text: str(text).replace(old, new))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (Path.unlink, "cannot read"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda path: path.write_bytes(pickle.dumps([1])), "damaged"),
        (lambda path: rewritten(path, "state/mean", lambda mean: mean[:, 1:]), "damaged"),
        (lambda path: rewritten(path, "state/mean", lambda mean: mean * np.nan), "damaged"),
        (lambda path: rewritten(path, "reference", lambda image: image[..., :2]), "damaged"),
        (with_header('"version": 2', '"version": 3'), "later release"),
        (with_header("door", "window"), "'window', not 'door'"),
        (with_header("adaptive", "median"), "camera.method"),
    ],
)
def test_unsuitable_saved_model_is_refused_and_the_present_one_stays(tmp_path, damage, words):
    camera, path = Camera(name="door"), tmp_path / "door.npz"
    camera.stage.save(path)
    damage(path)
    with pytest.raises(InputError, match=words):
        camera.stage.load(path)
    assert f_measure(camera.film(0, PERSON).mask, PERSON) > 0.97


@pytest.fixture(scope="module")
def small_model(tmp_path_factory):
    stage, path = CameraStage(), tmp_path_factory.mktemp("saved") / "model"
    stage.train([np.full((8, 8, 3), 100, np.uint8)])
    stage.save(path)
    return path.read_bytes()


def test_damage_to_any_byte_is_refused_or_harmless(tmp_path, small_model):
    random, path, refused = np.random.default_rng(0), tmp_path / "model", 0
    for _ in range(400):
        damaged = np.frombuffer(small_model, np.uint8).copy()
        damaged[random.integers(len(damaged), size=2)] = random.integers(256, size=2)
        path.write_bytes(damaged)
        stage = CameraStage()
        try:
            stage.load(path)
        except InputError:
            refused += 1
        else:
            assert (stage.background() == 100).all()
    assert refused > 300


@pytest.mark.parametrize(
    ("name", "change"),
    [
        (
            "reference.npy",
            lambda entry: entry.replace(b"(8, 8, 3), }      ", b"(99999, 99999, 3)}"),
        ),
        ("reference.npy", lambda entry: entry.replace(b"'|u1'", b"'|O' ")),
        ("state/mean.npy", lambda entry: entry + bytes(20_000_000)),
        ("room/noise.npy", lambda entry: entry.replace(b"'<f8'", b"'<U2'")),
        ("room/unproven.npy", lambda entry: entry.replace(b"(1, 1)", b"(1,)  ")),
        ("header.npy", lambda entry: entry.replace("2".encode("utf-32-le"), b"[\0\0\0")),
    ],
)
def test_model_that_declares_nonsense_is_refused_in_little_memory(
    tmp_path, small_model, name, change
):
    (tmp_path / "whole").write_bytes(small_model)
    with (
        zipfile.ZipFile(tmp_path / "whole") as whole,
        zipfile.ZipFile(tmp_path / "model", "w", zipfile.ZIP_DEFLATED) as damaged,
    ):
        for each in whole.namelist():
            damaged.writestr(each, change(whole.read(each)) if each == name else whole.read(each))
    tracemalloc.start()
    with pytest.raises(InputError, match="damaged"):
        CameraStage().load(tmp_path / "model")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 2_000_000


def test_saved_model_of_another_shape_is_refused(tmp_path):
    Camera().stage.save(tmp_path / "model")
    with pytest.raises(InputError, match="another shape"):
        CameraStage().load(tmp_path / "model", size=(1920, 1080))


def test_failed_save_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    camera, path = Camera(), tmp_path / "model"
    camera.stage.save(path)
    earlier = path.read_bytes()
    camera.film(1, light=0.5)

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(InputError, match="No space"):
        camera.stage.save(path)
    assert path.read_bytes() == earlier
    assert list(tmp_path.iterdir()) == [path]


def test_saving_does_not_replace_a_file_that_is_no_model(tmp_path):
    rig = tmp_path / "rig.yaml"
    rig.write_text("cameras: []")
    with pytest.raises(InputError, match="another path"):
        Camera().stage.save(rig)
    assert rig.read_text() == "cameras: []"


def test_nothing_compiles_after_warm_up():
    script = """
import sys, numpy as np, fg_planar
from planar.staged import Camera, box, room

def compiled():
    modules = [m for name, m in sys.modules.items() if name.startswith("fg_planar")]
    kernels = [f for m in modules for f in vars(m).values() if hasattr(f, "py_func")]
    return {(f.__name__, s) for f in kernels for s in f.signatures}

fg_planar.warm_up()
before = compiled()
for settings in ({}, {"scale": 0.5, "shadows": "thesis", "neighbour_suppression": True},
                 {"feedback_rule": "thesis", "shadows": "off", "hold_s": 1, "roi": box()}):
    camera = Camera(trained=False, fps=5, **settings)
    camera.film(0, box())
    camera.film(3, None, np.asfortranarray(box(x=9)))
    camera.film(1, box(), light=np.linspace(0.3, 1, 200)[:, None]).blobs
    camera.show(np.roll(camera.image(), 4, 1)[..., 1]).mask
    camera.room = room(1)
    camera.film(8).mask
assert compiled() == before, compiled() - before
"""
    tests = Path(__file__).parents[1]
    setup = f"import sys; sys.path[:0] = {[str(tests), str(tests.parent)]!r}"
    done = subprocess.run([sys.executable, "-c", setup + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
