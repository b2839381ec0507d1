"""What devices and network streams share: they drop, and come back."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from contextlib import closing

from fg_core.errors import InputError
from fg_tools.sources.base import DEFAULT_FPS, Frame
from fg_tools.sources.tuning import TUNING

log = logging.getLogger(__name__)


class ReconnectingSource(ABC):
    """A live camera. It must be there at first; after that it is reopened whenever it drops."""

    fps = DEFAULT_FPS
    count: int | None = None
    live = True

    def __init__(self, name: str) -> None:
        """`name` is for messages, and holds no password."""
        self.name = name
        self._connect()

    @abstractmethod
    def _connect(self) -> None:
        """Open the camera, or raise `InputError`."""

    @abstractmethod
    def _receive(self) -> Generator[Frame, None, None]:
        """The frames of this connection until it drops. It is closed after them."""

    def __iter__(self) -> Iterator[Frame]:
        connected, down = True, False
        while True:
            if connected:
                with closing(self._receive()) as frames:
                    for frame in frames:
                        if down and frame[1] is not None:
                            log.warning("%s is back", self.name)
                            down = False
                        yield frame
            if not self.live:
                return
            if not down:
                log.warning("%s has dropped; trying again", self.name)
            down = True
            yield time.time(), None
            time.sleep(TUNING.retry_s)
            try:
                self._connect()
                connected = True
            except InputError:
                connected = False
