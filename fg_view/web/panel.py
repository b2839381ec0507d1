"""The page's text, as HTML. Every name and message is escaped by `_tag`."""

from html import escape

from fg_core.rig import Rig
from fg_core.separation import Separation
from fg_core.zone import LineCount, RoomState, ZoneEvent, ZoneState
from fg_view.pictures.drawing import ALARM, FAINT, INK, WARNING, Colour, duration
from fg_view.pictures.plan import ZONE_COLOURS
from fg_view.web.snapshot import CameraView, RoomSnapshot

LEVEL_COLOURS = {"ok": ZONE_COLOURS["clear"], "warning": WARNING, "error": ALARM}
_EVENT_WORDS = {
    "enter": "entered {}",
    "leave": "left {}",
    "lost": "was lost in {}",
    "left_to_right": "crossed {} from left to right",
    "right_to_left": "crossed {} from right to left",
    "fall": "fell in {}",
}


def zone_states(rig: Rig, room: RoomState | None) -> list[ZoneState]:
    """The state of each of the rig's zones; unknown where there is none."""
    states = {state.name: state for state in room.zones} if room else {}
    return [states.get(z.name) or ZoneState(z.name, "unknown", 0, 0, ()) for z in rig.zones]


def people_text(count: int) -> str:
    """As in "1 person" and "2 people"."""
    return f"{count} {'person' if count == 1 else 'people'}"


def headline(snapshot: RoomSnapshot) -> str:
    """What is always in view: the time, the number of people, falls, problems and robots."""
    room = snapshot.room
    rows = [_tag(snapshot.caption, FAINT)]
    if room and (room.known_fraction or room.people):
        rows.append(_tag(people_text(room.people), bold=True))
        rows.append(_tag(f"{int(100 * room.known_fraction)}% of the volume is seen", FAINT))
    else:
        rows.append(_tag("The state of the room is unknown", WARNING, bold=True))
    rows += [_tag(f"Person {i} has fallen", ALARM, True) for i in (room.fallen_ids if room else ())]
    rows += [_tag(problem, WARNING) for problem in snapshot.problems]
    return _block([*rows, *map(_robot, snapshot.separations)])


def room_details(rig: Rig, snapshot: RoomSnapshot) -> str:
    """Zones, lines and the latest events."""
    room = snapshot.room
    sections = {
        "Zones": [_zone(state) for state in zone_states(rig, room)],
        "Lines": [_line(count) for count in (room.lines if room else ())],
        "Latest events": [_event(*each) for each in reversed(snapshot.events)],
    }
    shown = [_block([_tag(title, FAINT), *rows]) for title, rows in sections.items() if rows]
    return "".join(shown) or message("No events yet. Zones and lines are made under Draw.")


def camera_health(name: str, view: CameraView) -> str:
    """A camera's name and how it is doing."""
    return _block([_tag(name, bold=True), _tag(view.health, LEVEL_COLOURS[view.level])])


def message(words: str, failed: bool = False) -> str:
    """A paragraph."""
    return _block([_tag(words, WARNING if failed else INK)])


def code(text: str) -> str:
    """Text to copy, which one click selects."""
    return _block([f'<pre style="user-select:all; overflow-x:auto">{escape(text)}</pre>'])


def _zone(state: ZoneState) -> str:
    rows = [_tag(f"{state.name}: {state.status}", ZONE_COLOURS[state.status], bold=True)]
    if state.status == "unknown":
        rows.append(_tag(f"{int(100 * state.seen_fraction)}% of it is seen"))
    if state.people:
        stays = zip(state.person_ids, state.dwell_s, strict=False)
        times = "".join(f"; person {key} for {duration(stay_s)}" for key, stay_s in stays)
        rows.append(_tag(people_text(state.people) + times))
    return "".join(rows)


def _line(count: LineCount) -> str:
    totals = f"{count.left_to_right} left to right, {count.right_to_left} right to left"
    return _tag(count.name, bold=True) + _tag(totals)


def _event(when: str, event: ZoneEvent) -> str:
    words = _EVENT_WORDS[event.kind].format(event.zone or "the room")
    return _tag(f"{when}  Track {event.track_id} {words}", ALARM if event.kind == "fall" else INK)


def _robot(separation: Separation) -> str:
    if separation.status != "ok":
        words = {"stale": "its state is out of date", "misplaced": "it is not where it says"}
        state = separation.reason or words[separation.status]
    elif separation.distance_m is None:
        state = "nothing is near"
    else:
        what = "unknown space" if separation.nearest == "unknown" else "the nearest object"
        state = f"{separation.distance_m:.2f} m to {what}"
    colour = INK if separation.speed_factor == 1 else WARNING if separation.speed_factor else ALARM
    return _tag(f"{separation.robot}: {state}, speed {separation.speed_factor:.0%}", colour)


def _tag(words: str, colour: Colour = INK, bold: bool = False) -> str:
    style = f"color:rgb{colour[::-1]}; font-weight:{600 if bold else 400}"
    return f'<div style="{style}">{escape(words)}</div>'


def _block(rows: list[str]) -> str:
    style = "padding:0 0.75em 0.6em; font-size:0.85em; overflow-wrap:anywhere"
    return f'<div style="{style}">{"".join(rows)}</div>'
