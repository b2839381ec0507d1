"""What a user would put together instead: MOG2, a NumPy look-up-table hull, and Open3D."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.rig import Rig


class TableHull:
    """One pixel index for each voxel and camera. Each view tests only the voxels still standing."""

    def __init__(self, rig: Rig) -> None:
        self._shape = rig.grid.shape
        centres = rig.grid.centres(np.indices(self._shape).reshape(3, -1).T)
        self._tables, views = [], np.zeros(len(centres), np.uint8)
        for entry in rig.cameras:
            camera = entry.calibrated()
            lens, pixels = camera.intrinsics, camera.project(centres)
            seen = lens.contains(pixels)
            u, v = (pixels[seen] + 0.5).astype(np.intp).T
            # The extra last pixel is foreground, so a camera does not carve what it cannot see.
            table = np.full(len(centres), lens.width * lens.height, np.int32)
            table[seen] = v * lens.width + u
            self._tables.append(table)
            views += seen
        self._known = np.flatnonzero(views >= 2)
        self._first = self._tables[0][self._known]

    def __call__(self, masks: Sequence[Image]) -> Array:
        """(N, 3) indices of the hull."""
        flags = [np.append(mask.ravel() > 127, True) for mask in masks]
        standing = self._known[flags[0][self._first]]
        for flag, table in zip(flags[1:], self._tables[1:], strict=True):
            standing = standing[flag[table[standing]]]
        return np.stack(np.unravel_index(standing, self._shape), axis=1)


class Mog2:
    """OpenCV's MOG2 with a 5×5 median; its shadow label counts as background."""

    def __init__(self, background: Iterable[Image], *, frozen: bool = False) -> None:
        self._model = cv2.createBackgroundSubtractorMOG2()
        self._rate = 0 if frozen else -1
        for image in background:
            self._model.apply(image)

    def __call__(self, image: Image) -> Image:
        labels = self._model.apply(image, learningRate=self._rate)
        return cv2.medianBlur(cv2.threshold(labels, 200, 255, cv2.THRESH_BINARY)[1], 5)


class Open3dHull:
    """Open3D's silhouette carving. It knows no lens distortion, so only its time is of use."""

    def __init__(self, rig: Rig) -> None:
        import open3d

        self._open3d, grid = open3d, rig.grid
        origin = np.array(grid.origin)
        self._dense = open3d.geometry.VoxelGrid.create_dense(
            origin, np.zeros(3), grid.voxel_size, *(grid.end - origin)
        )
        self._cameras = []
        for entry in rig.cameras:
            camera, view = entry.calibrated(), open3d.camera.PinholeCameraParameters()
            lens = camera.intrinsics
            view.intrinsic = open3d.camera.PinholeCameraIntrinsic(lens.width, lens.height, lens.K)
            view.extrinsic = np.block([[camera.pose.R, camera.pose.t[:, None]], [0, 0, 0, 1]])
            self._cameras.append(view)

    def __call__(self, masks: Sequence[Image]) -> object:
        voxels = self._open3d.geometry.VoxelGrid(self._dense)
        for mask, camera in zip(masks, self._cameras, strict=True):
            image = self._open3d.geometry.Image(mask.astype(np.float32))
            voxels.carve_silhouette(image, camera, keep_voxels_outside_image=True)
        return voxels
