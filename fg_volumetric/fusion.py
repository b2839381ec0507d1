"""The fusion stage: evidence in; a volume, and feedback for each camera, out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.camera import Camera
from fg_core.clock import FrameClock
from fg_core.errors import InputError
from fg_core.evidence import Evidence
from fg_core.rig import Rig
from fg_core.robots import RobotPose
from fg_core.tracks import Track3D
from fg_core.volume import CameraReport, Volume
from fg_volumetric.camera import FusionCamera
from fg_volumetric.classification.classifier import VoxelClassifier
from fg_volumetric.classification.hull import Hull
from fg_volumetric.classification.inconsistent_hull import InconsistentHull
from fg_volumetric.classification.prior import Prior
from fg_volumetric.classification.recovery import Recovery, recover, recover_nothing
from fg_volumetric.classification.sfis import unbiased_hull
from fg_volumetric.classification.unexplained import Unexplained
from fg_volumetric.feedback.back_projection import back_project
from fg_volumetric.feedback.generator import CellFeedback, LazyImages
from fg_volumetric.feedback.reliability import distrust_worst
from fg_volumetric.geometry.blocks import Blocks, Voxels
from fg_volumetric.geometry.cells import enlarge
from fg_volumetric.geometry.coverage import Coverage
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.geometry.views import unstacked
from fg_volumetric.geometry.voxel_set import VoxelSet
from fg_volumetric.objects.bodies import BodyFinder
from fg_volumetric.objects.colours import colour_voxels
from fg_volumetric.objects.finder import PLANAR, ObjectFinder, Objects
from fg_volumetric.objects.torsos import torso_gaps
from fg_volumetric.objects.unresolved import Remainder, RemainderSorter
from fg_volumetric.robots.accepting import voxels_to_accept
from fg_volumetric.robots.occluders import KnownOccluders, Occlusion
from fg_volumetric.silhouette import Silhouette
from fg_volumetric.tuning import TUNING

_RECOVERIES = {"adaptive": recover, "sfis": unbiased_hull, "none": recover_nothing}


@dataclass(frozen=True, eq=False)
class Fused:
    """The result of one step. Lists are in the rig's camera order."""

    volume: Volume
    reports: tuple[CameraReport, ...]
    _cells: Mapping[int, tuple[Callable[[], Image], VoxelProjector]]
    robots: Sequence[RobotPose] = ()
    """The poses that were given; one that the cameras contradict is `misplaced`."""
    accepted: Sequence[Array] = ()
    """(N, 3) voxel indices for each thing that has been accepted into the background."""
    _remainder: Remainder = field(default_factory=Remainder)

    @property
    def volume_of_people(self) -> Volume:
        """The volume for separation, as one object. It has the faint parts of objects too, and only
        those unresolved voxels that a person could be in."""
        if self._remainder.may_hide_people is None:
            return self.volume
        indices = np.concatenate([self.volume.indices, self._remainder.faint_parts])
        voxels = indices, np.zeros(len(indices), np.int32), None, self.volume.coverage
        return Volume(
            self.volume.time_s, self.volume.grid, *voxels, self._remainder.may_hide_people
        )

    @cached_property
    def feedback(self) -> list[Image | None]:
        """An image of the probability's size for each camera that voted."""
        return [self.feedback_for(index) for index in range(len(self.reports))]

    def feedback_for(self, index: int) -> Image | None:
        """One camera's feedback, without the cost of the others'."""
        if index not in self._cells:
            return None
        levels, projector = self._cells[index]
        return enlarge(levels(), projector.shift, projector.size)


