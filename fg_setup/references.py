"""What the user has measured: the scale, and the tie to their own frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.rig import RigDraft
from fg_core.rig.robot_entry import BasePose
from fg_core.validation import suggestion
from fg_setup.boards.markers import find_tag
from fg_setup.estimate import Estimate, Similarity, on_floor
from fg_setup.tuning import TUNING
from fg_setup.watching import Watched
from fg_setup.world_frame import Mark, TagSighting, by_distance, by_marks, by_tag, mark_misses_m


@dataclass(frozen=True)
class References:
    """The options of `fg3d calibrate`, in metres and degrees."""

    height_m: float | None = None
    distance: tuple[str, str, float] | None = None
    """Two cameras, and the distance between their lenses."""
    marks: Sequence[tuple[str, float, float, float, float, float]] = ()
    """Each is a camera, x, y, z, and the column and row in its full-size image."""
    tag: tuple[float, float, float, float] | None = None
    """x, y and z of the printed tag's centre, and the heading of its x arrow."""
    robot: str | None = None
    """Marks and the tag are measured from this robot's base."""

    @property
    def ties_frame(self) -> bool:
        """They fix the origin and the direction of x."""
        return bool(self.marks or self.tag)

    @property
    def gives_scale(self) -> bool:
        """They fix the scale."""
        return bool(self.height_m or self.distance or self.marks)

    def check(self, rig: RigDraft) -> None:
        """Raise `InputError` for what can be seen to be wrong before any footage is read."""
        names = [camera.name for camera in rig.cameras]
        for name in [*(self.distance or ())[:2], *(mark[0] for mark in self.marks)]:
            if name not in names:
                raise InputError(f"no camera is named {name}. {suggestion(str(name), names)}")
        if self.height_m and not 0.8 <= self.height_m <= 2.5:
            raise InputError(
                f"--height is the walker's in metres, such as 1.78, not {self.height_m:g}"
            )
        if self.distance and self.distance[0] == self.distance[1]:
            raise InputError("--distance takes two different cameras")
        if not np.isfinite(
            [*(v for mark in self.marks for v in mark[1:]), *(self.tag or ())]
        ).all():
            raise InputError("marks and the tag's place must be finite numbers")
        if self.marks and self.tag:
            raise InputError("give marks or a tag, not both")
        if self.robot and not self.ties_frame:
            raise InputError(
                "--robot says where marks or a tag are measured from: give one of them"
            )
        base = self.base(rig)
        if self.marks:
            places = base.apply(np.array([mark[1:4] for mark in self.marks]))[:, :2]
            spread = np.linalg.svd(places - places.mean(axis=0), compute_uv=False)
            if len(places) < 3 or spread[1] <= TUNING.min_mark_spread * spread[0]:
                raise InputError(
                    "give three or more marks that are not on one line, seen from above"
                )

    def base(self, rig: RigDraft) -> Similarity:
        """From the frame that marks and the tag are measured in, to the world."""
        if self.robot is None:
            return Similarity.level(1, 0)
        bases = {robot.name: robot.base for robot in rig.file.robots}
        base = bases.get(self.robot)
        if not isinstance(base, BasePose):
            raise InputError(
                f"--robot {self.robot} needs that robot under `robots`, with the position of its "
                "`base`, such as [0, 0, 0.8] for an origin on the floor below it"
            )
        return Similarity(Rotation.from_quat(base.orientation).as_matrix(), np.array(base.position))


class Tie:
    """The references, found in the cameras' images."""

    def __init__(self, references: References, rig: RigDraft, watched: Sequence[Watched]) -> None:
        self._references, self._base = references, references.base(rig)
        self._names = [each.camera.name for each in watched]
        self._marks, self._tags = [], []
        for name, *point, column, row in references.marks:
            camera = self._names.index(name)
            shown = watched[camera].picture
            assert shown is not None
            if not (-0.5 <= column < shown.shape[1] and -0.5 <= row < shown.shape[0]):
                raise InputError(
                    f"the mark at column {column:g}, row {row:g} is outside the "
                    f"{shown.shape[1]}×{shown.shape[0]} image of {name}"
                )
            pixel = _in_mask(np.array([column, row]), shown.shape, watched[camera])
            self._marks.append(Mark(camera, pixel, self._base.apply(np.array(point))))
        for camera, each in enumerate(watched if references.tag else ()):
            if each.empty is not None and (corners := find_tag(each.empty)) is not None:
                self._tags.append(TagSighting(camera, _in_mask(corners, each.empty.shape, each)))
        if references.tag and not self._tags:
            raise InputError(
                "no camera sees the tag. Print it larger or lay it nearer to a camera, and leave "
                "it there for the walk and for any `background` footage"
            )

    def scale(self, estimate: Estimate) -> Similarity:
        """By the measured distance, if there is one."""
        if self._references.distance is None:
            return Similarity.level(1, 0)
        one, other, metres = self._references.distance
        return by_distance(estimate, self._names.index(one), self._names.index(other), metres)

    def frame(self, estimate: Estimate, random: np.random.Generator | None = None) -> Similarity:
        """By the marks or the tag. With `random`, their pixels are off as a user's would be."""

        def jitter(values: Array, spread: float) -> Array:
            return values if random is None else random.normal(values, spread)

        if self._marks:
            marks = [
                Mark(camera, jitter(pixel, TUNING.mark_px), jitter(point, TUNING.mark_m))
                for camera, pixel, point in self._marks
            ]
            return by_marks(estimate, marks)
        assert self._references.tag
        *centre, degrees = self._references.tag
        arrow = self._base.R @ (np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), 0)
        tags = [TagSighting(c, jitter(corners, TUNING.tag_px)) for c, corners in self._tags]
        heading = complex(np.exp(1j * np.angle(on_floor(arrow))))
        return by_tag(estimate, tags, self._base.apply(np.array(centre)), heading)

    def check_marks(self, placed: Estimate) -> None:
        """Refuse marks that no turn, slide and scale of the walk's frame can fit."""
        misses_m = mark_misses_m(placed, self._marks) if self._marks else np.zeros(1)
        if misses_m.max() > TUNING.max_mark_miss_m:
            name, *point, _, _ = self._references.marks[int(misses_m.argmax())]
            raise InputError(
                f"the marks do not fit the walk: {point} is {100 * misses_m.max():.0f} cm from "
                f"where {name} sees it. Check their measures and pixels. Seen from above, y is a "
                "quarter turn anticlockwise from x, and z is 0 on the floor"
            )


def _in_mask(pixels: Array, shape: tuple[int, ...], watched: Watched) -> Array:
    """Pixels of an image of `shape`, in the camera's masks."""
    assert watched.clip is not None
    return (pixels + 0.5) * np.divide(watched.clip.size, shape[1::-1]) - 0.5
