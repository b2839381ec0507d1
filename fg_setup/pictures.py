"""Pictures for checking a rig: the volume drawn over each view, and what the cameras cover."""

from collections.abc import Collection

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_core.camera import Camera
from fg_core.grid import Grid
from fg_core.rig import Rig
from fg_view.pictures import drawing, shapes
from fg_view.pictures.drawing import ALARM, FAINT, GAP, INK, UNKNOWN, Colour
from fg_view.pictures.plan import ZONE_COLOURS, Plan

_FLOOR: Colour = (250, 220, 120)
_EDGES: Colour = (60, 200, 255)
_AXES: dict[str, Colour] = {"x": (80, 80, 255), "y": (80, 220, 80), "z": (255, 130, 70)}
_LEVELS = 6


def overlay(rig: Rig, camera: Camera, image: Image | None, mask: Image | None, width: int) -> Image:
    """A view with the floor grid, the volume, the world's axes, occluders, zones and outlines."""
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
