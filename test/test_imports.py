"""The import rule of docs/architecture.md."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
STAGES = ["fg_core", "fg_planar", "fg_volumetric", "fg_tracking"]
LAYERS = [*STAGES, "fg_tools", "fg_view", "fg_setup", "fg_ros", "fg_cli"]
MAY_IMPORT = {
    package: {"fg_core"} if package in STAGES else set(LAYERS[:index])
    for index, package in enumerate(LAYERS)
}
ROS = {"rclpy", "cv_bridge", "message_filters", "tf2_ros", "launch", "launch_ros", "fg3d"}


def imported_by(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.split(".")[0]


@pytest.mark.parametrize("package", sorted(MAY_IMPORT))
def test_packages_import_only_the_layers_below(package):
    ours = set(imported_by(package)) & set(MAY_IMPORT)
    assert ours - {package} <= MAY_IMPORT[package]


@pytest.mark.parametrize("package", sorted(set(MAY_IMPORT) - {"fg_ros"}))
def test_only_fg_ros_imports_ros(package):
    names = set(imported_by(package))
    assert not {n for n in names if n in ROS or n.endswith(("_msgs", "_srvs", "_interfaces"))}
