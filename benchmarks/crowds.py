"""Crowds: the terrace recording, and simulated rooms with up to 20 people."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tracking.terrace import score_terrace

from benchmarks.common import data_folder, print_table, start
from fg_tools.simulator import Room, Scorer

Row = Sequence[object]

FOOTAGE = {"size": (384, 288), "voxel_size": 0.05, "fps": 5, "vary_layout": True}
HEAD_HEIGHT = {"cameras": 4, "camera_height_m": 1.9, "colour_cast": 0.12, "table": False}
ROOMS: dict[str, dict[str, Any]] = {
    "9 in 7 × 8 m, 4 cameras at 1.9 m with colour casts, 3 fps": {
        "people": 9, "room_m": (7, 8, 3), "fps": 3, "duration_s": 40, **HEAD_HEIGHT
    },
    "20 in 10 × 10 m, 8 cameras": {"people": 20, "room_m": (10, 10, 3), "cameras": 8},
    "20 in 7 × 7 m, 5 cameras": {"people": 20, "room_m": (7, 7, 3)},
    "20 in 4 × 5.25 m, 5 cameras": {"people": 20},
}  # fmt: skip


def terrace(data: Path, quick: bool) -> Iterator[Row]:
    """The recording as it is, and made harder."""
    cases: dict[str, dict[str, int]] = {
        "as recorded": {},
        "every second frame": {"every": 2},
        **{f"without cam{index}": {"without": index} for index in range(4)},
    }
    for case, options in list(cases.items())[: 1 if quick else None]:
        score = score_terrace(data / "multi/terrace", **options)
        shares = (f"{share:.1%}" for share in (score.on_free_space, score.person_share))
        yield case, f"{score.moda:.3f}", f"{score.idf1:.3f}", score.identities, *shares


def rooms(quick: bool) -> Iterator[Row]:
    """Rooms with the simulator's default troubles."""
    for seed, (name, options) in enumerate(list(ROOMS.items())[: 1 if quick else None], 40):
        room, scorer = Room(seed=seed, **FOOTAGE | options), Scorer()
        pipeline = room.pipeline()
        for frame in room:
            scorer.add_tracks(frame, pipeline.step(frame.images, frame.time_s).tracks)
        score = scorer.tracks()
        yield name, f"{score.moda:.3f}", f"{score.idf1:.3f}", score.identities


def main() -> None:
    """Print both tables."""
    quick, data = start(__doc__), data_folder()
    header = ["MODA", "IDF1", "identities"]
    if data:
        shares = ["people on free space", "rows of kind `person`"]
        print_table("terrace", ["case", *header, *shares], terrace(data, quick))
    print_table("Simulated crowds", ["people and room", *header], rooms(quick))


if __name__ == "__main__":
    main()
