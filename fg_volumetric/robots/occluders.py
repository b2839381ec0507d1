"""The stage that keeps robots, and things that the user has accepted, out of the volume."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fg_core.arrays import Array
from fg_core.robots import RobotPose, all_spheres
from fg_core.settings import FusionSettings
from fg_volumetric.classification.hull import Hull
from fg_volumetric.feedback.generator import LazyImages
from fg_volumetric.geometry.blocks import LANES, Blocks, Voxels
from fg_volumetric.objects.finder import GHOST, Objects, relabelled
from fg_volumetric.objects.unresolved import Remainder
from fg_volumetric.robots.faint import faint_parts
from fg_volumetric.robots.hidden import HiddenSpace, hidden_voxels
from fg_volumetric.robots.presence import Presence, readings
from fg_volumetric.robots.tuning import TUNING
from fg_volumetric.robots.view import Imprint, OccludedCells, OccluderView
from fg_volumetric.silhouette import Silhouette
from fg_volumetric.tuning import TUNING as FUSION_TUNING

_NO_CODES = np.empty(0, np.int32)
_MISPLACED = "the cameras see empty space where its state says that it is"


@dataclass(frozen=True, eq=False)
class _AcceptedThing:
    indices: Array
    probes: Array
    presence: Presence = field(default_factory=Presence)


@dataclass(frozen=True, eq=False)
class Occlusion:
    """The known occluders of one set."""

    silhouettes: Sequence[Silhouette]
    """Without them."""
    poses: Sequence[RobotPose] = ()
    """The robots, each with what the cameras show of it in its status."""
    accepted: Sequence[Array] = ()
    """(N, 3) voxel indices for each accepted thing."""
    cells: Mapping[int, OccludedCells] = field(default_factory=dict)
    """By camera; empty if there has never been an occluder."""
    unparked: Sequence[tuple[int, RobotPose, Imprint]] = ()
    """The cameras that see a robot for the first time, and not as part of their background."""

    def protect(
        self, hull: Hull, remainder: Remainder, feedback: LazyImages, elapsed_s: float
    ) -> LazyImages:
        """Each camera's `feedback`, on cells, such that it never learns an occluder."""
        if not self.cells:
            return feedback
        return {
            i: self.cells[i].answer(hull.projections[i], remainder.unresolved, elapsed_s, levels)
            for i, levels in feedback.items()
        }


