"""The fusion stage: evidence in; a volume, and feedback for each camera, out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fg_core.arrays import Array, Image
from fg_core.camera import Camera
from fg_core.clock import FrameClock
from fg_core.errors import InputError
from fg_core.evidence import Evidence
from fg_core.rig import Rig
from fg_core.volume import CameraReport, Volume
from fg_volumetric.blocks import Blocks
from fg_volumetric.carving import Carver
from fg_volumetric.colours import colour_voxels
from fg_volumetric.components import Parts, Runs
from fg_volumetric.coverage import Coverage
from fg_volumetric.flats import leaning_on_patches, mark_patches
from fg_volumetric.ghosts import find_basins, real_parts
from fg_volumetric.member import Member
from fg_volumetric.phantoms import Phantoms
from fg_volumetric.posteriors import project_posteriors
from fg_volumetric.prior import Prior
from fg_volumetric.recovery import recover
from fg_volumetric.shape import Shape
from fg_volumetric.sight import Sight
from fg_volumetric.trust import DOUBT_S
from fg_volumetric.verdicts import GHOST, PHANTOM, REAL
from fg_volumetric.view import View, enlarge

LONGEST_STEP_S = 0.5
DISCOVERY_INTERVAL_S = 0.2


@dataclass(frozen=True, eq=False)
class Fused:
    """The result of one step. Lists are in the rig's camera order."""

    volume: Volume
    reports: tuple[CameraReport, ...]
    _cells: Sequence[tuple[Image, Sight] | None]

    @cached_property
    def feedback(self) -> list[Image | None]:
        """An image of the probability's size for each camera that voted."""
        return [self.feedback_for(index) for index in range(len(self._cells))]

    def feedback_for(self, index: int) -> Image | None:
        """One camera's feedback, without the cost of the others'."""
        cells = self._cells[index]
        return cells and enlarge(*cells)


