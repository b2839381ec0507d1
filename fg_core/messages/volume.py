"""Messages of the fused volume: our own, the point cloud and the floor grid."""

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.grid import Grid
from fg_core.messages.factory import Factory, Message, time_s, xyz
from fg_core.messages.packing import SteadyPacker, SteadyUnpacker
from fg_core.volume import Volume

_FLOAT32 = 7
_NO_COLOUR = 200


class VolumeWriter:
    """Volume messages. What is known is packed again only when it changes."""

    def __init__(self, make: Factory) -> None:
        self._make, self._pack_known = make, SteadyPacker(make)

    def __call__(self, header: Message, volume: Volume) -> Message:
        make, grid = self._make, volume.grid
        return make(
            "fg3d/msg/Volume",
            header=header,
            origin=make.point(grid.origin),
            voxel_size=float(grid.voxel_size),
            shape=np.array(grid.shape, np.uint32),
            indices=make.sequence(volume.indices, np.int16),
            labels=make.sequence(volume.labels, np.int32),
            colours=make.sequence(volume.colours, np.uint8),
            known=self._pack_known(volume.known),
        )


class VolumeReader:
    """Volumes, from their messages. `known` is the same object while it is unchanged."""

    def __init__(self) -> None:
        self._unpack_known = SteadyUnpacker()
        self._bytes: Array | None = None
        self._known = np.zeros(0, bool)

    def __call__(self, message: Message) -> Volume:
        nx, ny, nz = map(int, message.shape)
        grid = Grid(xyz(message.origin), (nx, ny, nz), message.voxel_size)
        known = self._unpack_known(message.known)
        if known is None or known.size != grid.size:
            raise InputError("a volume's `known` is not of its grid's size")
        if known is not self._bytes:
            self._bytes, self._known = known, known.reshape(grid.shape) != 0
            self._known.flags.writeable = False
        colours = np.array(message.colours, np.uint8).reshape(-1, 3)
        return Volume(
            time_s(message),
            grid,
            np.array(message.indices, np.int16).reshape(-1, 3),
            np.array(message.labels, np.int32),
            colours if len(colours) else None,
            self._known,
        )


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
    rows[:, :3] = points
    data = rows.view(np.uint8)
    data[:, 12:15] = _NO_COLOUR if colours is None else colours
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