class KnownOccluders:
    """Remembers the accepted things, each view's imprints, and the hidden space.

    A robot whose state is stale or wrong is not removed, so that what is seen of it is an obstacle.
    """

    def __init__(self, layout: Blocks) -> None:
        self._layout = layout
        self._views: dict[int, OccluderView] = {}
        self._vouched: dict[int, bool] = {}
        self._presences = defaultdict[str, Presence](Presence)
        self._unchecked_s = 0.0
        self._hidden = HiddenSpace(layout)
        self._set_accepted([])

    def accept(self, indices: Array) -> None:
        """Take these (N, 3) voxels as solid, until the cameras see that they are empty."""
        central = np.argsort(np.linalg.norm(indices - indices.mean(axis=0), axis=1))
        central = central[: -(-len(central) // 2)]
        probes = indices[central[:: -(-len(central) // TUNING.accepted_probes)]]
        self._set_accepted([*self._things, _AcceptedThing(indices, self._layout.codes(probes))])

    def release(self) -> None:
        """Report all accepted things as objects again."""
        self._set_accepted([])

    def remove(
        self,
        silhouettes: Sequence[Silhouette],
        voting: Sequence[int],
        poses: Sequence[RobotPose],
        settings: FusionSettings,
        elapsed_s: float,
    ) -> Occlusion:
        """Take the occluders out of one set. `voting` are the cameras that can be asked."""
        if not (poses or self._things or self._views):
            return Occlusion(silhouettes)
        if len(voting) < settings.min_views:
            self._hidden.forget()
        unparked = self._meet(silhouettes, [pose for pose in poses if pose.status == "ok"])
        self._unchecked_s += elapsed_s
        if self._unchecked_s >= TUNING.check_interval_s:
            self._check(poses, [s for s in silhouettes if s.camera in voting], self._unchecked_s)
            self._unchecked_s = 0.0
        poses = [
            replace(pose, status="misplaced", reason=_MISPLACED)
            if pose.status == "ok" and self._presences[pose.name].missing
            else pose
            for pose in poses
        ]
        placed = [pose for pose in poses if pose.status == "ok"]
        views = [self._views[s.camera].remove(s, placed, self._solid) for s in silhouettes]
        return Occlusion(
            [silhouette for silhouette, _ in views],
            poses,
            [thing.indices for thing in self._things],
            {silhouette.camera: cells for silhouette, cells in views},
            unparked,
        )

    def resolve(
        self,
        occlusion: Occlusion,
        hull: Hull,
        objects: Objects,
        remainder: Remainder,
        covered: Array,
        settings: FusionSettings,
    ) -> tuple[Objects, Remainder]:
        """The objects without the ghosts that occlusion makes, and the remainder with the hidden
        voxels that something may be in. `covered` (words) is known but for the occluders."""
        if not occlusion.cells:
            return objects, remainder
        for camera, pose, imprint in occlusion.unparked:
            beside = self._objects_beside(pose, objects)
            imprint.suspect(hull.projections[camera].projector, beside)
        ghosts = objects.codes(objects.of_run == GHOST)
        objects, specks = _without_specks(occlusion, hull, objects, settings)
        doubtful = unresolved = remainder.unresolved.codes()
        if len(specks):
            known = covered.view(np.int64)[specks // LANES] >> specks % LANES & 1
            doubtful = np.union1d(doubtful, specks[known != 0])
        spheres = all_spheres(pose for pose in occlusion.poses if pose.status == "ok")
        voters = [view.silhouette for view in hull.views]
        hidden = hidden_voxels(voters, covered, spheres, self._solid, settings.min_views)
        occupied = self._layout.codes(objects.indices)
        entered, people = self._hidden.update(
            hidden, occupied, doubtful, ghosts, settings.smallest_object_m
        )
        if len(entered) or len(specks):
            # With one view enough for an object, a hidden voxel may be occupied.
            added = np.setdiff1d(self._layout.codes(np.concatenate([entered, people])), occupied)
            remainder = remainder._replace(unresolved=Voxels.of(np.union1d(unresolved, added)))
        remainder = remainder._replace(may_hide_people=people)
        if occlusion.poses and len(occupied):
            left_out = self._layout.indices(np.concatenate([ghosts, specks]))
            hands = self._hidden.detached_hands(left_out, objects.indices)
            parts = np.concatenate([faint_parts(voters, covered, occupied), hands])
            remainder = remainder._replace(faint_parts=parts)
        return objects, remainder

    def _objects_beside(self, pose: RobotPose, objects: Objects) -> Array:
        """The codes of the objects that come near a robot."""
        points = self._layout.grid.centres(objects.indices)
        near = np.zeros(len(points), bool)
        for *centre, radius in pose.spheres:
            near |= ((points - centre) ** 2).sum(axis=1) < (radius + TUNING.suspect_m) ** 2
        return objects.codes(np.isin(objects.of_run, objects.labels[near]))

    def _probes(self, pose: RobotPose) -> Array:
        """The codes of the voxels that surely lie in a robot."""
        grid = self._layout.grid
        cells = np.floor((pose.probes[:, :3] - grid.origin) / grid.voxel_size).astype(np.intp)
        usable = ((cells >= 0) & (cells < grid.shape)).all(axis=1) & (pose.probes[:, 3] > 0)
        return self._layout.codes(cells[usable])

    def _meet(
        self, silhouettes: Sequence[Silhouette], poses: Sequence[RobotPose]
    ) -> list[tuple[int, RobotPose, Imprint]]:
        """In each view that is new to a robot, note whether it is part of the background. Returns
        those where it is not."""
        unparked = []
        for each in silhouettes:
            view = self._views.get(each.camera)
            # A camera that has lost its vouching has a new background.
            restarted = self._vouched.get(each.camera) and not each.evidence.vouched
            if view is None or view.projector is not each.projector or restarted:
                view = self._views[each.camera] = OccluderView(each.projector)
            self._vouched[each.camera] = each.evidence.vouched
            for pose in poses:
                if pose.name not in view.imprints:
                    telling, background = readings(each, self._probes(pose)).sum(axis=1)
                    imprint = view.meet(pose, parked=background >= TUNING.parked_share * telling)
                    unparked += [(each.camera, pose, imprint)] if imprint.parked is None else []
        return unparked

    def _check(
        self, poses: Sequence[RobotPose], voters: Sequence[Silhouette], elapsed_s: float
    ) -> None:
        """Ask the cameras whether the robots and the accepted things are there."""
        for pose in (pose for pose in poses if pose.status == "ok"):
            codes = self._probes(pose)
            views = [self._disagreement(pose, codes, each) for each in voters]
            self._presences[pose.name].update(views, elapsed_s)
        for thing in self._things:
            thing.presence.update([readings(each, thing.probes) for each in voters], elapsed_s)
        if any(thing.presence.missing for thing in self._things):
            self._set_accepted([thing for thing in self._things if not thing.presence.missing])

    def _disagreement(self, pose: RobotPose, codes: Array, silhouette: Silhouette) -> Array:
        """(2, N) for each probe: whether one view can tell, and whether it misses the robot."""
        imprint = self._views[silhouette.camera].imprints[pose.name]
        if imprint.parked is None or len(imprint.parked) != len(pose.probes):
            return readings(silhouette, codes)
        if (np.abs(imprint.parked - pose.probes[:, :3]) > TUNING.unmoved_m).any():
            return readings(silhouette, codes, unusable=imprint.cells)
        # Where it was parked it shows as background, so foreground says that it has left. The light
        # may have changed instead, unless something is seen beside it. Once the camera has cleared
        # the imprint, background no longer says that it is back.
        telling, background = readings(silhouette, codes, unusable=imprint.cells == 0)
        if self._presences[pose.name].missing:
            return np.array([telling, telling])
        return np.array([telling, (telling - background) * self._hidden.touched])

    def _set_accepted(self, things: list[_AcceptedThing]) -> None:
        self._things = things
        self._solid = np.concatenate([_NO_CODES, *(self._layout.codes(t.indices) for t in things)])


def _without_specks(
    occlusion: Occlusion, hull: Hull, objects: Objects, settings: FusionSettings
) -> tuple[Objects, Array]:
    """The objects without those under the smallest size that are wholly occluded in some view, and
    the codes of those. With few views left, a shadow or another object's cone can make one."""
    labels, layout = objects.labels, objects.layout
    side = FUSION_TUNING.solid_share * settings.smallest_object_m / layout.grid.voxel_size
    speck = np.bincount(labels) < side**3
    if not speck.any():
        return objects, _NO_CODES
    small = speck[labels]
    codes, labels = layout.codes(objects.indices[small]), labels[small]
    hits = np.zeros(len(codes), np.uint8)
    for camera, view in hull.projections.items():
        view.projector.count_hits(codes, occlusion.cells[camera].occluded, hits)
    speck[labels[hits == 0]] = False
    return replace(objects, of_run=relabelled(objects.of_run, speck, GHOST)), codes[speck[labels]]
