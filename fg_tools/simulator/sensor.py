"""What happens to a view between the lens and the file: faults, blur, noise and JPEG."""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.jit import kernel
from fg_tools.simulator.scenario import Scenario, during

_NOISE_STARTS = 1 << 18


class Sensor:
    """The same for every camera of a room."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        # Drawing fresh noise would cost more than all the rest, so each row copies a random run.
        noise = scenario.random("noise").normal(0, scenario.noise, _NOISE_STARTS + 3 * 4096)
        self._noise = np.rint(noise).astype(np.int16)

    def expose(self, image: Image, camera: int, index: int, time_s: float) -> Image:
        """The recorded form of `image`. Empty-room footage has negative indices."""
        scenario = self._scenario
        if camera == scenario.faulty_camera:
            image = self._with_faults(image, time_s)
        if scenario.colour_cast:
            gains = 1 + scenario.colour_cast * scenario.random("cast", camera).uniform(-1, 1, 3)
            image = cv2.transform(image, np.diag(gains))
        image = cv2.GaussianBlur(image, (3, 3), 0.55)
        if scenario.noise:
            random = scenario.random("rows", camera, abs(index), index < 0)
            starts = random.integers(_NOISE_STARTS, size=len(image))
            _add_noise(image.reshape(len(image), -1), self._noise, starts)
        if scenario.jpeg:
            _, packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, scenario.jpeg])
            image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
        return image

    def _with_faults(self, image: Image, time_s: float) -> Image:
        scenario = self._scenario
        if during(scenario.patch, time_s):
            glow = _glow(scenario.size, (0.58, 0.55), 0.1, 8)
            image = cv2.add(image, cv2.convertScaleAbs(glow * (95, 80, 50)))
        if during(scenario.blinded, time_s):
            glow = cv2.convertScaleAbs(150 + 105 * _glow(scenario.size, (0.45, 0.4), 0.5, 2))
            image = cv2.addWeighted(image, 0.25, glow, 1.0, 0)
        if during(scenario.covered, time_s):
            image = cv2.convertScaleAbs(14 + 16 * _glow(scenario.size, (0.7, 0.2), 0.6, 2))
        return image


def _glow(size: tuple[int, int], centre: tuple[float, float], radius: float, edge: int) -> Array:
    """(H, W, 3) from 1 at `centre` to 0 past `radius`, in shares of the image's sides."""
    v, u = np.mgrid[0:1:96j, 0:1:96j]
    glow = np.exp(-((np.hypot(u - centre[0], v - centre[1]) / radius) ** edge))
    return cv2.resize(cv2.merge([glow.astype(np.float32)] * 3), size)


@kernel
def _add_noise(rows: Array, noise: Array, starts: Array) -> None:
    for y in range(len(rows)):
        row, run = rows[y], noise[starts[y] :]
        for x in range(len(row)):
            row[x] = min(max(np.int16(row[x] + run[x]), np.int16(0)), np.int16(255))
