"""Still objects, the persistence map, and the top of its partition tree."""

import cv2
import numpy as np

from fg_core.arrays import Array, Image
from fg_planar.persistence import PartitionTree, PersistenceAnalysis
from fg_view.pictures import drawing

_PANEL_PX = 640
_NODE_PX = 132
_MAX_OBJECTS = 7
"""The tree shows only the largest objects: with the background, this many fill its width."""
_MIN_BRANCH_SHARE = 0.1
"""A branch that holds no object is drawn only if it has this share of the image."""


def persistence_overview(analysis: PersistenceAnalysis) -> Image:
    """The view with its objects beside the map, above the tree."""
    size = _fitted(analysis.image, _PANEL_PX)
    view = drawing.resized(analysis.image, *size)
    for number, found in enumerate(analysis.objects, start=1):
        mask = cv2.resize(
            (analysis.tree.paint(analysis.nodes[number - 1]) > 0) * np.uint8(255), size
        )
        colour = drawing.track_colour(number)
        drawing.outline(view, mask, colour)
        left, top, _, _ = cv2.boundingRect(mask)
        words = f"{number}: {drawing.duration(found.age_s)}"
        drawing.tag(view, words, (left, top - 3), colour, drawing.PAPER)
    panels = drawing.tiled([view, _map(analysis, size)], 2)
    caption = f"{len(analysis.objects)} after {drawing.duration(analysis.watched_s)}"
    return drawing.page("Still objects", caption, [panels, _tree(analysis)])


def _map(analysis: PersistenceAnalysis, size: tuple[int, int]) -> Image:
    levels = cv2.convertScaleAbs(
        analysis.persistence / max(analysis.persistence.max(), 1e-30), alpha=255
    )
    levels[analysis.moving] = 0
    picture = drawing.resized(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS), *size)
    drawing.tag(picture, "persistence: from moving (dark) to old (yellow)", (0, size[1]))
    return picture


def _tree(analysis: PersistenceAnalysis) -> Image:
    """Draw the tree, with each node as its region of the image and that region's mean age."""
    tree, areas = analysis.tree, analysis.tree.sums()
    ages = tree.sums(analysis.age_s) / areas
    numbers = {
        node: number for number, nodes in enumerate(analysis.nodes, start=1) for node in nodes
    }
    main = [max(nodes, key=lambda node: areas[node]) for nodes in analysis.nodes]
    shown = sorted(main, key=lambda node: -areas[node])[:_MAX_OBJECTS]
    splits = _splits(tree, shown, areas)
    places: dict[int, tuple[float, int]] = {}
    _lay_out(tree.root, splits, 0, places)
    width, height = _fitted(analysis.image, _NODE_PX)
    pitch = np.array([width + 22, height + 44])
    extent = (np.max(list(places.values()), axis=0) + 1) * pitch
    picture = drawing.blank(max(int(extent[0]), 2 * _PANEL_PX + drawing.GAP), int(extent[1]))
    margin = ((picture.shape[1] - extent[0]) / 2 + 11, 14)
    corners = {node: (pitch * place + margin).astype(int) for node, place in places.items()}
    for node, children in splits.items():
        ends = [[corners[node], corners[child]] for child in children]
        offsets = np.array([[width / 2, height], [width / 2, 0]])
        drawing.lines(picture, np.array(ends) + offsets, drawing.FAINT)
    small = drawing.resized(analysis.image, width, height)
    for node, (x, y) in corners.items():
        share = cv2.resize(
            tree.paint([node]).astype(np.float32), (width, height), interpolation=cv2.INTER_AREA
        )
        opacity = 0.1 + 0.9 * share[..., None]
        picture[y : y + height, x : x + width] = drawing.FREE + opacity * np.subtract(
            small, drawing.FREE
        )
        words, colour = drawing.duration(ages[node]), drawing.FAINT
        if node in shown:
            number = numbers[node]
            words = f"{number}: {drawing.duration(analysis.objects[number - 1].age_s)}"
            colour = drawing.track_colour(number)
        elif node not in splits and not analysis.recent[tree.paint([node]) > 0].mean() > 0.5:
            words = "old background"
        cv2.rectangle(picture, (x - 1, y - 1), (x + width, y + height), colour)
        drawing.tag(picture, words, (x, y + height), colour, drawing.PAPER)
    return picture


def _splits(tree: PartitionTree, objects: list[int], areas: Array) -> dict[int, list[int]]:
    """The children to draw for each node between the root and `objects`, without small branches."""
    leads = tree.sums(tree.paint(objects) > 0) > 0

    def worth_showing(node: int) -> list[int]:
        return [
            each
            for each in tree.below(node)
            if leads[each] or areas[each] > _MIN_BRANCH_SHARE * areas[-1]
        ]

    splits, pending = {}, [tree.root]
    while pending:
        node = last = pending.pop()
        while leads[last] and last not in objects and len(worth_showing(last)) == 1:
            (last,) = worth_showing(last)
        if leads[last] and node not in objects:
            splits[node] = [last] if last in objects else worth_showing(last)
            pending += splits[node]
    return splits


def _lay_out(
    node: int, splits: dict[int, list[int]], row: int, places: dict[int, tuple[float, int]]
) -> float:
    """Fill `places` with (column, row) by node. Each leaf has a column; a parent is centred."""
    if node in splits:
        column = float(
            np.mean([_lay_out(child, splits, row + 1, places) for child in splits[node]])
        )
    else:
        column = sum(placed not in splits for placed in places)
    places[node] = (column, row)
    return column


def _fitted(image: Image, side: int) -> tuple[int, int]:
    height, width = np.multiply(image.shape[:2], side / max(image.shape[:2]))
    return max(1, round(width)), max(1, round(height))
