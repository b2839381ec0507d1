"""Volumes as NumPy archives, and their surfaces as PLY meshes."""

import io
import zipfile
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.volume import Volume, cached_by_coverage


def npz(volume: Volume, robot_spheres: Array | None = None) -> bytes:
    """The bytes of one frame's file."""
    # int32, so that a reader's index arithmetic does not overflow.
    arrays = {"indices": volume.indices.astype(np.int32), "time": volume.time_s}
    if volume.colours is not None:
        arrays["rgb"] = volume.colours[:, ::-1]
    if robot_spheres is not None:
        arrays["robot_spheres"] = robot_spheres.astype(np.float32)
    start = _grid_archive(volume, level=1) if len(volume.unresolved) else _steady_archive(volume)
    return _extended(start, arrays, level=1)


@cached_by_coverage
def _steady_archive(volume: Volume) -> bytes:
    """With nothing unresolved, `known` is the coverage, and is compressed once for all frames."""
    return _grid_archive(volume, level=6)


def _grid_archive(volume: Volume, level: int) -> bytes:
    place = {"origin": np.array(volume.grid.origin, float), "voxel_size": volume.grid.voxel_size}
    return _extended(b"", {**place, "known": volume.known}, level)


def _extended(archive: bytes, arrays: dict[str, Any], level: int) -> bytes:
    buffer = io.BytesIO(archive)
    with zipfile.ZipFile(buffer, "a") as file:
        for name, value in arrays.items():
            member = io.BytesIO()
            np.save(member, value)
            file.writestr(
                zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED, level
            )
    return buffer.getvalue()


def ply(vertices: Array, quads: Array, colours: Array | None) -> bytes:
    """A binary PLY of triangles, from (V, 3) metres, (Q, 4) corners and (V, 3) BGR."""
    fields = [(axis, "<f4", "float") for axis in "xyz"]
    columns = list(vertices.T)
    if colours is not None:
        fields += [(name, "u1", "uchar") for name in ("red", "green", "blue")]
        columns += list(colours.T[::-1])
    points = np.rec.fromarrays(columns, dtype=[field[:2] for field in fields])
    faces = np.empty(2 * len(quads), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(points)}",
        *(f"property {kind} {name}" for name, _, kind in fields),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    return "\n".join(header).encode() + points.tobytes() + faces.tobytes()
