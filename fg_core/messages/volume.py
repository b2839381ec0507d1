"""Messages of the fused volume: our own, the point cloud and the floor grid."""

from functools import partial
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.bodies import MAX_BODIES, STANDING_BODY
from fg_core.errors import InputError
from fg_core.grid import MAX_VOXELS, Grid
from fg_core.messages.factory import Factory, Message, rows, time_s, xyz
from fg_core.messages.packing import CachedPacker, CachedUnpacker, pack
from fg_core.volume import Volume

_FLOAT32 = 7
_NO_COLOUR = 200


class VolumeWriter:
    """Volume and FullVolume messages. A grid is packed again only when it has changed."""

    def __init__(self, make: Factory) -> None:
        self._make = make
        self._pack_known = CachedPacker(partial(pack, make))
        self._pack_coverage = CachedPacker(partial(pack, make))

    def __call__(self, header: Message, volume: Volume) -> Message:
        """A Volume message. While any voxel is unresolved, it costs a pass over the grid."""
        known = self._pack_known(volume.known)
        return self._make("fg3d/msg/Volume", known=known, **self._shared_fields(header, volume))

    def full(self, header: Message, volume: Volume) -> Message:
        """A FullVolume message, whose cost follows the occupied and unresolved voxels."""
        return self._make(
            "fg3d/msg/FullVolume",
            coverage=self._pack_coverage(volume.coverage),
            unresolved=self._make.sequence(volume.unresolved, np.int16),
            bodies=[_body_message(self._make, body) for body in volume.bodies],
            **self._shared_fields(header, volume),
        )

    def _shared_fields(self, header: Message, volume: Volume) -> dict[str, Any]:
        make, grid = self._make, volume.grid
        return {
            "header": header,
            "origin": make.point(grid.origin),
            "voxel_size": float(grid.voxel_size),
            "shape": np.array(grid.shape, np.uint32),
            "indices": make.sequence(volume.indices, np.int16),
            "labels": make.sequence(volume.labels, np.int32),
            "colours": make.sequence(volume.colours, np.uint8),
        }


class VolumeReader:
    """Volumes, from Volume or FullVolume messages. An unchanged coverage stays the same object.

    Given a `grid`, it refuses a message of any other before unpacking it.
    """

    def __init__(self, grid: Grid | None = None) -> None:
        self._grid, self._unpack = grid, CachedUnpacker()
        self._unpacked: Array | None = None
        self._coverage = np.zeros(0, bool)

    def __call__(self, message: Message) -> Volume:
        """A damaged message raises `InputError`: kernels index by these arrays unchecked."""
        nx, ny, nz = map(int, message.shape)
        grid = Grid(xyz(message.origin), (nx, ny, nz), message.voxel_size)
        if self._grid is not None and grid != self._grid:
            raise InputError("its grid is not that of this node's rig; restart all nodes")
        full = hasattr(message, "coverage")
        coverage = self._read_coverage(message.coverage if full else message.known, grid)
        indices = _voxels(message.indices, grid)
        labels, colours = np.array(message.labels, np.int32), rows(message.colours, np.uint8, 3)
        if len(labels) != len(indices) or len(colours) not in (0, len(indices)):
            raise InputError("a volume needs one label, and one colour or none, for each voxel")
        if len(labels) and not 0 <= labels.min() <= labels.max() < len(labels):
            raise InputError("a volume's labels must count its components from 0")
        return Volume(
            time_s(message),
            grid,
            indices,
            labels,
            colours if len(colours) else None,
            coverage,
            _voxels(message.unresolved if full else (), grid),
            _bodies(message.bodies if full else ()),
        )

    def _read_coverage(self, packed: Message, grid: Grid) -> Array:
        unpacked = self._unpack(packed, min(grid.size, MAX_VOXELS))
        if unpacked is None or unpacked.size != grid.size:
            raise InputError("a volume's known space is not of its grid's size")
        if unpacked is not self._unpacked or self._coverage.shape != grid.shape:
            self._unpacked, self._coverage = unpacked, unpacked.reshape(grid.shape) != 0
            self._coverage.flags.writeable = False
        return self._coverage


