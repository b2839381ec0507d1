"""Calibration from one person's walk, with no poses to start from. `solve_walk` lists the steps."""

from fg_setup.walk.solving import WalkSolution, solve_walk

__all__ = ["WalkSolution", "solve_walk"]
