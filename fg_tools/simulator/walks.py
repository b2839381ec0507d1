"""How people and robots move: towards random goals, round each other and the furniture."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.regions import Box
from fg_tools.simulator.postures import Episode, Place, begin
from fg_tools.simulator.scenario import Action, Scenario, during

STEP_S = 0.05
SPACING_M = 0.56
"""The least distance between two centres: shoulders touch."""
WALL_GAP_M = 0.45
FURNITURE_GAP_M = 0.36
APPROACH_S = 6.0
"""How long before an action on furniture a person sets off for it."""
_TURNS = np.exp(1j * np.radians(np.arange(-180, 180, 10)))
_NOBODY = np.zeros(0, complex)


class Stance(NamedTuple):
    """One walker at one instant."""

    x: float
    y: float
    heading: float
    speed: float
    walked_m: float


class Walks:
    """Everyone's path, on a clock of its own so that it does not depend on the frame rate."""

    def __init__(self, scenario: Scenario, furniture: Mapping[str, Box]) -> None:
        self._crowd = _Crowd(scenario, furniture)
        self._states = [self._crowd.state()]

    def at(self, time_s: float) -> list[Stance]:
        """People, then robots. Before time 0 they stand where they will start."""
        step, part = divmod(max(time_s, 0.0) / STEP_S, 1)
        while len(self._states) < step + 2:
            self._crowd.advance((len(self._states) - 1) * STEP_S)
            self._states.append(self._crowd.state())
        before, after = self._states[int(step) : int(step) + 2]
        return [Stance(*row) for row in (before + part * (after - before)).tolist()]

    def episodes(self, time_s: float) -> list[Episode]:
        """The episodes that have begun by `time_s`."""
        if self._crowd.planned:
            self.at(time_s)
        return [episode for episode in self._crowd.episodes if episode.begins_s <= time_s]


