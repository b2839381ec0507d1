"""The pictures of `fg3d run` and `fg3d demo`."""

from collections.abc import Sequence
from functools import cached_property

from fg_core.arrays import Array, Image
from fg_core.rig import Rig
from fg_core.tracks import Track3D
from fg_tools.offline.step import Step
from fg_view.pictures.history import RunHistory
from fg_view.pictures.overview import Overview
from fg_view.pictures.trails import Trails
from fg_view.recorders.base import PictureRecorder

OVERVIEW_WIDTH = 1600
VIDEO_WIDTH = 1280
TRAIL_S = 5.0


class RunPictures(PictureRecorder[Step]):
    """Draws the views, the volume and the floor with recent paths; a heat map and a timeline."""

    def __init__(self, rig: Rig, fps: float, video: bool) -> None:
        super().__init__(fps, video)
        self._rig = rig
        self._trails = Trails(rig.grid.voxel_size)
        self._history = RunHistory(rig)
        self._start_s: float | None = None

    def observe(self, step: Step) -> tuple[Sequence[Track3D], bool]:
        time_s, tracks = step.shots.time_s, step.result.tracks
        if self._start_s is None:
            self._start_s = time_s
        self._trails.add(time_s, {track.id: track.position for track in tracks})
        self._history.add(time_s, tracks, step.result.room, step.result.events)
        return tracks, len(step.result.volume.indices) > 0

    def draw_overview(self, step: Step, totals: str) -> Image:
        caption = self._caption(step) + totals
        return Overview(self._rig, OVERVIEW_WIDTH).draw(
            step, self._paths(step), caption, self._history
        )

    def draw_video_frame(self, step: Step) -> Image:
        return self._video_layout.draw(step, self._paths(step), self._caption(step))

    def _paths(self, step: Step) -> dict[int, Array]:
        return self._trails.paths(step.shots.time_s - TRAIL_S, step.shots.time_s)

    @cached_property
    def _video_layout(self) -> Overview:
        return Overview(self._rig, VIDEO_WIDTH)

    def _caption(self, step: Step) -> str:
        return f"frame {step.frame}, {step.shots.time_s - (self._start_s or 0):.2f} s"
