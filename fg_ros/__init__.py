"""Thin ROS 2 nodes around the stages. The only package that imports ROS."""
