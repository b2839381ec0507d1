"""Line crossings and falls in simulated rooms, and what the events stage costs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from benchmarks.common import Stopwatch, print_table, start
from fg_core.arrays import Array
from fg_core.zone import Line, Zone, ZoneEvent
from fg_tools.simulator import Room
from fg_tracking import RoomMonitor
from fg_tracking.events.tuning import TUNING

FIRST_SEED = 1000
"""The constants were chosen on seeds below 100."""
FOOTAGE: dict[str, Any] = {"size": (384, 288), "fps": 10, "voxel_size": 0.04}
LINES = [
    Line(name="y=2", start=(0, 2), to=(4, 2)),
    Line(name="y=3.5", start=(0, 3.5), to=(4, 3.5)),
    Line(name="x=2.5", start=(2.5, 0), to=(2.5, 5.25)),
    Line(name="diagonal", start=(0, 5.25), to=(4, 0)),
]
LAYOUTS: list[dict[str, Any]] = [
    {},
    {"cameras": 4},
    {"vary_layout": True, "children": 2},
    {"cameras": 4, "camera_height_m": 1.8},
]
OTHER_ACTIONS = [
    *(("sit", "chair"), ("sit", "floor"), ("sit", "bed"), ("bend", "floor")),
    *(("crouch", "floor"), ("lie", "bed"), ("lie", "floor")),
]
DEADLINE_S = 3.0
MATCH_M = 1.0
MARGIN_M = TUNING.crossing_margin_m
DOUBT_M = 0.05


def true_crossings(paths: Array, line: Line, margin_m: float, from_start: bool) -> Counter[str]:
    """Changes of side of (people, frames, 2) paths, without the moments within `margin_m` of it.

    With `from_start`, someone who begins within the margin has a side too.
    """
    (dx, dy), counts = np.subtract(line.to, line.start), Counter[str]()
    for x, y in (paths - line.start).swapaxes(1, 2):
        left_m = (y * dx - x * dy) / np.hypot(dx, dy)
        settled_m = np.append(left_m[: int(from_start)], left_m[abs(left_m) >= margin_m])
        sides = [on_left for on_left, _ in groupby(settled_m > 0)]
        counts.update("right_to_left" if on_left else "left_to_right" for on_left in sides[1:])
    return counts


def crossing_rows(seeds: range) -> Iterator[tuple[Any, ...]]:
    """Nobody's position is known exactly, so a turn at the margin itself may count or not."""
    for seed in seeds:
        room = Room(seed=seed, people=5, **FOOTAGE)
        pipeline, places = room.pipeline(lines=LINES), []
        for frame in room:
            counts = pipeline.step(frame.images, frame.time_s).lines
            places.append([position[:2] for position in frame.positions.values()])
        paths, totals = np.swapaxes(places, 0, 1), np.zeros(6, int)
        for line, count in zip(LINES, counts, strict=True):
            truth = true_crossings(paths, line, MARGIN_M, True)
            least = true_crossings(paths, line, MARGIN_M + DOUBT_M, False)
            most = true_crossings(paths, line, MARGIN_M - DOUBT_M, True)
            errors = []
            for way in ("left_to_right", "right_to_left"):
                found = getattr(count, way)
                errors.append(found - truth[way])
                beyond = max(least[way] - found, 0), max(found - most[way], 0)
                totals[:5] += truth[way], found, found == truth[way], *beyond
            totals[5] = max(totals[5], abs(errors[0] - errors[1]))
        yield seed, *totals


def action_room(seed: int, does: str, on: str) -> Room:
    """Persons 1 and 2 act, one after the other, while a third walks about."""
    actions = [{"does": does, "on": on, "at_s": 2.0, "person": 1}]
    if on == "floor":
        actions.append({"does": does, "at_s": 4.0, "person": 2})
    options = FOOTAGE | LAYOUTS[seed % len(LAYOUTS)] | {"together": None, "stand": None}
    ends_s = max(each.down_s for each in Room(seed=seed, actions=actions, **options).episodes)
    return Room(seed=seed, actions=actions, duration_s=ends_s + DEADLINE_S, **options)


def reported_falls(room: Room) -> list[tuple[ZoneEvent, Any]]:
    """Each fall event, with the position of its track."""
    pipeline, falls = room.pipeline(), []
    for frame in room:
        result = pipeline.step(frame.images, frame.time_s)
        places = {track.id: track.position for track in result.tracks}
        falls += [(e, places[e.track_id]) for e in result.events if e.kind == "fall"]
    return falls


def fall_delays(room: Room, falls: Sequence[tuple[ZoneEvent, Any]]) -> list[float]:
    """For each true fall that is reported near its person, the seconds from its beginning."""
    delays = []
    for episode in (each for each in room.episodes if each.does == "fall"):
        place = room.frame(len(room) - 1).positions[episode.person][:2]
        near = [e.time_s for e, at in falls if np.hypot(*(place - at[:2])) < MATCH_M]
        delays += [time_s - episode.begins_s for time_s in near if time_s > episode.down_s][:1]
    return delays


def action_row(does: str, on: str, seeds: range) -> tuple[Any, ...]:
    episodes, reports, delays = 0, 0, []
    for seed in seeds:
        room = action_room(seed, does, on)
        falls = reported_falls(room)
        episodes, reports = episodes + len(room.episodes), reports + len(falls)
        delays += fall_delays(room, falls)
    in_time = sum(delay <= DEADLINE_S for delay in delays)
    timing = (float(np.median(delays)), max(delays)) if delays else ("", "")
    return f"{does} on the {on}", episodes, in_time, *timing, reports - len(delays)


def cost_rows() -> Iterator[tuple[Any, ...]]:
    room = Room(seed=FIRST_SEED, people=5, robots=1, duration_s=4, **FOOTAGE)
    pipeline = room.pipeline()
    results = [pipeline.step(frame.images, frame.time_s) for frame in room]
    zones = [Zone(name=f"{x}", min=(x, 0, 0), max=(x + 1, 5, 2)) for x in range(4)]
    for_people = [zone.model_copy(update={"people_only": True}) for zone in zones]
    for case, *parts in [
        ("falls alone", [], []),
        ("and four lines", [], LINES),
        ("and four zones", zones, LINES),
        ("the same, with zones for people only", for_people, LINES),
    ]:
        monitor, watch = RoomMonitor(room.grid, *parts), Stopwatch()
        for result in results:
            with watch.lap():
                monitor.update(result.volume, result.tracks)
        yield case, watch.mean_ms(skip=10)


def main() -> None:
    quick = start(__doc__)

    def seeds(count: int) -> range:
        return range(FIRST_SEED, FIRST_SEED + (max(1, count // 4) if quick else count))

    header: tuple[str, ...] = (
        *("seed", "true crossings", "counted", "counts of 8 that are exact"),
        *("clear crossings missed", "sways counted", "largest error of a net count"),
    )
    print_table("Five people and four lines, for 20 s", header, crossing_rows(seeds(6)))
    cases = [("fall", "floor", seeds(24)), *((*action, seeds(4)) for action in OTHER_ACTIONS)]
    header = ("action", "times", "falls within 3 s", "median s", "longest s", "false falls")
    print_table("Falls", header, (action_row(*case) for case in cases))
    print_table("The events stage, with six tracks", ("case", "CPU ms"), cost_rows())


if __name__ == "__main__":
    main()
