"""Adds to the wheel what `fg3d ros-setup` and the nodes read. All else is in pyproject.toml."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithShare(build_py):
    """Copies the messages, their build files and config/ to where fg_core.share looks."""

    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        share = Path(self.build_lib, "fg_core", "_share")
        for folder in ("config", "msg", "srv"):
            self.copy_tree(folder, str(share / folder))
        for name in ("CMakeLists.txt", "package.xml"):
            self.copy_file(name, str(share / name))


setup(cmdclass={"build_py": BuildWithShare})
