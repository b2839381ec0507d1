"""web_node: the graph's outputs in; a web page out."""

from typing import Any

from fg_core.errors import InputError
from fg_core.topics import ROOM_IS_EMPTY
from fg_ros.graph import Graph, Process
from fg_ros.interfaces import interface
from fg_ros.node import GraphNode, every
from fg_ros.parameters import Parameters
from fg_ros.room_feed import RoomFeed
from fg_ros.service_calls import call_all
from fg_ros.watchdog import Watchdog
from fg_view.web.page import RoomPage
from fg_view.web.server import HEARTBEAT_S
from fg_view.web.snapshot import RoomSnapshot

_ANSWER_S = 15.0


class GraphServices:
    """The page's jobs, as calls of the fusion node's services. Each blocks until it is answered."""

    def __init__(self, node: GraphNode) -> None:
        self._node = node.side
        self._made: dict[str, Any] = {}

    def vouch(self) -> str:
        self._call(ROOM_IS_EMPTY)
        return "the cameras take this for the empty room."

    def accept(self, track_id: int) -> str:
        self._call("accept_track", "fg3d/srv/AcceptTrack", track_id=track_id)
        return f"thing {track_id} is now part of the room."

    def release_accepted(self) -> str:
        self._call("release_accepted")
        return "no thing is accepted any more."

    def _call(self, name: str, kind: str = "std_srvs/srv/Trigger", **fields: Any) -> None:
        if name not in self._made:
            self._made[name] = self._node.create_client(interface(kind), name)
        client = self._made[name]
        if failures := call_all({name: (client, client.srv_type.Request(**fields))}, _ANSWER_S):
            raise InputError(failures[name])


class WebNode(GraphNode):
    """It subscribes only while a browser is open, and then best effort, so it delays nothing."""

    def __init__(self, graph: Graph, process: Process) -> None:
        super().__init__(graph, process)
        self._rig = graph.rig
        self._sync = Parameters(self, "sync", graph.rig.settings.sync)
        settings = Parameters(self, "web", graph.rig.settings.web).value
        self._page = RoomPage(graph.rig, settings, GraphServices(self))
        self._feed: RoomFeed | None = None
        # Not through the logger: /rosout would hand the token to the whole network.
        print(f"Open {self._page.url} in a browser.", flush=True)
        every(self, 1 / settings.rate_hz, self._redraw)
        every(self, HEARTBEAT_S / 2, self._page.heartbeat)

    def _redraw(self) -> None:
        if self._page.is_open:
            self._feed = self._feed or RoomFeed(self, self._rig, Watchdog(self, self._sync))
            self._page.show(self._feed.snapshot())
        elif self._feed:
            self._feed.close()
            self._feed = None
            # The next browser is first sent the last scene.
            self._page.show(RoomSnapshot())

    def before_closing(self) -> None:
        self._page.close()
        if self._feed:
            self._feed.close()


NODE = WebNode
