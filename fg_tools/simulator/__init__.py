"""A seeded, simulated room with exact truth."""

from fg_tools.simulator.bodies import Body
from fg_tools.simulator.cell import Cell
from fg_tools.simulator.frame import Frame
from fg_tools.simulator.postures import Episode
from fg_tools.simulator.room import Room
from fg_tools.simulator.scenario import Action, Scenario
from fg_tools.simulator.scorer import Scorer

__all__ = ["Action", "Body", "Cell", "Episode", "Frame", "Room", "Scenario", "Scorer"]
