"""Pictures for checking a rig: the volume drawn over each view, and what the cameras cover."""

import math
from collections.abc import Collection, Mapping, Sequence

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.camera import Camera
from fg_core.grid import Grid
from fg_core.rig import Rig
from fg_setup.agreement import coarse
from fg_setup.tuning import TUNING
from fg_setup.watching import Watched
from fg_tools.sources import read_frames
from fg_tools.writers.folder import Folder, write_png
from fg_view.pictures import drawing, shapes
from fg_view.pictures.drawing import ALARM, FAINT, GAP, INK, UNKNOWN, Colour
from fg_view.pictures.plan import ZONE_COLOURS, Plan
from fg_volumetric import count_views

_FLOOR: Colour = (250, 220, 120)
_EDGES: Colour = (60, 200, 255)
_AXES: dict[str, Colour] = {"x": (80, 80, 255), "y": (80, 220, 80), "z": (255, 130, 70)}
_MARKS: Colour = (255, 120, 255)
_LEVELS = 6
_OVERLAY_WIDTH = 960
_SHEET_WIDTH = 1600
_RESIDUAL_ZOOM = 10


def write_pictures(
    folder: Folder,
    rig: Rig,
    watched: Sequence[Watched],
    marks: Mapping[str, Array] | None = None,
    suspects: Collection[str] = (),
) -> None:
    """Write coverage.png, overview.png and overlays/ into an open folder.

    `watched` has every camera or none. `marks` are as `marks_of` returns them.
    """
    cameras, marks = [camera.calibrated() for camera in rig.cameras], marks or {}
    grid = coarse(rig.grid, TUNING.coverage_voxels)
    views = count_views(grid, cameras, rig.occluders)
    write_png(folder.claim("coverage.png"), coverage(rig, grid, views, suspects))
    (overlays := folder.claim("overlays")).mkdir(exist_ok=True)
    columns = math.ceil(math.sqrt(len(cameras)))
    tiles = []
    for index, (entry, camera) in enumerate(zip(rig.cameras, cameras, strict=True)):
        image, mask = (watched[index].picture, watched[index].mask) if watched else (None, None)
        if image is None and entry.background:
            image = next(read_frames(entry.background, camera=entry), (0, None))[1]
        large, small = (
            overlay(rig, camera, image, mask, marks.get(camera.name), width)
            for width in (_OVERLAY_WIDTH, _SHEET_WIDTH // columns - GAP)
        )
        write_png(overlays / f"{camera.name}.png", large)
        tiles.append(small)
    caption = "the blue grid should lie on the floor, and on the same spots in every view"
    caption += f"; the marks' residuals are drawn {_RESIDUAL_ZOOM} times as long" * bool(marks)
    sheet = drawing.page("Overlays", caption, [drawing.tiled(tiles, columns)])
    write_png(folder.claim("overview.png"), sheet)


def overlay(
    rig: Rig,
    camera: Camera,
    image: Image | None,
    mask: Image | None,
    marks: Array | None,
    width: int,
) -> Image:
    """A view with the floor grid, volume, axes, occluders, zones, outlines and (N, 5) marks."""
    given, zoom = camera, width / camera.intrinsics.width
    grid, height = (
        rig.grid,
        max(1, round(width * camera.intrinsics.height / camera.intrinsics.width)),
    )
    picture = (
        drawing.blank(width, height) if image is None else drawing.resized(image, width, height)
    )
    camera = Camera(camera.name, camera.intrinsics.resized(width, height), camera.pose)

    def draw(segments: Array, colour: Colour, thickness: int = 1) -> None:
        drawing.lines(picture, camera.project(shapes.subdivided(segments)), colour, thickness)

    draw(shapes.floor_lines(grid), _FLOOR)
    draw(shapes.box_edges(grid.origin, grid.end), _EDGES, 2)
    for box in rig.occluders:
        draw(shapes.box_edges(box.min, box.max), INK)
    for zone in rig.zones:
        corners = shapes.zone_outline(zone, grid.origin[2])
        draw(np.stack([corners[:-1], corners[1:]], axis=1), ZONE_COLOURS["clear"], 2)
    for (name, colour), tip in zip(_AXES.items(), np.eye(3) * shapes.grid_step(grid), strict=True):
        draw(np.array([[np.zeros(3), tip]]), colour, 3)
        if camera.sees(tip):
            drawing.tag(picture, name, camera.project(tip), colour, drawing.PAPER)
    if mask is not None:
        drawing.outline(picture, mask)
    for mark in () if marks is None else marks:
        at, residual = (mark[3:] + 0.5) * zoom - 0.5, given.project(mark[:3]) - mark[3:]
        drawing.lines(picture, [np.array([at, at + _RESIDUAL_ZOOM * zoom * residual])], _MARKS, 2)
        drawing.dot(picture, at, 3, _MARKS)
        drawing.text(picture, f"{np.hypot(*residual):.1f} px", at + np.array([8, -6]), _MARKS, 0.45)
    drawing.tag(picture, camera.name, (0, 0))
    return picture


def coverage(rig: Rig, grid: Grid, views: Array, suspects: Collection[str]) -> Image:
    """Maps of `views`, the number of cameras that see each voxel of `grid`, at three heights."""
    least = rig.settings.fusion.min_views
    counts = range(least, max(least, min(len(rig.cameras), least + _LEVELS - 1)) + 1)
    ramp = np.linspace(70, 215, len(counts)).astype(np.uint8)[None]
    colours = np.vstack([[UNKNOWN], cv2.applyColorMap(ramp, cv2.COLORMAP_VIRIDIS)[0]]).astype(
        np.uint8
    )
    labels = ["unknown", *map(str, counts)]
    labels[-1] += "+" * (counts[-1] < len(rig.cameras))
    plan, panels = Plan(rig, (520, 600)), []
    for share in (0.05, 0.45, 0.8):
        layer = int(share * grid.shape[2])
        levels = np.clip(views[:, :, layer].T.astype(int) - least + 1, 0, len(counts))
        cells = cv2.resize(colours[levels], rig.grid.shape[:2], interpolation=cv2.INTER_NEAREST)
        panel = plan.floor(rig, cells)
        plan.zones(panel, rig, {}, named=True)
        plan.annotate(panel, dict.fromkeys(suspects, ALARM))
        end = drawing.text(panel, f"At z = {grid.axis(2)[layer]:.2f} m", (GAP, 22))
        drawing.text(panel, f"{np.mean(levels > 0):.0%} known", (end + GAP, 22), FAINT)
        drawing.legend(
            panel, [(label, tuple(c.tolist())) for label, c in zip(labels, colours, strict=True)]
        )
        panels.append(panel)
    caption = "how many cameras see each place, from above, in metres"
    return drawing.page("Coverage", caption, [drawing.tiled(panels, len(panels))])
