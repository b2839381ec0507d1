"""Drawing zones and lines on the floor, and getting them as text for the rig file."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np
import viser

from fg_core.documents import format_yaml
from fg_core.errors import InputError
from fg_core.grid import Grid
from fg_core.rig import Rig
from fg_core.validation import validate
from fg_core.zone import Line, Zone
from fg_view.pictures import shapes
from fg_view.pictures.drawing import Colour
from fg_view.web import panel
from fg_view.web.scene import Overlay

_COLOUR: Colour = (255, 130, 230)
_MARK_M = 0.04
_START = "Give a name, choose a shape, and click on the floor."
_PROMPTS = {
    "zone": "Click each corner on the floor, then Finish zone.",
    "line": "Click its start, then its end.",
}
_PASTE = "Put this in the rig file, in place of the same keys there, and restart fg3d."


def floor_point(
    grid: Grid, origin: Sequence[float], direction: Sequence[float]
) -> tuple[float, float] | None:
    """Where a ray meets the floor, to a centimetre; None if it points away.

    The point is moved into the volume, since a zone that reaches past it is never clear.
    """
    drop_m = grid.origin[2] - origin[2]
    if drop_m * direction[2] <= 0:
        return None
    hit = np.add(origin, np.multiply(direction, drop_m / direction[2]))
    x, y, _ = np.clip(hit.round(2), grid.origin, grid.end).round(6).tolist()
    return x, y


class Sketch:
    """The controls go into the GUI container that is open when this is made.

    The text holds the rig's own zones and lines too. A shape with the name of one replaces it.
    """

    def __init__(self, server: viser.ViserServer, rig: Rig) -> None:
        gui, self._scene, self._rig = server.gui, server.scene, rig
        self._overlay = Overlay(server.scene, "/sketch", 3)
        self._shape: Literal["zone", "line"] | None = None
        self._points: list[tuple[float, float]] = []
        self._zones: dict[str, Zone] = {}
        self._lines: dict[str, Line] = {}
        self._name = gui.add_text("Name", "")
        actions = {
            "New zone": lambda: self._begin("zone"),
            "New line": lambda: self._begin("line"),
            "Finish zone": self._finish,
            "Undo": self._undo,
            "Discard all": self._discard,
        }
        self._buttons = {label: gui.add_button(label) for label in actions}
        for label, button in self._buttons.items():
            # As coroutines, all callbacks run on the server's one thread, in the clicks' order.
            async def clicked(_: viser.GuiEvent, label: str = label) -> None:
                actions[label]()

            button.on_click(clicked)
        self._prompt, self._text = gui.add_html(""), gui.add_html("")
        self._refresh()

    def _begin(self, shape: Literal["zone", "line"] | None) -> None:
        self._shape, self._points = shape, []
        self._scene.remove_click_callback()
        if shape:
            self._scene.on_click()(self._click)  # type: ignore[arg-type]
        self._refresh()

    async def _click(self, event: viser.SceneClickEvent) -> None:
        point = floor_point(self._rig.grid, event.ray_origin, event.ray_direction)
        if self._shape and point and point not in self._points:
            self._points.append(point)
            if self._shape == "line" and len(self._points) == 2:
                self._finish()
            else:
                self._refresh()

    def _finish(self) -> None:
        try:
            if self._shape == "zone":
                self._add_zone()
            elif self._shape == "line":
                self._add_line()
        except InputError as error:
            self._prompt.content = panel.message(f"Not finished: {error}.", failed=True)
            return
        self._name.value = ""  # type: ignore[misc]
        self._begin(None)

    def _add_zone(self) -> None:
        corners = np.array(self._points, np.float32)
        if len(corners) < 3 or cv2.contourArea(corners) < self._rig.grid.voxel_size**2:
            raise InputError("a zone needs three or more corners that enclose some floor")
        name = self._chosen_name("zone", [*self._all_zones()])
        old = self._all_zones().get(name.lower())
        options = old.model_dump(exclude={"min", "max"}) if old else {}
        self._zones[name.lower()] = validate(
            Zone, options | {"name": name, "polygon": self._points}
        )

    def _add_line(self) -> None:
        name = self._chosen_name("line", [*self._all_lines()])
        old = self._all_lines().get(name.lower())
        options = old.model_dump(by_alias=True) if old else {}
        ends = dict(zip(("from", "to"), self._points, strict=True))
        self._lines[name.lower()] = validate(Line, options | {"name": name} | ends)

    def _chosen_name(self, shape: str, taken: list[str]) -> str:
        numbered = (f"{shape}{number}" for number in range(1, len(taken) + 2))
        return self._name.value.strip() or next(name for name in numbered if name not in taken)

    def _all_zones(self) -> dict[str, Zone]:
        return {zone.name.lower(): zone for zone in self._rig.zones} | self._zones

    def _all_lines(self) -> dict[str, Line]:
        return {line.name.lower(): line for line in self._rig.lines} | self._lines

    def _undo(self) -> None:
        """Take back the last point, or with none, stop drawing."""
        if self._points:
            self._points.pop()
            self._refresh()
        else:
            self._begin(None)

    def _discard(self) -> None:
        self._zones, self._lines = {}, {}
        self._begin(None)

    def _refresh(self) -> None:
        floor_z, drawn = self._rig.grid.origin[2], bool(self._zones or self._lines)
        for zone in self._zones.values():
            self._overlay.zone(zone, floor_z, _COLOUR, zone.name)
        for line in self._lines.values():
            self._overlay.line(line, floor_z, _COLOUR)
        points = np.array([(x, y, floor_z) for x, y in self._points]).reshape(-1, 3)
        self._overlay.path(points, _COLOUR)
        for point in points:
            self._overlay.segments(shapes.box_edges(point - _MARK_M, point + _MARK_M), _COLOUR)
        self._overlay.flush()

        self._buttons["New zone"].visible = self._buttons["New line"].visible = not self._shape
        self._buttons["Finish zone"].visible = self._shape == "zone"
        self._buttons["Undo"].visible = self._shape is not None
        self._buttons["Discard all"].visible = drawn and not self._shape
        prompt = _PROMPTS[self._shape] if self._shape else _PASTE if drawn else _START
        self._prompt.content = panel.message(prompt)
        self._text.content = panel.code(self._rig_text()) if drawn else ""

    def _rig_text(self) -> str:
        sections = {
            "zones": self._zones and self._all_zones(),
            "lines": self._lines and self._all_lines(),
        }
        options = {"mode": "json", "by_alias": True, "exclude_defaults": True}
        return format_yaml(
            {
                key: [entry.model_dump(**options) for entry in entries.values()]  # type: ignore[attr-defined]
                for key, entries in sections.items()
                if entries
            }
        )
