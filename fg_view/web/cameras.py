"""The cameras on the page: each in its place in the scene, and in the panel with its health."""

import math

import numpy as np
import viser
from scipy.spatial.transform import Rotation

from fg_core.arrays import Image
from fg_core.camera import Camera
from fg_core.rig import RigCamera
from fg_view.pictures import drawing
from fg_view.web import panel
from fg_view.web.snapshot import CameraView

IMAGE_WIDTH = 320
_FRUSTUM_M = 0.3
_MAX_FIELD_OF_VIEW = math.radians(90)


class CameraDisplay:
    """One camera. Its health and image go into the GUI container that is open when it is made."""

    def __init__(self, server: viser.ViserServer, camera: RigCamera) -> None:
        self._scene, self._name = server.scene, camera.name
        self._health = server.gui.add_html("")
        self._picture = server.gui.add_image(drawing.blank(1, 1), format="jpeg", visible=False)
        self._frustum: viser.CameraFrustumHandle | None = None
        self._model: Camera | None = None
        self._image: Image | None = None
        if camera.intrinsics and camera.pose:
            self._place(camera.calibrated())

    def draw(self, view: CameraView) -> None:
        """Show a view. An image is encoded only if it is another object than the last."""
        self._health.content = panel.camera_health(self._name, view)
        if view.model is not None and view.model is not self._model:
            self._place(view.model)
        if self._frustum is not None:
            self._frustum.color = panel.LEVEL_COLOURS[view.level][::-1]
        if view.image is self._image:
            return
        self._image = view.image
        rgb = None if view.image is None else _outlined(view.image, view.mask)
        # A hidden image would still be sent to every browser that connects later.
        self._picture.image = drawing.blank(1, 1) if rgb is None else rgb
        self._picture.visible = rgb is not None
        if self._frustum is not None:
            self._frustum.image = rgb

    def _place(self, model: Camera) -> None:
        lens, position = model.intrinsics, model.pose.position
        x, y, z, w = Rotation.from_matrix(model.pose.R.T).as_quat()
        self._model = model
        self._frustum = self._scene.add_camera_frustum(
            f"/cameras/{self._name}/view",
            min(2 * math.atan(lens.height / 2 / lens.K[1, 1]), _MAX_FIELD_OF_VIEW),
            lens.width / lens.height,
            scale=_FRUSTUM_M,
            thickness=1.5,
            thickness_units="screen",
            format="jpeg",
            wxyz=(w, x, y, z),
            position=position,
        )
        self._scene.add_label(
            f"/cameras/{self._name}/name", self._name, position=position, anchor="bottom-center"
        )


def _outlined(image: Image, mask: Image | None) -> Image:
    """A small RGB copy with the mask's outline."""
    height = max(1, round(IMAGE_WIDTH * image.shape[0] / image.shape[1]))
    picture = drawing.resized(image, IMAGE_WIDTH, height)
    if mask is not None:
        drawing.outline(picture, mask)
    return np.ascontiguousarray(picture[..., ::-1])
