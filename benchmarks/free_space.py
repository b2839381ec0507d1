"""Zones that are falsely clear, and zones that are needlessly not, under a sweep of troubles."""

import logging
from collections.abc import Iterable, Iterator

from real_rooms import DURATIONS_S, score_real

from benchmarks.common import data_folder, print_table, start
from fg_tools.scoring.zones import ZoneScore
from fg_tools.simulator.sweep import Case, draw_case, score_simulated

SMALL = {"size": (320, 240), "fps": 5, "voxel_size": 0.04, "background_s": 4, "vary_layout": True}
SWEEP_S = 12
HEADER = ["", "runs", "occupied", "falsely clear", "vacant", "clear"]


def row(name: str, scores: Iterable[ZoneScore]) -> list[object]:
    """Sums over the runs' zones and frames."""
    runs = list(scores)
    vacant, clear = sum(s.vacant for s in runs), sum(s.rightly_clear for s in runs)
    false = sum(len(s.falsely_clear) for s in runs)
    share = f"{clear / vacant:.1%}" if vacant else ""
    return [name, len(runs), sum(s.occupied for s in runs), false, vacant, share]


def sweep_rows(quick: bool) -> Iterator[list[object]]:
    """Simulated rooms by their number of cameras, then the real recordings."""
    cases = [draw_case(seed, SWEEP_S) for seed in range(1000, 1008 if quick else 1080)]
    for cameras in range(2, 6):
        chosen = (case for case in cases if case.cameras == cameras)
        scores = (score_simulated(case, duration_s=SWEEP_S, **SMALL) for case in chosen)
        yield row(f"simulated, {cameras} cameras", scores)
    if data := data_folder():
        for name, duration_s in DURATIONS_S.items():
            seeds = range(2000, 2002 if quick else 2012)
            real_cases = (draw_case(seed, duration_s, most_cameras=4) for seed in seeds)
            yield row(name, (score_real(data, name, case) for case in real_cases))


def usual_rows(quick: bool) -> Iterator[list[object]]:
    """The simulator's default rooms, with shadows, slide and light switch."""
    cases = [Case(seed, cameras=5) for seed in range(100, 101 if quick else 103)]
    fps = 5 if quick else 12.5
    yield row("default rooms", (score_simulated(case, fps=fps) for case in cases))
    yield row("with no noise", [score_simulated(cases[0], fps=fps, noise=0)])


def main() -> None:
    """Print the two tables."""
    quick = start(__doc__)
    logging.disable(logging.WARNING)
    print_table("With troubles", HEADER, sweep_rows(quick))
    print_table("Without troubles", HEADER, usual_rows(quick))


if __name__ == "__main__":
    main()
