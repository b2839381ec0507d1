"""Robots in the cameras' view: their shape, and where it is at any time."""

from fg_core.robots.pose import RobotPose
from fg_core.robots.robot import Robot, Robots

__all__ = ["Robot", "RobotPose", "Robots"]
