"""Whether a track is a person or a thing."""

from fg_core.grid import Point

PERSON_HEIGHT_M = (0.95, 2.3)
"""From a small child or a seated adult to a tall adult with a raised arm."""
PERSON_VOLUME_M3 = (0.015, 0.6)


def looks_like_a_person(extent: Point, volume_m3: float) -> bool:
    """Whether a box with these sides, in metres, holds an upright figure."""
    tall = PERSON_HEIGHT_M[0] <= extent[2] <= PERSON_HEIGHT_M[1]
    upright = min(extent[:2]) < 0.7 * extent[2]
    return tall and upright and PERSON_VOLUME_M3[0] <= volume_m3 <= PERSON_VOLUME_M3[1]