class _Crowd:
    """Points on the floor are complex numbers, x + iy."""

    def __init__(self, scenario: Scenario, furniture: Mapping[str, Box]) -> None:
        self.scenario = scenario
        self.random = scenario.random("walks")
        self.blocks = [(complex(*box.min[:2]), complex(*box.max[:2])) for box in furniture.values()]
        self.furniture = furniture
        self.planned = sorted(scenario.actions, key=lambda action: action.at_s)
        self.episodes: list[Episode] = []
        self.sprawl: dict[int, Array] = {}
        """By walker, points of the floor that their body covers in an episode."""
        self.low = complex(WALL_GAP_M, WALL_GAP_M)
        self.high = complex(*scenario.room_m[:2]) - self.low
        count = scenario.people + scenario.robots
        self.position = self._starts(count)
        self.velocity = np.zeros(count, complex)
        self.pace = self.random.uniform(0.75, 1.2, count)
        self.pace[scenario.people :] *= 0.5
        self.goal = np.array([self._goal_from(start) for start in self.position], complex)
        self.heading = np.angle(self.goal - self.position)
        self.walked = np.zeros(count)
        self.rest_until = np.zeros(count)
        self.give_up_at = np.abs(self.goal - self.position) / self.pace + 3

    def state(self) -> Array:
        """(N, 5), in the order of `Stance`."""
        x, y = self.position.real, self.position.imag
        return np.stack([x, y, self.heading, np.abs(self.velocity), self.walked], axis=1)

    def advance(self, time_s: float) -> None:
        """Move everyone by one step."""
        self._act(time_s)
        wishes = [self._wish(index, time_s) for index in range(len(self.position))]
        for index, wish in enumerate(wishes):
            start = complex(self.position[index])
            velocity = self.velocity[index] + 0.2 * (wish - self.velocity[index])
            if not wish and abs(velocity) < 0.02:
                self.velocity[index] = 0
                continue
            end = self._slide(index, start + velocity * STEP_S)
            self.position[index] = end
            self.velocity[index] = velocity = (end - start) / STEP_S
            if abs(velocity) < 0.2 * abs(wish):
                self.give_up_at[index] -= 10 * STEP_S
            self.walked[index] += abs(end - start)
            turn = np.angle(velocity * np.exp(-1j * self.heading[index]))
            self.heading[index] += turn * min(0.3, 0.5 * abs(velocity))

    def _act(self, time_s: float) -> None:
        """End the episodes that are over, and begin those that are due."""
        busy = {episode.person - 1 for episode in self.episodes if time_s < episode.ends_s}
        self.sprawl = {index: points for index, points in self.sprawl.items() if index in busy}
        for index in range(self.scenario.people):
            action = self._next_action(index)
            if index in busy or action is None or time_s < action.at_s - 1e-9:
                continue
            here = complex(self.position[index])
            if action.on == "floor":
                place = Place(self._most_room(index))
            else:
                top, way = self.furniture[action.on], self._spot_for(action) - here
                if abs(way) > 0.08:
                    continue
                middle = (top.min[0] + top.max[0]) / 2 - here.real
                edge = abs(middle) - (top.max[0] - top.min[0]) / 2
                place = Place(0.0 if middle > 0 else np.pi, edge, abs(middle), top.max[2])
            random = self.scenario.random("action", len(self.episodes))
            self.episodes.append(begin(action, time_s, self.heading[index], place, random))
            self.planned.remove(action)
            reach_m = {"fall": 1.6, "lie": 1.5, "sit": 0.6}.get(action.does, 0.0)
            reach_m *= action.on == "floor"
            self.sprawl[index] = here + np.linspace(0, reach_m, 4) * np.exp(1j * place.direction)

    def _next_action(self, index: int) -> Action | None:
        return next((action for action in self.planned if action.person == index + 1), None)

    def _spot_for(self, action: Action) -> complex:
        """Where to stand before getting on furniture: at its side in x that faces the room."""
        top = self.furniture[action.on]
        x, y = np.add(top.min[:2], top.max[:2]) / 2
        if x < self.scenario.room_m[0] / 2:
            return complex(top.max[0] + FURNITURE_GAP_M + 0.02, y)
        return complex(top.min[0] - FURNITURE_GAP_M - 0.02, y)

    def _most_room(self, index: int) -> float:
        """A world angle in which a body's length of floor is as free as it can be."""
        body = self.position[index] + np.outer(_TURNS, (0.5, 0.9, 1.3, 1.6))
        intrusion = np.maximum(self._intrusion(body, self._others(self.position, index)), 0)
        choice = self.scenario.random("direction", len(self.episodes)).random(len(_TURNS))
        return float(np.angle(_TURNS[np.argmin(intrusion.sum(axis=1) + 0.05 * choice)]))

    def _others(self, positions: Array, index: int) -> Array:
        """The points that a walker must keep away from."""
        lying = [points for other, points in self.sprawl.items() if other != index]
        return np.concatenate([np.delete(positions, index), *lying])

    def _wish(self, index: int, time_s: float) -> complex:
        """The velocity that a walker would like to have."""
        scenario, here = self.scenario, complex(self.position[index])
        if index in self.sprawl:
            return 0j
        action = self._next_action(index)
        if action and action.on != "floor" and time_s > action.at_s - APPROACH_S:
            return self._approach(index, self._spot_for(action))
        if index == scenario.people - 1 and during(scenario.stand, time_s):
            return 0j
        paired = index < 2 <= scenario.people and during(scenario.together, time_s)
        if paired and index == 1:
            wish = self.velocity[0] + 2.5 * (self._beside_leader() - here)
            return self._steer(index, wish * min(1, 1.4 / (abs(wish) + 1e-9)))
        if paired and abs(self.position[1] - here) > 1.1:
            return self._steer(index, self.pace[index] * _unit(self.position[1] - here))
        if abs(self.goal[index] - here) < 0.3 or time_s > self.give_up_at[index]:
            rest_s = self.random.uniform(1, 3) * (self.random.random() < 0.3)
            self.goal[index] = self._goal_from(here)
            self.rest_until[index] = time_s + rest_s
            walk_s = abs(self.goal[index] - here) / self.pace[index]
            self.give_up_at[index] = time_s + rest_s + walk_s + 3
        if time_s < self.rest_until[index] and not paired:
            return 0j
        pace = self.pace[index] * (0.75 if paired else 1)
        return self._steer(index, pace * _unit(self.goal[index] - here))

    def _approach(self, index: int, spot: complex) -> complex:
        """The velocity that takes a walker to `spot`, round the table's end, and stops there."""
        here = complex(self.position[index])
        way = spot - here
        if abs(way) < 0.5:
            return 1.5 * way if abs(way) > 0.04 else 0j
        if table := self.furniture.get("table"):
            gap = FURNITURE_GAP_M + 0.1
            left, right, end = table.min[0] - gap, table.max[0] + gap, table.max[1] + gap
            straight = here + way * np.linspace(0, 1, 20)
            if (np.abs(straight - _clamp(straight, *self.blocks[0])) < gap / 2).any():
                # First to the far end on their own side, then across.
                on_right = (spot if here.imag > end - 0.15 else here).real > (left + right) / 2
                way = complex(right if on_right else left, end) - here
        return self._steer(index, self.pace[index] * _unit(way))

    def _beside_leader(self) -> complex:
        """The place at person 1's nearer shoulder, or behind them where the way is narrow."""
        leader, forward = self.position[0], _unit(self.goal[0] - self.position[0])
        side = 1j if ((self.position[1] - leader) / forward).imag > 0 else -1j
        spot = leader + SPACING_M * forward * side
        return spot if self._is_free(spot) else leader - SPACING_M * forward

    def _steer(self, index: int, wish: complex) -> complex:
        """`wish`, turned as little as it takes to have a clear way, and without dithering."""
        ways = _unit(wish) * _TURNS
        soon = self.position + 0.3 * self.velocity
        ahead = self.position[index] + abs(wish) * np.outer(ways, (0.3, 0.6))
        crowding = self._intrusion(ahead, self._others(soon, index)) @ (2, 1)
        merit = _TURNS.real + 0.6 * (ways.conj() * self.velocity[index]).real - 10 * crowding
        return abs(wish) * ways[np.argmax(merit)]

    def _slide(self, index: int, target: complex) -> complex:
        """The free place next to `target`, or else where the walker is."""
        others = self._others(self.position, index)
        for other in others[np.abs(others - target) < SPACING_M]:
            target = other + SPACING_M * _unit(target - other)
        for block in self.blocks:
            nearest = _clamp(target, *block)
            if abs(target - nearest) < FURNITURE_GAP_M:
                target = nearest + FURNITURE_GAP_M * _unit(target - nearest)
        target = _clamp(target, self.low, self.high)
        return target if self._is_free(target, others) else self.position[index]

    def _intrusion(self, spots: Array, others: Array, spacing_m: float = SPACING_M) -> Array:
        """How many metres too close to a wall, furniture or `others` each of `spots` is."""
        depth = np.abs(spots - _clamp(spots, self.low, self.high))
        for block in self.blocks:
            depth = np.maximum(depth, FURNITURE_GAP_M - np.abs(spots - _clamp(spots, *block)))
        nearest = np.abs(spots[..., None] - others).min(axis=-1, initial=np.inf)
        return np.maximum(depth, spacing_m - nearest)

    def _is_free(
        self, spot: complex, others: Array = _NOBODY, spacing_m: float = SPACING_M
    ) -> bool:
        return bool(self._intrusion(np.array(spot), others, spacing_m) < 1e-6)

    def _starts(self, count: int) -> Array:
        starts = _NOBODY
        for spacing_m in np.linspace(1.4, SPACING_M, 4000):
            if len(starts) == count:
                return starts
            if self._is_free(spot := self._anywhere(), starts, spacing_m):
                starts = np.append(starts, spot)
        raise InputError(f"only {len(starts)} walkers fit in this room: enlarge room_m")

    def _goal_from(self, start: complex) -> complex:
        """The farthest of a few free places, so that paths cross the room and each other."""
        spots = [self._anywhere() for _ in range(4)]
        free = [spot for spot in spots if self._is_free(spot)]
        return max(free or spots, key=lambda spot: abs(spot - start))

    def _anywhere(self) -> complex:
        low, high = self.low, self.high
        return complex(*self.random.uniform((low.real, low.imag), (high.real, high.imag)))


def _clamp(points: Any, low: complex, high: complex) -> Any:
    x = np.minimum(np.maximum(points.real, low.real), high.real)
    return x + 1j * np.minimum(np.maximum(points.imag, low.imag), high.imag)


def _unit(vector: complex) -> complex:
    return vector / abs(vector) if vector else 1 + 0j
