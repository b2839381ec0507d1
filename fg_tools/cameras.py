"""From a rig's camera entry to a stage that is ready for its first frame."""

from pathlib import Path

from fg_core.rig import RigCamera
from fg_core.validation import within
from fg_planar import CameraStage, MaskStage
from fg_tools.sources import read_frames, read_image


def open_stage(camera: RigCamera, starts_empty: bool = False) -> CameraStage | MaskStage:
    """Load the camera's saved `model` if there is one, or else train on its `background`.

    `starts_empty` vouches for the first frames, if neither of those vouches for the background.
    """
    with within(camera.name):
        roi = read_image(camera.roi, grey=True) if camera.roi else None
        if camera.masks:
            return MaskStage(camera.settings, roi)
        stage = CameraStage(camera.settings, roi, name=camera.name)
        if camera.model and Path(camera.model).exists():
            lens = camera.intrinsics
            stage.load(camera.model, size=(lens.width, lens.height) if lens else None)
        elif camera.background:
            stage.train(image for _, image in read_frames(camera.background, camera=camera))
        if starts_empty and not stage.vouched:
            stage.vouch()
        return stage
