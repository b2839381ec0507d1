"""The camera's kernels index flat arrays by hand, so they are also run with bounds checked."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """
import numba, numpy as np, fg_planar
from fg_core.settings import CameraSettings

assert numba.config.BOUNDSCHECK
fg_planar.warm_up()
random = np.random.default_rng(0)
for height, width in (1, 1), (2, 50), (8, 8), (9, 17), (66, 3), (122, 150), (128, 160):
    for channels, settings in (3, {"scale": 0.5}), (1, {}), (3, {"neighbour_suppression": True}):
        scene = random.integers(40, 200, (height // 4 + 1, width // 4 + 1, channels), np.uint8)
        scene = scene.repeat(4, 0).repeat(4, 1)[:height, :width]
        stage = fg_planar.CameraStage(CameraSettings(**settings))
        if channels == 3:
            stage.train([scene] * 2)
        for step in range(24):
            # Shake as far as is followed, and foreground in each corner and along each edge.
            shift = random.integers(-23, 24, 2) * (step % 4 == 3)
            image = np.roll(scene, shift, (0, 1)) // (1 + step // 16)
            rows, columns = (np.s_[: side // 3 + 1] for side in (height, width))
            image[:: (1, -1)[step // 3 % 2], :: (1, -1)[step // 6 % 2]][rows, columns] = 255
            seen = stage.classify(image, step / 2)
            feedback = random.choice(np.uint8([0, 2, 128, 255]), seen.evidence.probability.shape)
            view = stage.finish(seen, feedback if step % 5 == 0 else None)
            assert view.mask.shape == (height, width) and view.blobs.width == width
"""


@pytest.mark.slow
def test_no_kernel_reads_or_writes_outside_its_arrays(tmp_path):
    # numba's cache does not tell checked kernels from others.
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    setup = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})"
    command = [sys.executable, "-c", setup + SCRIPT]
    done = subprocess.run(command, env=os.environ | checked, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
