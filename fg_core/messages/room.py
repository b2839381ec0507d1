"""The message of the room's state: zones with their people, line counts and falls."""

from dataclasses import asdict, replace
from types import SimpleNamespace

import numpy as np

from fg_core.messages.factory import Factory, Message
from fg_core.messages.tracks import read_zones, zones_message
from fg_core.zone import LineCount, RoomState


def room_message(make: Factory, header: Message, room: RoomState) -> Message:
    """An fg3d/RoomState."""
    states = zones_message(make, header, room.zones).zones
    zones = [
        make(
            "fg3d/msg/ZoneOccupancy",
            state=state,
            person_ids=make.sequence(zone.person_ids, np.uint32),
            dwell_s=make.sequence(zone.dwell_s, np.float64),
        )
        for zone, state in zip(room.zones, states, strict=True)
    ]
    return make(
        "fg3d/msg/RoomState",
        header=header,
        zones=zones,
        lines=[make("fg3d/msg/LineCount", **asdict(line)) for line in room.lines],
        person_ids=make.sequence(room.person_ids, np.uint32),
        fallen_ids=make.sequence(room.fallen_ids, np.uint32),
        known_fraction=float(room.known_fraction),
    )


def read_room(message: Message) -> RoomState:
    """The state in an fg3d/RoomState."""
    states = read_zones(SimpleNamespace(zones=[zone.state for zone in message.zones]))
    zones = tuple(
        replace(
            state,
            person_ids=tuple(map(int, zone.person_ids)),
            dwell_s=tuple(map(float, zone.dwell_s)),
        )
        for state, zone in zip(states, message.zones, strict=True)
    )
    lines = tuple(LineCount(m.name, m.left_to_right, m.right_to_left) for m in message.lines)
    people, fallen = (tuple(map(int, ids)) for ids in (message.person_ids, message.fallen_ids))
    return RoomState(zones, lines, people, fallen, message.known_fraction)
