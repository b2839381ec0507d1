"""The number of people, each zone's status, crossings and falls over a run of any length."""

from collections.abc import Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.rig import Rig
from fg_core.zone import RoomState, ZoneEvent
from fg_view.pictures import drawing, shapes
from fg_view.pictures.drawing import ALARM, FAINT, GAP, INK, PANEL, RULE, Colour
from fg_view.pictures.plan import LINE_COLOUR, ZONE_COLOURS

BINS = 2048
STATUS_LEVELS = {"clear": 1, "unknown": 2, "occupied": 3}
"""A bin keeps the highest level that it has had, so no visit is too short to show. 0 is no data."""
_FIRST_BIN_S = 0.005
_ROW_PX = (34, 110)
"""The least and the greatest height of a row with its title."""
_TITLE_PX, _TOP_PX, _BOTTOM_PX = 20, 34, 56
_SECONDS_PER_UNIT = {"s": 1, "min": 60, "h": 3600}


class Timeline:
    """Keeps `BINS` bins of time, which are merged in pairs whenever the run outgrows them.

    `levels` has a row for the people, one for falls, one for each zone, and two for each line.
    """

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._bin_s, self._end_s = _FIRST_BIN_S, _FIRST_BIN_S
        self._event_rows: dict[tuple[str, str], int] = {}
        for line in rig.lines:
            for kind in ("left_to_right", "right_to_left"):
                self._event_rows[line.name, kind] = 2 + len(rig.zones) + len(self._event_rows)
        self.levels = np.zeros((2 + len(rig.zones) + 2 * len(rig.lines), BINS), np.uint16)
        self._room = RoomState()
        self._falls = 0

    def add(self, room: RoomState, events: Sequence[ZoneEvent], from_s: float, to_s: float) -> None:
        """Add a frame that stands for the given seconds of the run."""
        self._room, self._end_s = room, to_s
        while to_s >= BINS * self._bin_s:
            self.levels[:, : BINS // 2] = self.levels.reshape(-1, BINS // 2, 2).max(axis=2)
            self.levels[:, BINS // 2 :] = 0
            self._bin_s *= 2
        now = [room.people, bool(room.fallen_ids), *(STATUS_LEVELS[z.status] for z in room.zones)]
        last = int(to_s / self._bin_s)
        span = self.levels[: len(now), int(from_s / self._bin_s) : last + 1]
        np.maximum(span, np.array(now, np.uint16)[:, None], out=span)
        for event in events:
            self._falls += event.kind == "fall"
            if row := self._event_rows.get((event.zone, event.kind)):
                self.levels[row, last] = 1

    def draw(self, width: int, height: int) -> Image:
        """A panel of that size, or higher if the rows need it."""
        rig, levels = self._rig, self._columns(width - 2 * GAP)
        count = 1 + bool(self._falls) + len(rig.zones) + len(rig.lines)
        pitch = int(np.clip((height - _TOP_PX - _BOTTOM_PX) // count, *_ROW_PX))
        panel = drawing.blank(width, max(height, _TOP_PX + count * pitch + _BOTTOM_PX))
        tops = iter(range(_TOP_PX, panel.shape[0], pitch))

        def row(title: str) -> Image:
            top = next(tops)
            drawing.text(panel, title, (GAP, top + _TITLE_PX - 5), INK, 0.45)
            strip = panel[top + _TITLE_PX : top + pitch, GAP:-GAP]
            strip[:] = drawing.PAPER
            return strip

        most = int(levels[0].max())
        _bars(row(f"people: at most {most}"), levels[0] / max(most, 1), FAINT)
        if self._falls:
            _bars(row(f"falls: {self._falls}"), levels[1], ALARM)
        colours = np.array([PANEL, *(ZONE_COLOURS[status] for status in STATUS_LEVELS)], np.uint8)
        for zone, statuses in zip(rig.zones, levels[2:], strict=False):
            row(zone.name)[:] = colours[statuses]
        for line in self._room.lines:
            totals = f"{line.left_to_right} L to R (above), {line.right_to_left} R to L (below)"
            halves = np.array_split(row(f"{line.name}: {totals}"), 2)
            for half, kind in zip(halves, ("left_to_right", "right_to_left"), strict=True):
                _bars(half, levels[self._event_rows[line.name, kind]], LINE_COLOUR)
        self._draw_axis(panel, _TOP_PX + count * pitch)
        drawing.heading(panel, "Timeline", "of the whole run")
        if rig.zones:
            drawing.legend(panel, list(ZONE_COLOURS.items()))
        return panel

    def _columns(self, width: int) -> Array:
        """(rows, width) the highest level in each column of pixels."""
        used = self.levels[:, : int(self._end_s / self._bin_s) + 1]
        return np.maximum.reduceat(used, np.arange(width) * used.shape[1] // width, axis=1)

    def _draw_axis(self, panel: Image, y: int) -> None:
        units = [unit for unit, seconds in _SECONDS_PER_UNIT.items() if self._end_s > 3 * seconds]
        unit = units[-1] if units else "s"
        length = self._end_s / _SECONDS_PER_UNIT[unit]
        for mark in np.arange(0, 0.95 * length, shapes.round_step(length / 8)):
            x = GAP + round(mark / length * (panel.shape[1] - 2 * GAP))
            cv2.line(panel, (x, y), (x, y + 6), RULE)
            drawing.text(panel, f"{mark:g} {unit}", (x, y + 20), FAINT, 0.4)


def _bars(strip: Image, shares: Array, colour: Colour) -> None:
    """Fill each column of a strip from below, to a share of its height."""
    strip[np.arange(len(strip), 0, -1)[:, None] <= shares * len(strip)] = colour
