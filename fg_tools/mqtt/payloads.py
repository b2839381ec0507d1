"""The MQTT topics of a room, and what is sent on them."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from fg_core.zone import RoomState, ZoneEvent, ZoneState

Payload = dict[str, Any]


def slugs(names: Sequence[str]) -> dict[str, str]:
    """For each name, a distinct word that can be a level of a topic and part of an entity's id."""
    plain = {name: "_".join(re.findall("[A-Za-z0-9_-]+", name))[:64] for name in names}
    uses = Counter(plain.values())
    return {
        name: word
        if word == name or (word and uses[word] == 1)
        else f"{word}_{hashlib.sha256(name.encode()).hexdigest()[:8]}".lstrip("_")
        for name, word in plain.items()
    }


class Topics:
    """The topics under `root`. `zones` and `lines` map names to theirs."""

    def __init__(self, root: str, zones: Sequence[str], lines: Sequence[str]) -> None:
        self.root = root
        self.status, self.room, self.events = (f"{root}/{t}" for t in ("status", "room", "events"))
        self.zones = {name: f"{root}/zones/{slug}" for name, slug in slugs(zones).items()}
        self.lines = {name: f"{root}/lines/{slug}" for name, slug in slugs(lines).items()}


def state_payloads(topics: Topics, room: RoomState) -> dict[str, Payload]:
    """The state by topic. A count of nobody in space that is not seen is null, not 0."""
    payloads: dict[str, Payload] = {
        topics.room: {
            "people": room.people if room.known_fraction or room.people else None,
            "fallen_ids": list(room.fallen_ids),
            "known_fraction": round(room.known_fraction, 3),
        }
    }
    payloads |= {topics.zones[z.name]: _zone(z) for z in room.zones if z.name in topics.zones}
    return payloads | {
        topics.lines[n.name]: asdict(n) for n in room.lines if n.name in topics.lines
    }


def _zone(zone: ZoneState) -> Payload:
    return {
        "name": zone.name,
        "status": zone.status,
        "people": zone.people if zone.status != "unknown" or zone.people else None,
        "person_ids": list(zone.person_ids),
        "dwell_s": [round(dwell_s, 1) for dwell_s in zone.dwell_s],
        "occupied_m3": round(zone.occupied_m3, 4),
        "seen_fraction": round(zone.seen_fraction, 3),
    }


def without_measurements(payload: Payload) -> Payload:
    """The part of a state whose change is sent at once. The rest changes in every frame."""
    measurements = ("dwell_s", "occupied_m3", "seen_fraction", "known_fraction")
    return {key: value for key, value in payload.items() if key not in measurements}


def event_payload(event: ZoneEvent) -> Payload:
    """Home Assistant's event entity needs the key `event_type`."""
    return {
        "event_type": event.kind,
        "zone": event.zone,
        "id": event.track_id,
        "time": event.time_s,
    }
