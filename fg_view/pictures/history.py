"""What the overview shows of a whole run."""

from collections.abc import Sequence

from fg_core.arrays import Image
from fg_core.clock import FrameClock
from fg_core.rig import Rig
from fg_core.tracks import Track3D
from fg_core.zone import RoomState, ZoneEvent
from fg_view.pictures import drawing
from fg_view.pictures.heat_map import HeatMap
from fg_view.pictures.plan import Plan
from fg_view.pictures.timeline import Timeline

_LONGEST_FRAME_S = 10.0
"""A frame stands for the time since the one before, up to this. The rest of a gap is left blank."""


class RunHistory:
    """A heat map and a timeline, whose memory does not grow with the run."""

    def __init__(self, rig: Rig) -> None:
        self.heat_map, self.timeline = HeatMap(rig), Timeline(rig)
        self._clock, self._elapsed_s = FrameClock(), 0.0

    def add(
        self, time_s: float, tracks: Sequence[Track3D], room: RoomState, events: Sequence[ZoneEvent]
    ) -> None:
        """Add one frame."""
        step_s = self._clock.advance(time_s)
        self._elapsed_s += step_s
        step_s = min(step_s, _LONGEST_FRAME_S)
        self.heat_map.add(tracks, step_s)
        self.timeline.add(room, events, self._elapsed_s - step_s, self._elapsed_s)

    def draw(self, plan: Plan) -> Image:
        """The two side by side, each of the plan's size."""
        return drawing.tiled([self.heat_map.draw(plan), self.timeline.draw(*plan.size)], 2)
