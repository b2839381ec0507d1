"""Messages of tracks and zones."""

from collections.abc import Iterable

import numpy as np

from fg_core.messages.factory import Factory, Message, time_s, xyz
from fg_core.tracks import Track2D, Track3D
from fg_core.zone import ZoneEvent, ZoneState


def tracks_2d_message(make: Factory, header: Message, tracks: Iterable[Track2D]) -> Message:
    entries = [
        make(
            "fg3d/msg/Track2D",
            box=np.array(track.box, np.float64),
            velocity=np.array(track.velocity, np.float64),
            **_history(track),
        )
        for track in tracks
    ]
    return make("fg3d/msg/Tracks2D", header=header, tracks=entries)


def read_tracks_2d(message: Message) -> list[Track2D]:
    return [
        Track2D(box=tuple(track.box), velocity=tuple(track.velocity), **_history(track))
        for track in message.tracks
    ]


def tracks_3d_message(
    make: Factory, header: Message, tracks: Iterable[Track3D], known_fraction: float
) -> Message:
    """`known_fraction` is the mean of the volume's `known`."""
    entries = [
        make(
            "fg3d/msg/Track3D",
            position=make.point(track.position),
            velocity=make.vector(track.velocity),
            extent=make.vector(track.extent),
            height=float(track.height),
            covariance=np.array(track.covariance, np.float64).reshape(9),
            **_history(track),
        )
        for track in tracks
    ]
    return make(
        "fg3d/msg/Tracks3D", header=header, known_fraction=float(known_fraction), tracks=entries
    )


def read_tracks_3d(message: Message) -> list[Track3D]:
    return [
        Track3D(
            position=xyz(track.position),
            velocity=xyz(track.velocity),
            extent=xyz(track.extent),
            height=track.height,
            covariance=np.array(track.covariance).reshape(3, 3),
            **_history(track),
        )
        for track in message.tracks
    ]


def zones_message(make: Factory, header: Message, zones: Iterable[ZoneState]) -> Message:
    entries = [
        make(
            "fg3d/msg/ZoneState",
            name=zone.name,
            status=zone.status,
            occupied_m3=float(zone.occupied_m3),
            seen_fraction=float(zone.seen_fraction),
            track_ids=make.sequence(zone.track_ids, np.uint32),
        )
        for zone in zones
    ]
    return make("fg3d/msg/ZoneStates", header=header, zones=entries)


def zone_event_message(make: Factory, header: Message, event: ZoneEvent) -> Message:
    fields = {"zone": event.zone, "track_id": int(event.track_id), "kind": event.kind}
    return make("fg3d/msg/ZoneEvent", header=header, **fields)


def read_zones(message: Message) -> list[ZoneState]:
    return [
        ZoneState(z.name, z.status, z.occupied_m3, z.seen_fraction, tuple(map(int, z.track_ids)))
        for z in message.zones
    ]


def read_zone_event(message: Message) -> ZoneEvent:
    return ZoneEvent(time_s(message), message.zone, message.track_id, message.kind)


def _history(track: Message) -> dict[str, Message]:
    """The fields that all tracks and their messages share."""
    return {
        "id": int(track.id),
        "age_s": float(track.age_s),
        "still_s": float(track.still_s),
        "coasting": bool(track.coasting),
    }
