"""A saved run on the web page, with a time slider."""

import threading
import time

import numpy as np

from fg_core.settings.outputs import WebSettings
from fg_view.web.page import RoomPage
from fg_view.web.saved_run import SavedRun
from fg_view.web.server import HEARTBEAT_S


class Replay:
    """Serves the page from the start. All browsers share one position."""

    def __init__(self, run: SavedRun, settings: WebSettings) -> None:
        self._run, self._period_s = run, min(1 / settings.rate_hz, HEARTBEAT_S)
        self._page = RoomPage(run.rig, settings)
        self.url, gui = self._page.url, self._page.gui
        self._last = len(run.times_s) - 1
        with self._page.controls:
            self._slider = gui.add_slider("Frame", 0, max(self._last, 1), 1, 0)
            self._playing = gui.add_checkbox("Play", False)
        self._shown: int | None = None
        self._position_s = 0.0

    def serve(self, stop: threading.Event) -> None:
        """Follow the controls until `stop` is set or an exception comes, then close the page."""
        try:
            before_s = time.monotonic()
            while not stop.wait(self._period_s):
                now_s = time.monotonic()
                if self._page.is_open:
                    self._advance(now_s - before_s)
                    self._page.heartbeat()
                before_s = now_s
        finally:
            self._page.close()

    def _advance(self, elapsed_s: float) -> None:
        times_s = self._run.times_s
        index = int(np.clip(self._slider.value, 0, self._last))
        if index != self._shown:
            self._position_s = times_s[index]
        elif self._playing.value:
            # The last frame is shown once before the run starts again.
            self._position_s = 0.0 if index == self._last else self._position_s + elapsed_s
            index = int(np.searchsorted(times_s, self._position_s, side="right")) - 1
            self._slider.value = index  # type: ignore[misc]
        if index != self._shown:
            self._shown = index
            self._page.show(self._run.snapshot(index))
