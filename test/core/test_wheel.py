"""A wheel holds all that an install needs outside the checkout."""

import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]


def test_the_ros_package_has_the_version_of_the_pip_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == project["version"]


def test_a_wheel_holds_every_module_and_finds_its_messages(tmp_path):
    pytest.importorskip("setuptools", minversion="77")
    junk = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "results", "docs")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=junk)
    build = f"from setuptools import build_meta; build_meta.build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(installed := tmp_path / "installed")

    def modules(folder):
        return {path.relative_to(folder) for path in folder.glob("fg_*/**/*.py")}

    assert modules(installed) == modules(source)
    ask = [sys.executable, "-c", "from fg_core.share import SHARE; print(SHARE, end='')"]
    share = Path(subprocess.run(ask, cwd=installed, capture_output=True, text=True).stdout)
    assert share.is_relative_to(installed)
    needed = ["CMakeLists.txt", "package.xml", "config/fastdds.xml", "msg/*", "srv/*"]
    for path in (path for pattern in needed for path in ROOT.glob(pattern)):
        assert (share / path.relative_to(ROOT)).read_bytes() == path.read_bytes()
