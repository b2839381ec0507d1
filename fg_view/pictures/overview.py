"""One instant of a rig: the camera views, the volume in 3D and the tracks from above."""

import math
from collections.abc import Mapping

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.rig import Rig, RigCamera
from fg_tools.offline.step import Step
from fg_view.pictures import drawing, shapes
from fg_view.pictures.drawing import ALARM, FREE, GAP, INK, PAPER, UNKNOWN, track_colour
from fg_view.pictures.history import RunHistory
from fg_view.pictures.plan import Plan, Projection
from fg_view.pictures.robots import draw_robots, draw_separations
from fg_view.pictures.voxels import draw_voxels
from fg_volumetric import floor_grid

OCCUPIED = (205, 195, 185)
_AZIMUTH_DEG, _ELEVATION_DEG = 30, 24


class Overview:
    """Draws the steps of one rig at one size."""

    def __init__(self, rig: Rig, width: int) -> None:
        self._rig = rig
        count, inner = len(rig.cameras), width - 2 * GAP
        rows = math.ceil(math.sqrt(count / 6))
        self._columns = math.ceil(count / rows)
        tile_width = (inner + GAP) // max(self._columns, 3) - GAP
        lenses = [camera.intrinsics for camera in rig.cameras if camera.intrinsics]
        self._tile = (
            tile_width,
            round(tile_width * float(np.median([c.height / c.width for c in lenses]))),
        )
        panel = ((inner - GAP) // 2, round(0.4 * width))
        self._plan = Plan(rig, panel)
        self._angled = Projection(
            panel, shapes.box_edges(rig.grid.origin, rig.grid.end), _AZIMUTH_DEG, _ELEVATION_DEG
        )

    def draw(
        self,
        step: Step,
        paths: Mapping[int, Array],
        caption: str,
        history: RunHistory | None = None,
    ) -> Image:
        """`paths` holds (N, 3) past positions by track id. `history` is drawn underneath."""
        rig, result = self._rig, step.result
        states = {report.name: report.state for report in step.reports}
        views = [
            self._view(
                camera, shot.image if shot else None, mask, states.get(camera.name, "voting"), step
            )
            for camera, shot, mask in zip(rig.cameras, step.shots.items, result.masks, strict=True)
        ]
        floor = floor_grid(result.volume)
        colours = np.array([UNKNOWN, FREE, OCCUPIED], np.uint8)
        statuses = {zone.name: zone.status for zone in result.room.zones}

        room = self._angled.floor(rig, colours[np.where(floor < 0, 0, 1)])
        self._angled.zones(room, rig, statuses, named=False)
        self._draw_room(room, step)
        plan = self._plan.floor(rig, colours[np.sign(floor) + 1])
        self._plan.zones(plan, rig, statuses, named=True)
        self._plan.annotate(plan, {name: ALARM for name in states if states[name] != "voting"})
        if rig.robots:
            draw_robots(plan, self._plan, result.robot_spheres)
            draw_separations(plan, self._plan, result.separations, named=False)
        self._draw_tracks(plan, step, paths)
        parts = [drawing.tiled(views, self._columns), drawing.tiled([room, plan], 2)]
        if history is not None:
            parts.append(history.draw(self._plan))
        return drawing.page("fg3d", caption, parts)

    def _view(
        self, camera: RigCamera, image: Image | None, mask: Image | None, state: str, step: Step
    ) -> Image:
        tile, model = drawing.blank(*self._tile), camera.calibrated()
        if image is None:
            state = "absent"
        else:
            scale = min(
                self._tile[0] / model.intrinsics.width, self._tile[1] / model.intrinsics.height
            )
            width, height = (
                max(1, int(side * scale + 0.01))
                for side in (model.intrinsics.width, model.intrinsics.height)
            )
            view = drawing.resized(image, width, height)
            if camera.masks:
                view = np.where(view > image.max() // 2, np.uint8(150), np.uint8(0))
            if mask is not None:
                drawing.outline(view, mask)
            for track in step.result.tracks:
                top = model.project(np.array([*track.position[:2], track.height]))
                if model.intrinsics.contains(top):
                    drawing.tag(
                        view, str(track.id), top * scale - (9, 5), track_colour(track.id), PAPER
                    )
            tile[:height, :width] = view
        words = camera.name if state == "voting" else f"{camera.name}: {state}"
        drawing.tag(tile, words, (0, 0), PAPER, INK if state == "voting" else ALARM)
        return tile

    def _draw_room(self, panel: Image, step: Step) -> None:
        grid, volume, project = self._rig.grid, step.result.volume, self._angled
        # Only the far edges, which nothing can be behind.
        edges = shapes.box_edges(grid.origin, grid.end)
        far = (edges[..., 0] == grid.origin[0]).all(1) | (edges[..., 1] == grid.end[1]).all(1)
        drawing.lines(panel, project(edges[far]), drawing.RULE)
        for track in step.result.tracks:
            half = np.divide(track.extent, 2)
            base = shapes.footprint(track.position - half, track.position + half, grid.origin[2])
            drawing.lines(panel, [project(base)], track_colour(track.id))
        draw_voxels(panel, project, volume)
        if self._rig.robots:
            draw_robots(panel, project, step.result.robot_spheres)
            draw_separations(panel, project, step.result.separations, named=True)
        for track in step.result.tracks:
            top = project(np.array([*track.position[:2], track.height]))
            drawing.tag(
                panel,
                f"{track.kind} {track.id}: {track.height:.2f} m",
                top - (56, 8 + 0.25 * track.extent[1] * project.pixels_per_m),
                track_colour(track.id),
                PAPER,
            )
        size = f"{len(volume.indices):,} voxels of {grid.voxel_size * 100:g} cm"
        drawing.heading(panel, "Volume", size)

    def _draw_tracks(self, panel: Image, step: Step, paths: Mapping[int, Array]) -> None:
        for track_id, path in paths.items():
            drawing.lines(panel, [self._plan(path)], track_colour(track_id))
        for track in step.result.tracks:
            at = self._plan(np.array(track.position))
            drawing.dot(panel, at, 5, track_colour(track.id))
            drawing.tag(panel, str(track.id), at + np.array([8, -8]), track_colour(track.id), PAPER)
        drawing.heading(panel, "Tracks", "from above, in metres")
        drawing.legend(panel, [("occupied", OCCUPIED), ("free", FREE), ("unknown", UNKNOWN)])
