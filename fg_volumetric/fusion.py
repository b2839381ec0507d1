"""The fusion stage: evidence in; a volume, and feedback for each camera, out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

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
from fg_volumetric.classification.prior import Prior
from fg_volumetric.classification.recovery import Recovery, recover, recover_nothing
from fg_volumetric.classification.sfis import unbiased_hull
from fg_volumetric.classification.unexplained import Unexplained
from fg_volumetric.feedback.back_projection import back_project
from fg_volumetric.feedback.reliability import distrust_worst
from fg_volumetric.geometry.blocks import Blocks
from fg_volumetric.geometry.cells import enlarge
from fg_volumetric.geometry.coverage import Coverage
from fg_volumetric.geometry.projector import VoxelProjector
from fg_volumetric.geometry.voxel_set import VoxelSet
from fg_volumetric.objects.bodies import BodyFinder
from fg_volumetric.objects.colours import HullColours
from fg_volumetric.objects.finder import ObjectFinder, Objects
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
    _cells: Mapping[int, tuple[Image, VoxelProjector]]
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
        return enlarge(*self._cells[index]) if index in self._cells else None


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
        self._known_occluders = KnownOccluders(self._layout)
        self._hull = Hull(self._layout, self.settings.remove_phantoms)
        self._bodies = BodyFinder(rig.grid)
        self._objects = ObjectFinder(self._layout)
        self._unresolved = VoxelSet(self._layout)
        self._since_occlusions_s, self._turn = 0.0, 0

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
        hull = self._empty_hull(occlusion.silhouettes, voters)
        if len(voters) < settings.min_views:
            return self._result(time_s, occlusion, Objects(self._layout), None, Remainder(), {})

        classifier = self._classifier(voters)
        hull.add(consistent := classifier.hull())
        unexplained = Unexplained(hull.views, classifier.integrals)
        recovery = _RECOVERIES[settings.recovery](classifier, hull, unexplained)
        hull.add(recovery.voxels)
        fit = self._bodies.find(hull, settings, elapsed_s)
        if fit is not None:
            hull.add(torso_gaps(fit.bodies, hull.voxels, self._in_reach.words))
        objects, colours = self._objects.find(hull, fit, settings, elapsed_s), HullColours(hull)
        remainder = self._remainder.sort(hull, unexplained.now(), objects, self._coverage, settings)
        objects, remainder = self._known_occluders.resolve(
            occlusion, hull, objects, remainder, self._coverage.words, settings
        )
        self._prior.measure(len(objects.indices) / max(self._in_reach.count, 1))
        feedback = self._compare_views(hull, colours, remainder, recovery, elapsed_s)
        if settings.feedback == "thesis":
            feedback = back_project(classifier, objects, consistent)
        feedback = occlusion.protect(hull, remainder, feedback, elapsed_s)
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
        if not self._since_occlusions_s and voters and self.settings.recovery == "adaptive":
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

    def _classifier(self, voters: Sequence[Silhouette]) -> VoxelClassifier:
        errors = [self._cameras[voter.camera].errors for voter in voters]
        return VoxelClassifier(
            self._layout, self.settings, self._prior, self._in_reach.words, voters, errors
        )

    def _compare_views(
        self,
        hull: Hull,
        colours: HullColours,
        remainder: Remainder,
        recovery: Recovery,
        elapsed_s: float,
    ) -> dict[int, Image]:
        """Each camera's feedback, on cells. Its reliability and its occlusion map learn from the
        same comparison."""
        camera_missing, levels = len(hull.views) < len(self._cameras), {}
        self._unresolved.fill(remainder.unresolved)
        self._since_occlusions_s += elapsed_s
        due = self._since_occlusions_s >= TUNING.occlusion_update_s
        for index, view in hull.projections.items():
            camera = self._cameras[index]
            in_doubt = self._unresolved.facing(remainder.unresolved, view.projector.eye_in_voxels)
            voxels = in_doubt, colours.camouflaged(view), remainder.on_occluder
            feedback = camera.feedback.generate(
                view, *voxels, recovery.missed.get(index), elapsed_s, camera_missing
            )
            camera.reliability.observe(feedback.counts, elapsed_s)
            if due:
                camera.learn_occlusions(view, feedback, self._since_occlusions_s)
            if camera.state == "voting":
                levels[index] = feedback.levels
        self._since_occlusions_s *= not due
        voters = [self._cameras[index].reliability for index in levels]
        distrust_worst(voters, self.settings.min_views)
        return {} if self.settings.feedback == "none" else levels

    def _result(
        self,
        time_s: float,
        occlusion: Occlusion,
        objects: Objects,
        colours: HullColours | None,
        remainder: Remainder,
        feedback: Mapping[int, Image],
    ) -> Fused:
        volume = Volume(
            time_s,
            self._layout.grid,
            objects.indices,
            objects.labels,
            colours and colours.of(objects.indices),
            self._coverage.grid,
            self._layout.indices(remainder.unresolved.codes()),
            objects.bodies,
        )
        views = self._hull.projections
        cells = {i: (levels, views[i].projector) for i, levels in feedback.items()}
        reports = tuple(camera.report() for camera in self._cameras)
        return Fused(volume, reports, cells, occlusion.poses, occlusion.accepted, remainder)
