"""mqtt_node: the room's state and events in; MQTT out."""

from fg_core import messages
from fg_core.messages import Message
from fg_ros.diagnostics import WARN, Status
from fg_ros.graph import Graph, Process
from fg_ros.interfaces import OUTPUT_DEPTH, interface
from fg_ros.node import StageNode
from fg_ros.watchdog import Watchdog
from fg_tools.mqtt import MqttPublisher


class MqttNode(StageNode):
    """It only subscribes, so the other nodes never wait for the broker."""

    def __init__(self, graph: Graph, process: Process) -> None:
        super().__init__(graph, process)
        self._watchdog = Watchdog(self, self.sync)
        self._mqtt = MqttPublisher(graph.rig, self.get_namespace().strip("/") or "fg3d")
        self.create_subscription(
            interface("fg3d/msg/RoomState"), "room", self._on_room, OUTPUT_DEPTH
        )
        self.create_subscription(interface("fg3d/msg/ZoneEvent"), "events", self._on_event, 1000)
        self.start()

    def _on_room(self, message: Message) -> None:
        self._watchdog.feed(messages.stamp_ns(message))
        self._room = messages.read_room(message)
        self._mqtt.publish(self._room)

    def _on_event(self, message: Message) -> None:
        self._mqtt.publish_events([messages.read_zone_event(message)])

    def tick(self) -> None:
        was_stale = self._watchdog.stale
        self._watchdog.overdue()
        if not self._watchdog.stale:
            self._mqtt.publish(self._room)
        elif not was_stale:
            self._mqtt.publish_offline()

    def statuses(self, elapsed_s: float) -> list[Status]:
        if problem := self._mqtt.problem:
            return [Status("mqtt", WARN, "no broker", problem, log_after_s=0)]
        return [Status("mqtt")]

    def before_closing(self) -> None:
        self._mqtt.close()


NODE = MqttNode
