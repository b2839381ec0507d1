"""Home Assistant's MQTT discovery: one device for the room, with entities for zones and lines.

Names from the rig go only into `name`, never into a template. A template that gives `None` makes
its entity unknown.
"""

from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from typing import get_args

from fg_core.zone import EventKind
from fg_tools.mqtt.payloads import Payload, Topics, slugs

_OCCUPANCY = "{{ {'occupied': 'ON', 'clear': 'OFF'}.get(value_json.status) }}"
_PEOPLE = {"value_template": "{{ value_json.people }}", "state_class": "measurement"}
_LONGEST_STAY = "{{ None if value_json.people is none else (value_json.dwell_s + [0]) | max }}"
_FALLEN = "{{ 'ON' if value_json.fallen_ids else None if value_json.people is none else 'OFF' }}"


def discovery_payloads(prefix: str, topics: Topics, expire_after_s: int) -> dict[str, Payload]:
    """The configuration of each entity, by its discovery topic."""
    node = slugs([topics.root])[topics.root]
    try:
        release = {"sw_version": version("fg3d")}
    except PackageNotFoundError:  # A colcon build leaves no package metadata.
        release = {}
    shared = {
        "device": {"identifiers": [f"fg3d:{topics.root}"], "name": topics.root, "model": "fg3d"}
        | release,
        "origin": {"name": "fg3d"} | release,
        "availability_topic": topics.status,
    }
    # The last will is lost if the broker dies together with fg3d, so states also expire.
    return {
        f"{prefix}/{component}/{node}/{key}/config": shared
        | {"unique_id": f"fg3d:{topics.root}:{key}", **options}
        | ({} if component == "event" else {"expire_after": expire_after_s})
        for component, key, options in _entities(topics)
    }


def _entities(topics: Topics) -> Iterator[tuple[str, str, Payload]]:
    """The component, a key that is unique in the room, and the options of each entity."""

    def entity(name: str, topic: str, **options: object) -> Payload:
        return {"name": name, "state_topic": topic, **options}

    yield "sensor", "people", entity("People", topics.room, **_PEOPLE)
    fall = entity("Fall", topics.room, value_template=_FALLEN, device_class="safety")
    yield "binary_sensor", "fall", fall
    yield "event", "events", entity("Events", topics.events, event_types=get_args(EventKind), qos=1)
    for name, topic in topics.zones.items():
        slug = topic.rpartition("/")[2]
        occupancy = entity(name, topic, value_template=_OCCUPANCY, device_class="occupancy")
        yield "binary_sensor", f"occupancy_{slug}", occupancy
        yield "sensor", f"people_{slug}", entity(f"{name} people", topic, **_PEOPLE)
        stay = entity(f"{name} longest stay", topic, value_template=_LONGEST_STAY)
        yield (
            "sensor",
            f"stay_{slug}",
            stay | {"device_class": "duration", "unit_of_measurement": "s"},
        )
    for name, topic in topics.lines.items():
        for direction in ("left_to_right", "right_to_left"):
            count = entity(
                f"{name} {direction.replace('_', ' ')}",
                topic,
                value_template=f"{{{{ value_json.{direction} }}}}",
                # Home Assistant then takes the drop to 0 at a restart as a new cycle.
                state_class="total_increasing",
            )
            yield "sensor", f"{direction}_{topic.rpartition('/')[2]}", count
