"""Finding and reading the mesh files that a URDF names."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

import trimesh

from fg_core.arrays import Array
from fg_core.errors import InputError


def find_mesh(address: str, folder: Path, packages: Mapping[str, str]) -> Path:
    """The file of a `package://` or `file://` address, or of a path relative to `folder`."""
    scheme, separator, rest = address.partition("://")
    if not separator:
        return folder / address
    if scheme == "file":
        return folder / unquote(rest)
    if scheme != "package":
        raise InputError(f"a mesh is at a {scheme}:// address: give a file or package://")
    package, _, inner = rest.partition("/")
    if package in packages:
        return Path(packages[package]) / inner
    for root in _package_roots(package, folder):
        if (root / inner).is_file():
            return root / inner
    raise InputError(
        f"cannot find {address}: source the workspace that has it, or give its folder, as in "
        f"packages: {{{package}: path/to/{package}}}"
    )


def _package_roots(package: str, folder: Path) -> Iterator[Path]:
    """Where a package may be: around the URDF, as in a source tree, and then installed."""
    around = [folder, *folder.parents]
    yield from (parent / package for parent in around)
    for variable, below in (("AMENT_PREFIX_PATH", "share"), ("ROS_PACKAGE_PATH", "")):
        prefixes = filter(None, os.environ.get(variable, "").split(os.pathsep))
        yield from (Path(prefix, below, package) for prefix in prefixes)
    # A copy of the package under another name, with the URDF at its top or in `urdf/`.
    yield from around[:2]


def read_triangles(path: Path) -> Array:
    """(T, 3, 3) the triangles of an STL, OBJ, PLY, COLLADA or glTF file."""
    if not path.is_file():
        raise InputError(f"there is no mesh file {path}")
    try:
        scene = trimesh.load_scene(path, skip_materials=True)
        # COLLADA states its unit, and ROS obeys it.
        if path.suffix.lower() == ".dae" and scene.units:
            scene = scene.convert_units("meters")
        triangles = scene.triangles
    except Exception as error:  # Each format's reader has errors of its own.
        raise InputError(f"{path} is no mesh that can be read: {error}") from None
    if not len(triangles):
        raise InputError(f"{path} holds no triangles")
    return triangles
