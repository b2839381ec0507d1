"""From a rig's camera entry to a stage that is ready for its first frame, and frames for it."""

from pathlib import Path

from fg_core.encoded import EncodedImage, InputImage, decoded
from fg_core.rig import RigCamera
from fg_core.validation import within
from fg_planar import CameraStage, MaskStage, working_size
from fg_tools.sources import read_frames, read_image


def prepared(image: InputImage, camera: RigCamera) -> InputImage:
    """`image`, decoded as far as the camera's stage needs it. A broken one raises `InputError`.

    Call it on the thread that reads the camera, and before the stage sees the image's size.
    """
    if camera.masks:
        return decoded(image)
    if isinstance(image, EncodedImage):
        image.at_least(*working_size(camera.settings, image))
    return image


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
