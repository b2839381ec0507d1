"""A seeded, simulated room with exact truth."""

from fg_tools.simulator.bodies import Body
from fg_tools.simulator.room import Frame, Room
from fg_tools.simulator.scenario import Scenario
from fg_tools.simulator.scorer import Scorer

__all__ = ["Body", "Frame", "Room", "Scenario", "Scorer"]
