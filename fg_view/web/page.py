"""The web page of one rig."""

import numpy as np
import viser

from fg_core.rig import Rig
from fg_core.settings.outputs import WebSettings
from fg_view.web import panel
from fg_view.web.cameras import CameraDisplay
from fg_view.web.jobs import Jobs, Services
from fg_view.web.scene import RoomScene
from fg_view.web.server import PageServer
from fg_view.web.sketch import Sketch
from fg_view.web.snapshot import CameraView, RoomSnapshot

_PANEL_WIDTH_PX = 340
_VIEWPOINTS = {"From the side": (0.15, -0.85, 0.95), "From above": (0, -1e-3, 1.3)}
"""Where the eye is, from the middle of the floor, in diagonals of the volume."""
_FIELD_OF_VIEW = np.radians(55)


class RoomPage:
    """Serves the page until it is closed. Without `services`, it cannot change anything.

    No method waits for a browser: one that is slow skips snapshots.
    """

    def __init__(self, rig: Rig, settings: WebSettings, services: Services | None = None) -> None:
        self._rig = rig
        server = self._server = PageServer(settings)
        self.url, gui = server.url, server.gui
        self._scene = RoomScene(server.scene, rig)
        self._look(server.initial_camera, "From the side")
        server.initial_camera.fov = _FIELD_OF_VIEW
        gui.main_panel.dock_right()
        gui.main_panel.set_width(_PANEL_WIDTH_PX)

        self._headline = gui.add_html("")
        self.gui, self.controls = gui, gui.add_folder(None)
        """The owner adds its own controls through `gui`, inside `with page.controls:`."""
        tabs = gui.add_tab_group()
        with tabs.add_tab("Room"):
            self._details = gui.add_html("")
        with tabs.add_tab("Cameras"):
            self._cameras = {camera.name: CameraDisplay(server, camera) for camera in rig.cameras}
        self._jobs = None
        if services is not None:
            with tabs.add_tab("Jobs"):
                self._jobs = Jobs(gui, services)
        with tabs.add_tab("Draw"):
            Sketch(server, rig)
        gui.add_divider()
        unknown = gui.add_checkbox("Unknown space", True)
        unknown.on_update(lambda _: self._scene.show_unknown(unknown.value))
        viewpoint = gui.add_button_group("View", list(_VIEWPOINTS))
        viewpoint.on_click(self._move_viewer)
        self.show(RoomSnapshot())

    @property
    def is_open(self) -> bool:
        """Whether any browser shows the page."""
        return bool(self._server.get_clients())

    def show(self, snapshot: RoomSnapshot) -> None:
        """Replace what the page shows."""
        with self._server.atomic():
            self._headline.content = panel.headline(snapshot)
            self._details.content = panel.room_details(self._rig, snapshot)
            self._scene.draw(snapshot)
            for name, display in self._cameras.items():
                display.draw(snapshot.cameras.get(name) or CameraView())
            if self._jobs:
                self._jobs.update(snapshot.tracks)

    def heartbeat(self) -> None:
        """Say that the last snapshot still holds. After 3 s without this, browsers hide it."""
        self._server.heartbeat()

    def close(self) -> None:
        """Stop serving."""
        self._server.stop()

    def _move_viewer(self, event: viser.GuiEvent) -> None:
        if event.client is not None:
            self._look(event.client.camera, event.target.value)

    def _look(self, camera: viser.CameraHandle | viser.InitialCameraConfig, name: str) -> None:
        grid = self._rig.grid
        middle = np.append((grid.origin + grid.end)[:2] / 2, grid.origin[2])
        diagonal = np.linalg.norm(grid.end - grid.origin)
        camera.position = middle + diagonal * np.array(_VIEWPOINTS[name])
        camera.look_at = middle + (grid.end - grid.origin) * (0, 0, 1 / 3)