class Fusion:
    """Classifies voxels from all cameras, and remembers what it learns about them and the room."""

    def __init__(self, rig: Rig) -> None:
        self.settings = rig.settings.fusion
        self._occluders = rig.occluders
        self._layout = Blocks(rig.grid)
        self._cameras = [
            FusionCamera(
                index,
                camera.name,
                camera.calibrated() if camera.intrinsics and camera.pose else None,
                self._layout,
                rig.occluders,
            )
            for index, camera in enumerate(rig.cameras)
        ]
        self._clock = FrameClock(TUNING.longest_step_s)
        self._prior = Prior(self._layout, rig.priors)
        self._in_reach = Coverage(self._layout)
        """Where enough cameras look for an object to be reconstructed."""
        self._coverage = Coverage(self._layout)
        """Where enough cameras could see one for space to be called free."""
        self._remainder = RemainderSorter(self._layout, rig.occluders)
        self._inconsistent = InconsistentHull()
        self._known_occluders = KnownOccluders(self._layout)
        self._hull = Hull(self._layout, self.settings.remove_phantoms)
        self._bodies = BodyFinder(rig.grid)
        self._objects = ObjectFinder(self._layout)
        self._unresolved = VoxelSet(self._layout)
        self._unlearned_s, self._turn = 0.0, 0

    def set_camera(self, index: int, camera: Camera) -> None:
        """Give a camera its calibration, or a new one. What was learned about it is dropped."""
        name = self._cameras[index].name
        self._cameras[index] = FusionCamera(index, name, camera, self._layout, self._occluders)

    def set_prior(self, prior: Array | None) -> None:
        """Set each voxel's prior probability of shape (NaN for the usual one), or None to unset."""
        self._prior.set_grid(None if prior is None else self._prior.checked(prior))

    def accept(
        self, volume: Volume, tracks: Sequence[Track3D], track_id: int, force: bool = False
    ) -> None:
        """Make one of the latest `tracks` a known occluder, or raise `InputError` with the reason
        against it. It stays one until it is seen to have gone, or is released."""
        self._known_occluders.accept(voxels_to_accept(volume, tracks, track_id, force))

    def release_accepted(self) -> None:
        """Report all accepted things as objects again."""
        self._known_occluders.release()

    def step(
        self, evidence: Sequence[Evidence | None], time_s: float, robots: Sequence[RobotPose] = ()
    ) -> Fused:
        """Fuse one set, in the rig's camera order. None stands for a camera that sent nothing.

        `robots` are the poses of the rig's robots at `time_s`.
        """
        silhouettes, settings = self._receive(evidence), self.settings
        elapsed_s = self._clock.advance(time_s)
        voting = [index for index, camera in enumerate(self._cameras) if camera.state == "voting"]
        occlusion = self._known_occluders.remove(silhouettes, voting, robots, settings, elapsed_s)
        voters = [each for each in occlusion.silhouettes if each.camera in voting]
        self._update_coverage(occlusion.silhouettes, voters)
        if len(voters) < settings.min_views:
            return self._result(time_s, occlusion, Objects(self._layout), None, Remainder(), {})

        hull = self._empty_hull(occlusion.silhouettes, voters)
        classifier = self._classifier(hull, voters)
        hull.propose(consistent := classifier.hull())
        hull.draw()
        unexplained = Unexplained(hull, classifier.integrals)
        recovery = _RECOVERIES[settings.recovery](classifier, hull, unexplained)
        hull.propose(recovery.voxels)
        fit = self._bodies.find(hull, settings, elapsed_s)
        if fit is not None:
            hull.add(torso_gaps(fit.bodies, hull.voxels, self._in_reach.words))
        hull.draw()
        objects, covered = self._objects.find(hull, fit, settings, elapsed_s), self._coverage.words
        inconsistent = self._inconsistent.find(
            classifier, consistent, recovery, unexplained.now(), covered
        )
        remainder = self._remainder.sort(hull, inconsistent, objects, self._coverage, settings)
        objects, remainder = self._known_occluders.resolve(
            occlusion, hull, objects, remainder, covered, settings
        )
        self._prior.measure(len(objects.indices) / max(self._in_reach.count, 1))
        feedback = self._compare_views(hull, objects, remainder, recovery, elapsed_s)
        if settings.feedback == "thesis":
            feedback = back_project(classifier, objects, consistent)
        feedback = occlusion.protect(hull, remainder, feedback, elapsed_s)
        colours = colour_voxels(hull, objects.indices)
        return self._result(time_s, occlusion, objects, colours, remainder, feedback)

    def _receive(self, evidence: Sequence[Evidence | None]) -> list[Silhouette]:
        if len(evidence) != len(self._cameras):
            raise InputError(
                f"got {len(evidence)} views, but the rig has {len(self._cameras)} cameras"
            )
        pairs = zip(self._cameras, evidence, strict=True)
        return [found for camera, each in pairs if (found := camera.receive(each, self.settings))]

    def _update_coverage(
        self, silhouettes: Sequence[Silhouette], voters: Sequence[Silhouette]
    ) -> None:
        changed = np.empty(0, np.int32)
        if not self._unlearned_s and voters and self.settings.recovery == "adaptive":
            self._turn += 1
            changed = self._cameras[voters[self._turn % len(voters)].camera].occlusion_map.apply()
        allowed, min_views = self._prior.allowed, self.settings.min_views
        self._in_reach.update([v.projector.visible for v in voters], allowed, min_views, changed)
        blinded = [self._cameras[each.camera].update_blind_cells(each) for each in silhouettes]
        proving = [each.projector.covering for each in voters if each.proves_free]
        self._coverage.update(proving, allowed, min_views, np.concatenate([changed, *blinded]))

    def _empty_hull(self, silhouettes: Sequence[Silhouette], voters: Sequence[Silhouette]) -> Hull:
        patches = {each.camera: self._cameras[each.camera].feedback.patches for each in silhouettes}
        self._hull.start(silhouettes, voters, patches)
        return self._hull

    def _classifier(self, hull: Hull, voters: Sequence[Silhouette]) -> VoxelClassifier:
        errors = [self._cameras[voter.camera].errors for voter in voters]
        return VoxelClassifier(
            self._layout,
            self.settings,
            self._prior,
            self._in_reach.words,
            hull.voting,
            voters,
            errors,
        )

    def _compare_views(
        self,
        hull: Hull,
        objects: Objects,
        remainder: Remainder,
        recovery: Recovery,
        elapsed_s: float,
    ) -> LazyImages:
        """Each camera's feedback. At times its reliability and occlusion map learn from it."""
        self._unlearned_s += elapsed_s
        self._unresolved.fill(remainder.unresolved)
        unresolved, solid = self._unresolved.surface(remainder.unresolved), None
        if len(remainder.on_occluder.blocks):
            solid = Voxels.of(objects.codes(objects.of_run != PLANAR))
        given = unresolved, solid, self._unlearned_s, len(hull.views) < len(self._cameras)
        feedback = {
            index: self._cameras[index].feedback.prepare(view, *given)
            for index, view in hull.projections.items()
        }
        voting = [view.silhouette.camera for view in hull.views]
        if self._unlearned_s >= TUNING.learning_period_s:
            stack = np.zeros_like(hull.means) if recovery.missed is None else recovery.missed
            missed = unstacked(stack, [view.projector.cells for view in hull.projections.values()])
            for (index, view), cells in zip(hull.projections.items(), missed, strict=True):
                self._cameras[index].learn(view, feedback[index](), cells, self._unlearned_s)
            distrust_worst([self._cameras[i].reliability for i in voting], self.settings.min_views)
            self._unlearned_s = 0.0
        if self.settings.feedback == "none":
            return {}
        return {index: partial(_levels, feedback[index]) for index in voting}

    def _result(
        self,
        time_s: float,
        occlusion: Occlusion,
        objects: Objects,
        colours: Array | None,
        remainder: Remainder,
        feedback: LazyImages,
    ) -> Fused:
        volume = Volume(
            time_s,
            self._layout.grid,
            objects.indices,
            objects.labels,
            colours,
            self._coverage.grid,
            self._layout.indices(remainder.unresolved.codes()),
            objects.bodies,
        )
        cells = {i: (levels, self._hull.projections[i].projector) for i, levels in feedback.items()}
        reports = tuple(camera.report() for camera in self._cameras)
        return Fused(volume, reports, cells, occlusion.poses, occlusion.accepted, remainder)


def _levels(feedback: Callable[[], CellFeedback]) -> Image:
    return feedback().levels
