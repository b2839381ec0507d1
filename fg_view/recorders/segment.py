"""The pictures of `fg3d segment`."""

from collections.abc import Sequence

from fg_core.arrays import Image
from fg_core.tracks import Track2D
from fg_tools.offline.segment import Segmented
from fg_view.pictures.single import annotated, single_overview
from fg_view.pictures.trails import Trails
from fg_view.recorders.base import PictureRecorder

VIDEO_TRAIL_S = 3.0
TRAIL_SPACING_PX = 4


class SegmentPictures(PictureRecorder[Segmented]):
    """Draws the mask, the boxes and the paths of their lower edges over the image."""

    def __init__(self, fps: float, video: bool) -> None:
        super().__init__(fps, video)
        self._trails = Trails(spacing=TRAIL_SPACING_PX)

    def observe(self, step: Segmented) -> tuple[Sequence[Track2D], bool]:
        feet = {t.id: (t.box[0] + t.box[2] / 2, t.box[1] + t.box[3]) for t in step.tracks}
        self._trails.add(step.segmentation.time_s, feet)
        return step.tracks, len(step.segmentation.blobs) > 0

    def draw_overview(self, step: Segmented, totals: str) -> Image:
        mask, caption = step.segmentation.mask, f"frame {step.frame}{totals}"
        return single_overview(step.image, mask, step.tracks, self._trails.paths(), caption)

    def draw_video_frame(self, step: Segmented) -> Image:
        _, image, segmentation, tracks = step
        paths = self._trails.paths(segmentation.time_s - VIDEO_TRAIL_S)
        return annotated(image, segmentation.mask, tracks, paths, (image.shape[1], image.shape[0]))