class Fusion:
    """Classifies voxels from all cameras, and remembers what it learns about them and the room."""

    def __init__(self, rig: Rig) -> None:
        self.settings = rig.settings.fusion
        self._occluders = rig.occluders
        self._layout = Blocks(rig.grid)
        self._members = [
            Member(
                camera.name,
                camera.calibrated() if camera.intrinsics and camera.pose else None,
                self._layout,
                rig.occluders,
            )
            for camera in rig.cameras
        ]
        self._prior = Prior(self._layout, rig.priors)
        self._coverage = Coverage(self._layout)
        self._shape = Shape(self._layout)
        self._phantoms = Phantoms(self._layout)
        self._clock = FrameClock(LONGEST_STEP_S)
        self._since_discovery_s, self._turn = 0.0, 0

    def set_camera(self, index: int, camera: Camera) -> None:
        """Give a camera its calibration, or a new one. What was learned about it is dropped."""
        name = self._members[index].name
        self._members[index] = Member(name, camera, self._layout, self._occluders)

    def set_prior(self, prior: Array | None) -> None:
        """Set each voxel's prior probability of shape (NaN for the usual one), or None to unset."""
        self._prior.set_grid(None if prior is None else self._prior.checked(prior))

    def step(self, evidence: Sequence[Evidence | None], time_s: float) -> Fused:
        """Fuse one set, in the rig's camera order. None stands for a camera that sent nothing."""
        if len(evidence) != len(self._members):
            raise InputError(
                f"got {len(evidence)} views, but the rig has {len(self._members)} cameras"
            )
        settings, shape = self.settings, self._shape
        elapsed_s = self._clock.advance(time_s)
        looks = [m.look(i, evidence[i], settings) for i, m in enumerate(self._members)]
        views = [view for view in looks if view]
        voters = [view for view in views if self._members[view.index].state == "voting"]
        self._update_coverage(voters, elapsed_s)

        shape.clear()
        cells: list[tuple[Image, Sight] | None] = [None] * len(looks)
        if len(voters) < settings.min_views:
            return self._result(time_s, shape.indices, shape.codes, None, cells)

        rates = [self._members[view.index].rates for view in voters]
        carver = Carver(self._layout, settings, self._prior, self._coverage.words, voters, rates)
        self._add(carver.hull(), views, voters)
        hull_size = len(shape.codes)
        if settings.recovery == "adaptive":
            self._add(recover(carver), views, voters)
        elif settings.recovery == "sfis":
            self._add(carver.unbiased_hull(), views, voters)

        kinds, labels = self._sort_out(voters, elapsed_s)
        colours = colour_voxels(shape, voters)
        real = np.flatnonzero(kinds == REAL)
        self._prior.measure(len(real) / max(self._coverage.count, 1))

        images = self._judge(views, voters, kinds, colours, elapsed_s)
        if settings.feedback == "thesis":
            recovered = shape.codes[real[real >= hull_size]]
            images = project_posteriors(carver, recovered, shape.codes[kinds != REAL])
        if settings.feedback != "none":
            for view, image in zip(voters, images, strict=True):
                cells[view.index] = image, view.sight
        colours = None if colours is None else colours.take(real, axis=0)
        return self._result(
            time_s, shape.indices.take(real, axis=0), labels.take(real), colours, cells
        )

    def _update_coverage(self, voters: Sequence[View], elapsed_s: float) -> None:
        changed = np.empty(0, np.int32)
        self._since_discovery_s += elapsed_s
        due = self._since_discovery_s >= DISCOVERY_INTERVAL_S
        if due and voters and self.settings.recovery == "adaptive":
            # One camera at a time, so that no step takes much longer than the rest.
            self._since_discovery_s, self._turn = 0.0, self._turn + 1
            member = self._members[voters[self._turn % len(voters)].index]
            changed = member.furniture.apply()
        sights = [view.sight for view in voters]
        self._coverage.update(sights, self._prior.allowed, self.settings.min_views, changed)

    def _add(self, codes: Array, views: Sequence[View], voters: Sequence[View]) -> None:
        """Add the voxels that are new and no patch on a surface, and draw them in every view."""
        if not len(codes):
            return
        codes, indices = self._shape.propose(codes)
        if self.settings.remove_phantoms:
            flat = mark_patches(self._shape, codes, indices, voters)
            for view in views if len(flat) else ():
                view.sight.paint(flat, view.flat)
            if len(leaning := leaning_on_patches(codes, voters)):
                self._shape.set_aside(indices[leaning])
        surface = self._shape.accept(codes, indices)
        codes = self._shape.codes.take(surface)
        for view in views:
            view.draw(codes, surface)

    def _sort_out(self, voters: Sequence[View], elapsed_s: float) -> tuple[Array, Array]:
        """Each voxel's kind, and the component of each real one."""
        runs = Runs(self._shape)
        parts = Parts(runs, find_basins(runs))
        real = np.ones(parts.count, bool)
        if self.settings.remove_ghosts:
            real = real_parts(parts, voters, self._phantoms.owner)
        labels, count = parts.join(real)
        kinds = (labels < 0).view(np.uint8) * np.uint8(GHOST)
        if self.settings.remove_phantoms:
            phantom = self._phantoms.update(runs, labels, count, voters, elapsed_s)
            if phantom.any():
                kinds[phantom[labels] & (labels >= 0)] = PHANTOM
                labels = (np.cumsum(~phantom, dtype=np.int32) - 1)[labels]
        return kinds.take(runs.of_voxel), labels.take(runs.of_voxel)

    def _judge(
        self,
        views: Sequence[View],
        voters: Sequence[View],
        kinds: Array,
        colours: Array | None,
        elapsed_s: float,
    ) -> list[Image]:
        """The voters' feedback. Every view's record is updated, and the worst may lose its vote."""
        # Shape that a missing camera helped to confirm is still there, and must not be learned.
        patient = len(voters) < len(self._members)
        images = []
        for view in views:
            member = self._members[view.index]
            image, tally = member.judge.judge(view, kinds, colours, elapsed_s, patient=patient)
            member.trust.observe(tally, image.size, elapsed_s)
            if member.state == "voting":
                images.append(image)
                member.furniture.observe(view, image, elapsed_s)
            else:
                member.furniture.forget()
        worst = max((self._members[view.index].trust for view in voters), key=lambda t: t.doubt)
        # Of two cameras that disagree, there is no telling which is wrong.
        if worst.doubted_s >= DOUBT_S and len(voters) > max(2, self.settings.min_views):
            worst.distrusted = True
        return images

    def _result(
        self,
        time_s: float,
        indices: Array,
        labels: Array,
        colours: Array | None,
        cells: Sequence[tuple[Image, Sight] | None],
    ) -> Fused:
        volume = Volume(time_s, self._layout.grid, indices, labels, colours, self._coverage.known)
        return Fused(volume, tuple(m.report() for m in self._members), cells)
