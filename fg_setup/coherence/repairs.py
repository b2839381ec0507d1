"""Which faults a rig has: try each kind of repair, keep the one that helps clearly, and repeat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.grid import Grid
from fg_setup.coherence.offsets import kept_in_step, likely_offsets
from fg_setup.coherence.rays import OutlineRays
from fg_setup.estimate import FOCAL, MOVE, PARAMETERS, TIME, TURN, Estimate, Similarity
from fg_setup.silhouettes import Clip
from fg_setup.tuning import TUNING

Fault = Literal["turned", "out of step", "focal length", "moved", "all poses"]
_PARAMETERS: dict[Fault, list[int]] = {
    "turned": TURN,
    "out of step": [TIME],
    "focal length": [FOCAL],
    "moved": TURN + MOVE,
    "all poses": TURN + MOVE,
}


class Repair(NamedTuple):
    """One fault of some cameras."""

    fault: Fault
    cameras: list[int]
    gain: float
    """0 to 1: by how much its repair lowers the mean loss between those cameras and the rest."""


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """What `diagnose` found."""

    estimate: Estimate
    """The rig after the repairs. Whatever none of them names is exactly as given."""
    repairs: list[Repair]
    samples: list[Estimate]
    """Other answers that the footage allows, if they were asked for."""

    @property
    def pose_repairs(self) -> list[Repair]:
        """Those of `repairs` that turn or move cameras."""
        return [each for each in self.repairs if TURN[0] in _PARAMETERS[each.fault]]


class _Trial(NamedTuple):
    repair: Repair
    estimate: Estimate
    whole_gain: float
    """The gain over all cameras, by which trials are compared."""


def diagnose(clips: Sequence[Clip], given: Estimate, grid: Grid, errors: bool = False) -> Diagnosis:
    """Test two or more cameras on whatever moves in `grid`. `errors` asks for `samples`."""
    rays, estimate, repairs = OutlineRays(clips, grid), given, []
    free = np.zeros((len(given), PARAMETERS), bool)
    for _ in range(len(given) + 2):
        trial = _best_trial(rays, clips, estimate, free[:, TURN[0]].sum() > 1)
        if trial is None:
            break
        repairs.append(trial.repair)
        free |= _freed(given, trial.repair.fault, trial.repair.cameras)
        # An earlier repair has made up for a part of this fault, and can now give that back.
        estimate = rays.fit(trial.estimate, free, _scales(2))[0]
        if trial.repair.fault == "all poses":
            estimate = estimate.transformed(Similarity.between(estimate, given, scaled=True))
            break
    samples = _samples(rays, estimate) if errors and len(rays.cameras) else []
    return Diagnosis(estimate, repairs, samples)


def _best_trial(
    rays: OutlineRays, clips: Sequence[Clip], estimate: Estimate, several_wrong: bool
) -> _Trial | None:
    """The simplest repair that helps nearly as much as any. All poses move only as a last resort.

    `several_wrong` says that two poses have been repaired, so that the rest are in doubt too.
    """
    before = rays.losses(estimate, TUNING.coherence_px)
    own = [_mean(before[_involving(rays, [camera])]) for camera in range(len(estimate))]
    joint_gain = TUNING.min_further_gain if several_wrong else TUNING.min_pose_gain
    if max(own) < TUNING.min_gain:
        return None

    def judged(fault: Fault, cameras: list[int], repaired: Estimate) -> _Trial | None:
        gains = before - rays.losses(repaired, TUNING.coherence_px)
        involved = _involving(rays, cameras)
        gain = _mean(gains[involved])
        least = {"all poses": joint_gain, "moved": TUNING.min_pose_gain}.get(fault, TUNING.min_gain)
        if fault == "turned" and repaired.distances(estimate)[1].max() < TUNING.survey_error_deg:
            least = TUNING.min_pose_gain
        clear = gain > max(least, TUNING.min_gain_share * _mean(before[involved]))
        return _Trial(Repair(fault, cameras, gain), repaired, _mean(gains)) if clear else None

    suspects = np.argsort(own)[::-1][:2].tolist()
    trials = [t for each in _candidates(rays, clips, estimate, suspects) if (t := judged(*each))]
    if trials:
        enough = TUNING.simpler_gain_share * max(trial.whole_gain for trial in trials)
        return next((trial for trial in trials if trial.whole_gain >= enough), None)
    everyone = list(range(len(estimate)))
    if len(everyone) < 3 or _mean(before) < joint_gain:
        return None
    return judged("all poses", everyone, _fitted(rays, estimate, "all poses", everyone))


def _candidates(
    rays: OutlineRays, clips: Sequence[Clip], estimate: Estimate, suspects: list[int]
) -> Iterator[tuple[Fault, list[int], Estimate]]:
    """Repairs to try, the simplest first."""
    turned = [_fitted(rays, estimate, "turned", [camera]) for camera in suspects]
    yield from (("turned", [camera], each) for camera, each in zip(suspects, turned, strict=True))

    tolerance_s = max(TUNING.min_offset_s, min(clip.period_s for clip in clips) / 2)
    offsets_s = kept_in_step(likely_offsets(clips, estimate), estimate.offsets_s, tolerance_s)
    if late := np.flatnonzero(offsets_s != estimate.offsets_s).tolist():
        shifted = replace(estimate, offsets_s=offsets_s)
        refined = rays.fit(shifted, _freed(estimate, "out of step", late), _scales(2))[0]
        offsets_s = kept_in_step(refined.offsets_s, estimate.offsets_s, tolerance_s)
        if late := np.flatnonzero(offsets_s != estimate.offsets_s).tolist():
            yield "out of step", late, replace(estimate, offsets_s=offsets_s)

    zoomed = _fitted(rays, estimate, "focal length", list(range(len(estimate))))
    wrong = np.abs(np.log(zoomed.focal_px / estimate.focal_px)) > TUNING.min_focal_error
    if wrong.any():
        lenses = [(zoomed if w else estimate).lenses[camera] for camera, w in enumerate(wrong)]
        yield "focal length", np.flatnonzero(wrong).tolist(), replace(estimate, lenses=lenses)

    yield "moved", suspects[:1], _fitted(rays, turned[0], "moved", suspects[:1])


def _fitted(rays: OutlineRays, start: Estimate, fault: Fault, cameras: list[int]) -> Estimate:
    scales_px = _scales(TUNING.first_coherence_px / TUNING.coherence_px)
    return rays.fit(start, _freed(start, fault, cameras), scales_px)[0]


def _scales(widest: float) -> list[float]:
    """Scales of the loss that fall to its usual one, from `widest` times that."""
    steps = TUNING.coherence_steps
    return [*TUNING.coherence_px * np.geomspace(widest, 1, steps if widest > 2 else steps // 2)]


def _freed(estimate: Estimate, fault: Fault, cameras: list[int]) -> Array:
    free = np.zeros((len(estimate), PARAMETERS), bool)
    free[np.ix_(cameras, _PARAMETERS[fault])] = True
    return free


def _involving(rays: OutlineRays, cameras: list[int]) -> Array:
    """(N, C) the losses of these cameras' rays, and of all rays in these cameras."""
    chosen = np.isin(np.arange(rays.camera_count), cameras)
    return chosen[rays.cameras, None] | chosen


def _mean(values: Array) -> float:
    """Of the values that are not NaN; 0 if there is none."""
    known = values[np.isfinite(values)]
    return float(known.mean()) if known.size else 0.0


def _samples(rays: OutlineRays, estimate: Estimate) -> list[Estimate]:
    """Each camera's error against the others, which are taken as right."""
    random, changes = np.random.default_rng(0), 0.0
    for camera in range(len(estimate)):
        system = rays.fit(estimate, _freed(estimate, "moved", [camera]), [TUNING.coherence_px])[1]
        changes += system.samples() + system.step()
    samples = []
    for change in np.asarray(changes):
        turn = np.radians(TUNING.least_turn_deg) / np.sqrt(3)
        change[:, TURN] += random.normal(0, turn, (len(estimate), 3))
        samples.append(estimate.changed(change))
    return samples
