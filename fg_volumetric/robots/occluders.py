"""The stage that keeps robots, and things that the user has accepted, out of the volume."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.robots import RobotPose, all_spheres
from fg_core.settings import FusionSettings
from fg_volumetric.classification.hull import Hull
from fg_volumetric.geometry.blocks import Blocks
from fg_volumetric.objects.finder import GHOST, OBJECT, Objects
from fg_volumetric.objects.unresolved import Remainder
from fg_volumetric.robots.hidden import HiddenSpace, hidden_voxels
from fg_volumetric.robots.presence import Presence, readings
from fg_volumetric.robots.tuning import TUNING
from fg_volumetric.robots.view import OccludedView
from fg_volumetric.silhouette import Silhouette
from fg_volumetric.tuning import TUNING as FUSION_TUNING

_NO_CODES = np.empty(0, np.int32)
_NOWHERE = np.empty((0, 3), np.int16)
_MISPLACED = "the cameras see empty space where its state says that it is"


@dataclass(frozen=True, eq=False)
class _AcceptedThing:
    indices: Array
    probes: Array
    presence: Presence = field(default_factory=Presence)


class KnownOccluders:
    """For each set call `remove`, `without_specks`, `add_hidden` and `answer`, in that order.

    A robot whose state is stale or wrong is not removed, so that what is seen of it is an obstacle.
    """

    def __init__(self, layout: Blocks) -> None:
        self._layout = layout
        self._views: dict[int, OccludedView] = {}
        self._vouched: dict[int, bool] = {}
        self._presences: dict[str, Presence] = {}
        self._just_met: list[tuple[int, RobotPose]] = []
        self._hidden = HiddenSpace(layout)
        self.poses: Sequence[RobotPose] = ()
        """The robots of the last set, each with the cameras' verdict in its status."""
        self._placed: list[RobotPose] = []
        self.may_hide_people = _NOWHERE
        """(N, 3) the last set's unresolved voxels that a person, or a part of one, may be in."""
        self._set_accepted([])

    @property
    def accepted(self) -> list[Array]:
        """(N, 3) voxel indices for each accepted thing."""
        return [thing.indices for thing in self._things]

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
        elapsed_s: float,
    ) -> Sequence[Silhouette]:
        """The silhouettes without the occluders. `voting` are the cameras that can be asked."""
        if not (poses or self._things or self._views):
            return silhouettes
        for each in silhouettes:
            view = self._views.get(each.camera)
            # A camera that has lost its vouching has a new background.
            restarted = self._vouched.get(each.camera) and not each.evidence.vouched
            if view is None or view.projector is not each.projector or restarted:
                self._views[each.camera] = OccludedView(each.projector)
            self._vouched[each.camera] = each.evidence.vouched
        self._just_met = []
        self.poses = [self._checked(pose, silhouettes, voting, elapsed_s) for pose in poses]
        for thing in self._things:
            views = [readings(each, thing.probes) for each in silhouettes if each.camera in voting]
            thing.presence.update(views, elapsed_s)
        if any(thing.presence.missing for thing in self._things):
            self._set_accepted([thing for thing in self._things if not thing.presence.missing])
        self._placed = [pose for pose in self.poses if pose.status == "ok"]
        return [self._views[s.camera].remove(s, self._placed, self._solid) for s in silhouettes]

    def without_specks(self, hull: Hull, objects: Objects, settings: FusionSettings) -> Objects:
        """The objects, with those as ghosts that are under the smallest size and wholly occluded in
        some view. With few views left, a shadow or another object's cone is enough to make one."""
        if not self._views:
            return objects
        own = np.flatnonzero(objects.classes == OBJECT)
        labels = objects.labels[own]
        side = FUSION_TUNING.solid_share * settings.smallest_object_m / self._layout.grid.voxel_size
        speck = np.bincount(labels) < side**3
        small = own[speck[labels]]
        occluded = np.zeros(len(small), np.uint8)
        for camera, view in hull.projections.items() if len(small) else ():
            cells = self._views[camera].occluded
            view.projector.count_hits(hull.voxels.codes[small], cells, occluded)
        speck[objects.labels[small[occluded == 0]]] = False
        if not speck.any():
            return objects
        classes, renumbered = objects.classes.copy(), objects.labels.copy()
        classes[own[speck[labels]]], renumbered[own] = GHOST, (np.cumsum(~speck) - 1)[labels]
        return objects._replace(classes=classes, labels=renumbered)

    def add_hidden(
        self,
        hull: Hull,
        objects: Objects,
        remainder: Remainder,
        covered: Array,
        settings: FusionSettings,
    ) -> Remainder:
        """The remainder, with the hidden voxels that something may be in as unresolved.

        `covered` has a bit for each voxel that is known but for occluders.
        """
        if not self._views:
            return remainder
        spheres = all_spheres(self._placed)
        voters = [view.silhouette for view in hull.views]
        hidden = hidden_voxels(voters, covered, spheres, self._solid, settings.min_views)
        occupied = hull.voxels.codes[objects.classes == OBJECT]
        entered, self.may_hide_people = self._hidden.update(
            hidden, occupied, remainder.unresolved, settings.smallest_object_m
        )
        if not len(entered):
            return remainder
        # With one view enough for an object, a hidden voxel may be occupied.
        added = np.setdiff1d(self._layout.codes(entered), occupied, assume_unique=True)
        return remainder._replace(unresolved=np.union1d(remainder.unresolved, added))

    def answer(
        self,
        hull: Hull,
        objects: Objects,
        remainder: Remainder,
        elapsed_s: float,
        feedback: Mapping[int, Image],
    ) -> None:
        """Keep the cameras from learning the occluders: change their `feedback`, on cells."""
        if not self._views:
            return
        for camera, pose in self._just_met:
            self._views[camera].suspect(pose.name, self._objects_beside(pose, hull, objects))
        for camera, levels in feedback.items():
            view = hull.projections[camera]
            self._views[camera].answer(view, remainder.unresolved, elapsed_s, levels)

    def lose_sight(self) -> None:
        """In place of the last three calls, for a set with too few cameras."""
        self._hidden.forget()
        self.may_hide_people = _NOWHERE

    def _objects_beside(self, pose: RobotPose, hull: Hull, objects: Objects) -> Array:
        """The codes of the objects that come near a robot."""
        own = np.flatnonzero(objects.classes == OBJECT)
        points, near = self._layout.grid.centres(hull.voxels.indices[own]), np.zeros(len(own), bool)
        for *centre, radius in pose.spheres:
            near |= ((points - centre) ** 2).sum(axis=1) < (radius + TUNING.suspect_m) ** 2
        return hull.voxels.codes[own[np.isin(objects.labels[own], objects.labels[own[near]])]]

    def _checked(
        self,
        pose: RobotPose,
        silhouettes: Sequence[Silhouette],
        voting: Sequence[int],
        elapsed_s: float,
    ) -> RobotPose:
        """The pose, as `misplaced` if the cameras disagree with it."""
        if pose.status != "ok":
            return pose
        grid, presence = self._layout.grid, self._presences.setdefault(pose.name, Presence())
        cells = np.floor((pose.probes[:, :3] - grid.origin) / grid.voxel_size).astype(np.intp)
        usable = ((cells >= 0) & (cells < grid.shape)).all(axis=1) & (pose.probes[:, 3] > 0)
        codes, views = self._layout.codes(cells[usable]), []
        for each in silhouettes:
            view = self._views[each.camera]
            if pose.name not in view.imprints:
                telling, background = readings(each, codes).sum(axis=1)
                view.meet(pose, parked=background >= TUNING.parked_share * telling)
                if view.imprints[pose.name].parked is None:
                    self._just_met.append((each.camera, pose))
            if each.camera not in voting:
                continue
            imprint = view.imprints[pose.name]
            if imprint.parked is None or len(imprint.parked) != len(usable):
                views.append(readings(each, codes))
            elif (np.abs(imprint.parked - pose.probes[:, :3]) > TUNING.unmoved_m).any():
                views.append(readings(each, codes, unusable=imprint.cells))
            else:
                # Where it was parked it shows as background, so foreground says that it has left.
                # The light may have changed instead, unless something is seen beside it. Once the
                # camera has cleared the imprint, background no longer says that it is back.
                telling, background = readings(each, codes, unusable=imprint.cells == 0)
                gone = (
                    telling if presence.missing else (telling - background) * self._hidden.touched
                )
                views.append(np.array([telling, gone]))
        presence.update(views, elapsed_s)
        if presence.missing:
            return replace(pose, status="misplaced", reason=_MISPLACED)
        return pose

    def _set_accepted(self, things: list[_AcceptedThing]) -> None:
        self._things = things
        self._solid = np.concatenate([_NO_CODES, *map(self._layout.codes, self.accepted)])
