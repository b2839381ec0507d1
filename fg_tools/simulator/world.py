"""What is in the simulated room at any time, and the cameras that look at it."""

from functools import cached_property

from fg_core.arrays import Image
from fg_core.grid import Grid
from fg_tools.simulator import layout, scenery
from fg_tools.simulator.bodies import Body, Person, parcel, robot
from fg_tools.simulator.postures import Episode
from fg_tools.simulator.renderer import Renderer
from fg_tools.simulator.scenario import Scenario, during
from fg_tools.simulator.sensor import Sensor
from fg_tools.simulator.walks import Walks


class World:
    """The geometry, people and cameras of a scenario. Override `bodies` to add to what moves."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        top = (*scenario.room_m[:2], scenario.grid_height_m)
        self.grid = Grid.spanning((0.0, 0.0, 0.0), top, scenario.voxel_size)
        self.cameras = layout.place_cameras(scenario)
        self.furniture = layout.place_furniture(scenario)
        """The boxes of the `table`, `bed` and `chair` that there are; the first is the top."""
        self.table = self.furniture.get("table", ())
        self.box = layout.place_box(scenario) if scenario.box else None
        self.people = [Person(scenario, index) for index in range(scenario.people)]
        tops = {name: boxes[0] for name, boxes in self.furniture.items()}
        self.walks = Walks(scenario, tops | ({"box": self.box} if self.box else {}))
        self.sensor = Sensor(scenario)
        self._renderers: dict[tuple[int, bool], Renderer] = {}

    @property
    def episodes(self) -> list[Episode]:
        """When each of the scenario's `actions` really happened, in order of beginning."""
        return self.walks.episodes(self.scenario.duration_s)

    def bodies(self, time_s: float) -> list[Body]:
        """Everything in the room that does not belong to it."""
        scenario, stances = self.scenario, self.walks.at(time_s)
        present = time_s >= 0 and during(scenario.present, time_s)
        waiting = scenario.present is not None and time_s < max(scenario.present[0], 0)
        ongoing = {e.person: e for e in self.walks.episodes(time_s) if time_s < e.ends_s}
        bodies = []
        for person in self.people if present else self.people[: scenario.ghosts * waiting]:
            episode = ongoing.get(person.id)
            if episode is None or episode.does != "leave":
                bodies.append(person.posed(stances[person.id - 1], episode, time_s))
        if present:
            bodies += [robot(k + 1, stances[k]) for k in range(scenario.people, len(stances))]
        if self.box and during(scenario.box, time_s):
            bodies.append(parcel(len(stances) + 1, self.box))
        return bodies

    def renderer(self, camera: int, time_s: float) -> Renderer:
        """The renderer of one camera, where that points at `time_s`."""
        bumped = camera == self.scenario.faulty_camera and during(self.scenario.bumped, time_s)
        if (camera, bumped) not in self._renderers:
            placed = layout.bump(self.cameras[camera]) if bumped else self.cameras[camera]
            self._renderers[camera, bumped] = Renderer(
                self.scenario, placed, self._surfaces, self.furniture
            )
        return self._renderers[camera, bumped]

    @cached_property
    def _surfaces(self) -> list[Image]:
        top = (*self.table[0].min[:2], *self.table[0].max[:2]) if self.table else None
        return scenery.paint_surfaces(self.scenario, top)
