"""Volumes as NumPy archives, and their surfaces as PLY meshes."""

import io
import zipfile
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.volume import Volume


class VolumeEncoder:
    """Makes .npz files. `known` is large and seldom changes, so it is compressed once."""

    def __init__(self) -> None:
        self._known: Array | None = None
        self._start = b""

    def encode(self, volume: Volume) -> bytes:
        """The bytes of one frame's file."""
        grid = volume.grid
        if volume.known is not self._known:
            fixed = {"origin": np.array(grid.origin, float), "voxel_size": grid.voxel_size}
            self._known = volume.known
            self._start = _extended(b"", {**fixed, "known": volume.known}, level=6)
        # int32, so that a reader's index arithmetic does not overflow.
        arrays = {"indices": volume.indices.astype(np.int32), "time": volume.time_s}
        if volume.colours is not None:
            arrays["rgb"] = volume.colours[:, ::-1]
        return _extended(self._start, arrays, level=1)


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
