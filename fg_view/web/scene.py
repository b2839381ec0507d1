"""The 3D view: the volume, unknown space, tracks, zones, lines and robots."""

import math
from collections.abc import Sequence

import numpy as np
import trimesh
import viser

from fg_core.arrays import Array
from fg_core.grid import Grid
from fg_core.rig import Rig
from fg_core.tracks import Track3D
from fg_core.volume import Volume, cached_by_coverage
from fg_core.zone import Line, Zone
from fg_view.pictures import drawing, shapes
from fg_view.pictures.drawing import ALARM, FAINT, RULE, WARNING, Colour, track_colour
from fg_view.pictures.plan import LINE_COLOUR, ZONE_COLOURS
from fg_view.pictures.voxels import display_colours
from fg_view.web.panel import people_text, zone_states
from fg_view.web.snapshot import RoomSnapshot

MAX_VOXEL_POINTS = 100_000
"""More voxels than this are thinned, so that a full room cannot stall a browser."""
UNKNOWN_LATTICE_POINTS = 12_000
"""Unknown space is drawn as a lattice that would have this many points in the whole volume."""
_UNKNOWN_COLOUR: Colour = (70, 125, 170)
_ROBOT_COLOUR: Colour = (200, 170, 150)
_NO_POINTS = np.zeros((0, 3), np.float32)
_GAMMA = 2.2
_LABEL_LIFT_M = 0.08
_SIDE_LABEL_M = 0.35


class Overlay:
    """Coloured lines and labels that are drawn anew as a whole."""

    def __init__(self, scene: viser.SceneApi, name: str, width_px: float) -> None:
        self._scene, self._name = scene, name
        self._lines = scene.add_line_segments(
            f"{name}/lines",
            np.zeros((0, 2, 3)),
            np.zeros((0, 2, 3), np.uint8),
            thickness=width_px,
            thickness_units="screen",
        )
        self._labels: list[viser.LabelHandle] = []
        self._next_lines: list[tuple[Array, Colour]] = []
        self._next_labels: list[tuple[str, Array]] = []

    def segments(self, ends: Array, colour: Colour) -> None:
        """Add (N, 2, 3) ends."""
        self._next_lines.append((ends, colour))

    def path(self, points: Array, colour: Colour) -> None:
        """Add a line through (N, 3) points."""
        self.segments(np.stack([points[:-1], points[1:]], axis=1), colour)

    def label(self, words: str, at: Sequence[float] | Array) -> None:
        """Add words above a point."""
        self._next_labels.append((words, np.add(at, (0, 0, _LABEL_LIFT_M))))

    def zone(self, zone: Zone, floor_z: float, colour: Colour, words: str) -> None:
        """Add a zone's outline on the floor, and its box if it has one."""
        outline = shapes.zone_outline(zone, floor_z)
        self.path(outline, colour)
        if zone.min and zone.max:
            self.segments(shapes.box_edges(zone.min, zone.max), colour)
        self.label(words, outline[:-1].mean(axis=0))

    def line(self, line: Line, floor_z: float, colour: Colour) -> None:
        """Add a line with its name, and say which side is which."""
        ends = shapes.line_ends(line, floor_z)
        self.path(ends, colour)
        self.label(line.name, ends[0])
        for side, sign in (("left", 1), ("right", -1)):
            self.label(side, ends.mean(axis=0) + sign * _SIDE_LABEL_M * shapes.left_of(line))

    def flush(self) -> None:
        """Show what has been added since the last flush, and nothing else."""
        lines, labels = self._next_lines, self._next_labels
        self._next_lines, self._next_labels = [], []
        points = np.concatenate([np.zeros((0, 2, 3)), *(ends for ends, _ in lines)])
        rgb = np.array([colour[::-1] for _, colour in lines]).reshape(-1, 1, 3) / 255
        # viser takes the colours of lines as linear, which would wash them out.
        colours = np.round(255 * rgb**_GAMMA).astype(np.uint8)
        self._lines.points = points
        self._lines.colors = colours.repeat([len(ends) for ends, _ in lines], 0).repeat(2, 1)
        self._lines.visible = len(points) > 0
        while len(self._labels) < len(labels):
            name = f"{self._name}/label{len(self._labels)}"
            self._labels.append(self._scene.add_label(name, "", anchor="bottom-center"))
        for index, handle in enumerate(self._labels):
            handle.visible = index < len(labels)
            if index < len(labels):
                handle.text, handle.position = labels[index]


