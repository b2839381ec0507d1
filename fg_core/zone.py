"""Zones as the rig file declares them."""

from fg_core.grid import Point
from fg_core.settings.base import Section


class Zone(Section):
    """A named box (`min`, `max`) or floor polygon, in world metres."""

    name: str
    min: Point | None = None
    max: Point | None = None
    polygon: tuple[tuple[float, float], ...] | None = None