def _body_message(make: Factory, body: Any) -> Message:
    return make(
        "fg3d/msg/StandingBody",
        position=body["position"].copy(),
        stature_m=float(body["stature_m"]),
        support=float(body["support"]),
        colours=body["colours"].flatten(),
        colour_views=body["colour_views"].copy(),
    )


def _bodies(entries: Any) -> Array:
    """STANDING_BODY records from their messages."""
    if len(entries) > MAX_BODIES:
        raise InputError(f"a volume has {len(entries)} bodies, and may have {MAX_BODIES}")
    bodies = np.zeros(len(entries), STANDING_BODY)
    for index, each in enumerate(entries):
        colours = np.reshape(each.colours, (-1, 3))
        bodies[index] = each.position, each.stature_m, each.support, colours, each.colour_views
    measures = (bodies[name] for name in ("stature_m", "colours", "colour_views"))
    if not np.isfinite(bodies.view(np.float32)).all() or any((m < 0).any() for m in measures):
        raise InputError("a volume's bodies need finite numbers, and no negative size or colour")
    return bodies


def _voxels(field: Any, grid: Grid) -> Array:
    """(N, 3) int16 indices from a flat field, checked against the grid."""
    indices = rows(field, np.int16, 3)
    # As unsigned numbers, negative indices are too large.
    unsigned = indices.view(np.uint16)
    if len(indices) and any(unsigned[:, axis].max() >= grid.shape[axis] for axis in range(3)):
        raise InputError("a volume has voxels outside its grid")
    return indices


def read_prior(message: Message, grid: Grid) -> Array | None:
    """A prior of the grid's shape; None if the message takes the last one back."""
    if not len(message.probability):
        return None
    if tuple(message.shape) != grid.shape or len(message.probability) != grid.size:
        raise InputError(f"a prior needs the shape {list(grid.shape)} and {grid.size} values")
    return np.array(message.probability, np.float32).reshape(grid.shape)


def cloud_message(make: Factory, header: Message, points: Array, colours: Array | None) -> Message:
    """A PointCloud2 of float32 x, y, z and rgb, from (N, 3) metres and (N, 3) BGR."""
    rows = np.empty((len(points), 4), "<f4")
    data = rows.view(np.uint8)
    # By columns, since NumPy would run an inner loop for each row of three.
    for column in range(3):
        rows[:, column] = points[:, column]
        data[:, 12 + column] = _NO_COLOUR if colours is None else colours[:, column]
    # An alpha of 255 would make some colours a NaN, and readers drop points that hold one.
    data[:, 15] = 0
    fields = [
        make("sensor_msgs/msg/PointField", name=name, offset=4 * i, datatype=_FLOAT32, count=1)
        for i, name in enumerate(("x", "y", "z", "rgb"))
    ]
    return make(
        "sensor_msgs/msg/PointCloud2",
        header=header,
        height=1,
        width=len(points),
        fields=fields,
        is_bigendian=False,
        point_step=16,
        row_step=16 * len(points),
        data=make.sequence(data, np.uint8),
        is_dense=True,
    )


def floor_message(make: Factory, header: Message, grid: Grid, cells: Array) -> Message:
    """An OccupancyGrid from (ny, nx) cells: -1 unknown, 0 free, 100 occupied."""
    info = make(
        "nav_msgs/msg/MapMetaData",
        map_load_time=header.stamp,
        resolution=float(grid.voxel_size),
        width=grid.shape[0],
        height=grid.shape[1],
        origin=make.pose(grid.origin),
    )
    data = make.sequence(cells, np.int8)
    return make("nav_msgs/msg/OccupancyGrid", header=header, info=info, data=data)
