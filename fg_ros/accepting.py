"""The fusion node's services that take things into the background, and release them."""

import threading
from dataclasses import replace
from typing import Any

from rclpy.wait_for_message import wait_for_message

from fg_core import messages
from fg_core.errors import InputError
from fg_core.tracks import Track3D
from fg_core.volume import Volume
from fg_ros.interfaces import interface
from fg_ros.node import GraphNode
from fg_volumetric import Fusion

_WAIT_S = 5.0


class AcceptServices:
    """They run on the node's second thread. Hold `lock` while fusing, and then set `volume`."""

    def __init__(self, node: GraphNode, fusion: Fusion, volume: Volume) -> None:
        self._node, self._fusion = node, fusion
        self.lock, self.volume = threading.Lock(), volume
        for kind, name, callback in (
            ("fg3d/srv/AcceptTrack", "accept_track", self._accept),
            ("std_srvs/srv/Trigger", "release_accepted", self._release),
        ):
            node.side.create_service(interface(kind), node.resolve_service_name(name), callback)

    def _accept(self, request: Any, response: Any) -> Any:
        try:
            tracks = self._next_tracks()
            with self.lock:
                self._fusion.accept(self.volume, tracks, request.track_id, request.force)
        except InputError as error:
            response.success, response.message = False, str(error)
        else:
            response.success, response.message = True, f"track {request.track_id} is background"
            self._node.get_logger().info(response.message)
        return response

    def _release(self, _: Any, response: Any) -> Any:
        with self.lock:
            self._fusion.release_accepted()
        response.success, response.message = True, "nothing is accepted any more"
        return response

    def _next_tracks(self) -> list[Track3D]:
        """Fetched when needed, so that a node with no use for tracks pays nothing for them."""
        tracks = messages.read_tracks_3d(self._next("tracks", "fg3d/msg/Tracks3D"))
        people = set(self._next("room", "fg3d/msg/RoomState").person_ids)
        return [replace(each, kind="person" if each.id in people else "thing") for each in tracks]

    def _next(self, topic: str, kind: str) -> Any:
        topic = self._node.resolve_topic_name(topic)
        came, message = wait_for_message(
            interface(kind), self._node.side, topic, time_to_wait=_WAIT_S
        )
        if not came:
            raise InputError(f"nothing came on {topic}: is the tracker node running?")
        return message
