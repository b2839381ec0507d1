"""Still objects, the persistence map, and the top of its partition tree."""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_planar.persistence import PartitionTree, PersistenceAnalysis
from fg_view.pictures import drawing

_PANEL = 640
_NODE = 132
_MOST_OBJECTS = 7
"""In the tree: the largest ones, which with the background fill its width."""


def persistence_overview(scene: PersistenceAnalysis) -> Image:
    """The view with its objects beside the map, above the tree."""
    size = _fitted(scene.image, _PANEL)
    view = drawing.resized(scene.image, *size)
    for number, found in enumerate(scene.objects, start=1):
        mask = cv2.resize((scene.tree.paint(scene.nodes[number - 1]) > 0) * np.uint8(255), size)
        colour = drawing.track_colour(number)
        drawing.outline(view, mask, colour)
        left, top, _, _ = cv2.boundingRect(mask)
        words = f"{number}: {_duration(found.age_s)}"
        drawing.tag(view, words, (left, top - 3), colour, drawing.PAPER)
    panels = drawing.tiled([view, _map(scene, size)], 2)
    caption = f"{len(scene.objects)} after {_duration(scene.watched_s)}"
    return drawing.page("Still objects", caption, [panels, _tree(scene)])


def _map(scene: PersistenceAnalysis, size: tuple[int, int]) -> Image:
    levels = cv2.convertScaleAbs(scene.persistence / max(scene.persistence.max(), 1e-30), alpha=255)
    levels[scene.moving] = 0
    picture = drawing.resized(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS), *size)
    drawing.tag(picture, "persistence: from moving (dark) to old (yellow)", (0, size[1]))
    return picture


def _tree(scene: PersistenceAnalysis) -> Image:
    """Each node as the part of the view that it holds, with its mean age."""
    tree, areas = scene.tree, scene.tree.sums()
    ages = tree.sums(scene.age_s) / areas
    numbers = {node: number for number, nodes in enumerate(scene.nodes, start=1) for node in nodes}
    main = [max(nodes, key=lambda node: areas[node]) for nodes in scene.nodes]
    shown = sorted(main, key=lambda node: -areas[node])[:_MOST_OBJECTS]
    forks = _forks(tree, shown, areas)
    spots: dict[int, tuple[float, int]] = {}
    _lay_out(tree.root, forks, 0, spots)
    width, height = _fitted(scene.image, _NODE)
    pitch = np.array([width + 22, height + 44])
    extent = (np.max(list(spots.values()), axis=0) + 1) * pitch
    picture = drawing.blank(max(int(extent[0]), 2 * _PANEL + drawing.GAP), int(extent[1]))
    margin = ((picture.shape[1] - extent[0]) / 2 + 11, 14)
    corners = {node: (pitch * spot + margin).astype(int) for node, spot in spots.items()}
    for node, children in forks.items():
        ends = [[corners[node], corners[child]] for child in children]
        offsets = np.array([[width / 2, height], [width / 2, 0]])
        drawing.lines(picture, np.array(ends) + offsets, drawing.FAINT)
    small = drawing.resized(scene.image, width, height)
    for node, (x, y) in corners.items():
        share = cv2.resize(
            tree.paint([node]).astype(np.float32), (width, height), interpolation=cv2.INTER_AREA
        )
        opacity = 0.1 + 0.9 * share[..., None]
        picture[y : y + height, x : x + width] = drawing.FREE + opacity * np.subtract(
            small, drawing.FREE
        )
        words, colour = _duration(ages[node]), drawing.FAINT
        if node in shown:
            number = numbers[node]
            words = f"{number}: {_duration(scene.objects[number - 1].age_s)}"
            colour = drawing.track_colour(number)
        elif node not in forks and not scene.recent[tree.paint([node]) > 0].mean() > 0.5:
            words = "old background"
        cv2.rectangle(picture, (x - 1, y - 1), (x + width, y + height), colour)
        drawing.tag(picture, words, (x, y + height), colour, drawing.PAPER)
    return picture


def _forks(tree: PartitionTree, objects: list[int], areas: Array) -> dict[int, list[int]]:
    """The splits on the way to `objects`, without those that only shed a speck."""
    leads = tree.sums(tree.paint(objects) > 0) > 0

    def worth_showing(node: int) -> list[int]:
        return [each for each in tree.below(node) if leads[each] or areas[each] > 0.1 * areas[-1]]

    forks, pending = {}, [tree.root]
    while pending:
        node = last = pending.pop()
        while leads[last] and last not in objects and len(worth_showing(last)) == 1:
            (last,) = worth_showing(last)
        if leads[last] and node not in objects:
            forks[node] = [last] if last in objects else worth_showing(last)
            pending += forks[node]
    return forks


def _lay_out(
    node: int, forks: dict[int, list[int]], row: int, spots: dict[int, tuple[float, int]]
) -> float:
    """Ends of branches get a column each, and a fork stands above the middle of its children."""
    if node in forks:
        column = float(np.mean([_lay_out(child, forks, row + 1, spots) for child in forks[node]]))
    else:
        column = sum(placed not in forks for placed in spots)
    spots[node] = (column, row)
    return column


def _fitted(image: Image, side: int) -> tuple[int, int]:
    height, width = np.multiply(image.shape[:2], side / max(image.shape[:2]))
    return max(1, round(width)), max(1, round(height))


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
