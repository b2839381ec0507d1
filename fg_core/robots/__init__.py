"""Robots in the cameras' view: their shape, and where it is at any time."""

from fg_core.robots.pose import RobotPose, all_spheres
from fg_core.robots.robot import Robot, Robots, warm_up_robots

__all__ = ["Robot", "RobotPose", "Robots", "all_spheres", "warm_up_robots"]
