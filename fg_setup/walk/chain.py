"""First poses and time offsets, by joining the cameras pair by pair."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_setup.estimate import Estimate, Similarity, on_floor, turn_about_z
from fg_setup.tuning import TUNING
from fg_setup.walk.bundle import Bundle, adjust, narrowing
from fg_setup.walk.links import Link, likely_links
from fg_setup.walk.single_view import FloorView
from fg_setup.walk.walker import Walker


def chain_views(
    names: Sequence[str],
    walkers: Sequence[Walker],
    views: Sequence[FloorView],
    height_m: float,
    unknown_lenses: Array,
) -> Estimate:
    """Join the cameras along a spanning tree of their best links.

    Any two straight stretches of a walk fit each other, so a link counts only once the pair's
    tangents agree too: those follow every step. A joined pair knows the path better than either
    camera did, so those left over get another round against it. A link that barely holds is taken
    only when no sure one is left.
    """
    views, groups = list(views), np.arange(len(views))
    tree: list[tuple[int, int, Estimate]] = []
    weak: list[tuple[int, int, Bundle]] = []
    improved = dict(enumerate(views))

    def join(a: int, b: int, pair: Bundle) -> None:
        tree.append((a, b, pair.estimate))
        groups[groups == groups[b]] = groups[a]
        improved.update({a: _triangulated(views[a], pair, 0), b: _triangulated(views[b], pair, 1)})

    while improved:
        views = [improved.get(camera, view) for camera, view in enumerate(views)]
        guesses = sorted(_guesses(views, groups, set(improved)), key=lambda g: -g[0].support_m)
        tries = np.zeros(len(views), int)
        improved.clear()
        for link, a, b in guesses:
            if groups[a] == groups[b] or tries[[a, b]].max() >= TUNING.max_link_tries:
                continue
            start = _pair(views[a], views[b], link)
            pair = _adjusted([walkers[a], walkers[b]], start, height_m, unknown_lenses[[a, b]])
            if pair.support(0) >= TUNING.sure_support:
                join(a, b, pair)
                continue
            weak += [(a, b, pair)] * (pair.support(0) >= 1)
            # A camera that fits nobody must not use up the tries of those that have joined.
            tries[min((a, b), key=lambda camera: np.sum(groups == groups[camera]))] += 1
        weak = [(a, b, pair) for a, b, pair in weak if groups[a] != groups[b]]
        if weak and not improved:
            join(*max(weak, key=lambda each: each[2].support(0)))
    main = groups == np.bincount(groups).argmax()
    if not main.all():
        joined, apart = (", ".join(np.array(names)[side]) for side in (main, ~main))
        raise InputError(
            f"the walk does not join {apart} to {joined}. Walk alone, in curves, for ten seconds "
            "where a camera of each group sees you from head to foot, and start the videos within "
            f"{TUNING.max_offset_s:g} s of each other"
        )
    return _joined(tree)


def _guesses(
    views: Sequence[FloorView], groups: Array, changed: set[int]
) -> Iterator[tuple[Link, int, int]]:
    """Links between groups, each from the camera that knows the path better."""
    for pair in itertools.combinations(range(len(views)), 2):
        if groups[pair[0]] != groups[pair[1]] and changed & set(pair):
            b, a = sorted(pair, key=lambda i: (i in changed, views[i].sure_of_range))
            yield from ((link, a, b) for link in likely_links(views[a], views[b]))


def _pair(a: FloorView, b: FloorView, link: Link) -> Estimate:
    """Cameras a and b on b's floor and a's clock."""
    frame = Similarity.level(link.turn, link.shift)
    return Estimate(
        [a.lens, b.lens],
        np.array([a.rotation @ frame.R.T, b.rotation]),
        np.array([frame.apply(np.array([0, 0, a.height_m])), (0, 0, b.height_m)]),
        np.array([0, link.lag_s]),
        np.zeros(2),
    )


def _adjusted(
    walkers: Sequence[Walker], start: Estimate, height_m: float, unknown_lenses: Array
) -> Bundle:
    """The bundle adjustment of two cameras.

    Two views hardly fix their lenses. If those run away, the pair is tried with them held.
    """
    widths = narrowing(TUNING.first_loss_width, TUNING.pair_steps)
    pair = adjust(walkers, start, height_m, unknown_lenses, widths)
    if np.abs(np.log(pair.estimate.focal_px / start.focal_px)).max() > np.log(TUNING.max_zoom):
        pair = adjust(walkers, start, height_m, np.zeros(2, bool), widths)
    return pair


def _triangulated(view: FloorView, pair: Bundle, camera: int) -> FloorView:
    """One camera of a pair, with the path that the pair's frontier points trace."""
    estimate, frontier = pair.estimate, pair.frontier
    good = pair.fitting & (frontier.crossing > TUNING.min_crossing)
    frames = view.clip.nearest(pair.tangents.times_s[good] - estimate.offsets_s[camera])
    places = on_floor(frontier.points[good] - estimate.positions[camera])
    turn = turn_about_z(view.rotation.T @ estimate.rotations[camera])
    path = view.path.copy() if view.sure_of_range else np.full(len(view.path), np.nan, complex)
    path[frames[frames >= 0]] = turn * places[frames >= 0]
    return replace(
        view,
        lens=estimate.lenses[camera],
        rotation=estimate.rotations[camera] @ Similarity.level(turn, 0).R.T,
        path=path,
        sure_of_range=True,
    )


def _joined(tree: Sequence[tuple[int, int, Estimate]]) -> Estimate:
    """All cameras in one frame, from the pairs of a spanning tree, each in a frame of its own."""
    a, _, first = tree[0]
    placed = {a: first.subset([0])}
    while len(placed) <= len(tree):
        a, b, pair = next(edge for edge in tree if (edge[0] in placed) != (edge[1] in placed))
        old, new, pair = (
            (placed[a], b, pair) if a in placed else (placed[b], a, pair.subset([1, 0]))
        )
        # Exactly, so that the pair's tangents go on fitting. The bundle then levels the floor.
        R = old.rotations[0].T @ pair.rotations[0]
        scale = old.positions[0, 2] / pair.positions[0, 2]
        frame = Similarity(R, old.positions[0] - scale * R @ pair.positions[0], scale)
        camera = pair.subset([1]).transformed(frame)
        placed[new] = replace(
            camera, offsets_s=camera.offsets_s + old.offsets_s - pair.offsets_s[0]
        )
    return Estimate.stacked([placed[camera] for camera in sorted(placed)])