class RoomScene:
    """Draws the snapshots of one rig."""

    def __init__(self, scene: viser.SceneApi, rig: Rig) -> None:
        self._rig, grid = rig, rig.grid
        scene.configure_default_lights(cast_shadow=False)
        floor = Overlay(scene, "/floor", 1)
        floor.segments(shapes.floor_lines(grid), RULE)
        floor.segments(shapes.box_edges(grid.origin, grid.end), RULE)
        for box in rig.occluders:
            floor.segments(shapes.box_edges(box.min, box.max), FAINT)
        floor.flush()
        self._areas, self._tracks = Overlay(scene, "/zones", 3), Overlay(scene, "/tracks", 2)

        def cloud(name: str, size_m: float, colour: Colour) -> viser.PointCloudHandle:
            return scene.add_point_cloud(
                name,
                _NO_POINTS,
                colour[::-1],
                point_size=size_m,
                point_shape="rounded",
                precision="float32",
            )

        self._voxels = cloud("/volume", 1.4 * grid.voxel_size, FAINT)
        dot_m = _lattice_step(grid) * grid.voxel_size / 6
        self._uncovered = cloud("/unknown/uncovered", dot_m, _UNKNOWN_COLOUR)
        self._unresolved = cloud("/unknown/unresolved", grid.voxel_size / 2, WARNING)
        ball = trimesh.creation.icosphere(subdivisions=1)
        self._robots = scene.add_batched_meshes_simple(
            "/robots",
            ball.vertices,
            ball.faces,
            np.array([[1.0, 0, 0, 0]]),
            np.zeros((1, 3)),
            batched_scales=np.ones(1),
            batched_colors=_ROBOT_COLOUR[::-1],
            lod="off",
            visible=False,
        )

    def show_unknown(self, visible: bool) -> None:
        """Show or hide unknown space."""
        self._uncovered.visible = self._unresolved.visible = visible

    def draw(self, snapshot: RoomSnapshot) -> None:
        """Replace the scene."""
        self._draw_volume(snapshot.volume)
        floor_z = self._rig.grid.origin[2]
        for zone, state in zip(self._rig.zones, zone_states(self._rig, snapshot.room), strict=True):
            people = f", {people_text(state.people)}" if state.people else ""
            words = f"{zone.name}: {state.status}{people}"
            self._areas.zone(zone, floor_z, ZONE_COLOURS[state.status], words)
        for line in self._rig.lines:
            self._areas.line(line, floor_z, LINE_COLOUR)
        self._areas.flush()
        for track in snapshot.tracks:
            self._draw_track(track, snapshot)
        self._draw_robots(snapshot)
        self._tracks.flush()

    def _draw_volume(self, volume: Volume | None) -> None:
        if volume is None:
            self._voxels.points = self._uncovered.points = self._unresolved.points = _NO_POINTS
            return
        kept = _thinned(len(volume.indices))
        self._voxels.points = volume.grid.centres(volume.indices[kept])
        self._voxels.colors = display_colours(volume, kept)[:, ::-1].astype(np.uint8)
        self._uncovered.points = _uncovered_points(volume)
        unresolved = volume.unresolved[_thinned(len(volume.unresolved))]
        self._unresolved.points = volume.grid.centres(unresolved)

    def _draw_track(self, track: Track3D, snapshot: RoomSnapshot) -> None:
        fallen = snapshot.room is not None and track.id in snapshot.room.fallen_ids
        colour = ALARM if fallen else FAINT if track.coasting else track_colour(track.id)
        half = np.divide(track.extent, 2)
        self._tracks.segments(
            shapes.box_edges(track.position - half, track.position + half), colour
        )
        if track.id in snapshot.paths:
            path = snapshot.paths[track.id].copy()
            path[:, 2] = self._rig.grid.origin[2]
            self._tracks.path(path, track_colour(track.id))
        note = ": fallen" if fallen else " (not seen)" if track.coasting else ""
        self._tracks.label(f"{track.kind} {track.id}{note}", (*track.position[:2], track.height))

    def _draw_robots(self, snapshot: RoomSnapshot) -> None:
        spheres = snapshot.robot_spheres
        self._robots.visible = spheres is not None and len(spheres) > 0
        if spheres is not None and len(spheres):
            self._robots.batched_wxyzs = np.tile([1.0, 0, 0, 0], (len(spheres), 1))
            self._robots.batched_positions = spheres[:, :3]
            self._robots.batched_scales = spheres[:, 3]
        for each in snapshot.separations:
            if each.robot_point is not None and each.nearest_point is not None:
                ends = np.array([each.robot_point, each.nearest_point])
                self._tracks.path(ends, drawing.INK if each.speed_factor == 1 else ALARM)
                self._tracks.label(f"{each.distance_m:.2f} m", ends.mean(axis=0))


def _thinned(count: int) -> slice:
    return slice(None, None, max(1, math.ceil(count / MAX_VOXEL_POINTS)))


def _lattice_step(grid: Grid) -> int:
    return math.ceil((grid.size / UNKNOWN_LATTICE_POINTS) ** (1 / 3))


@cached_by_coverage
def _uncovered_points(volume: Volume) -> Array:
    step = _lattice_step(volume.grid)
    return volume.grid.centres(np.argwhere(~volume.coverage[::step, ::step, ::step]) * step)
