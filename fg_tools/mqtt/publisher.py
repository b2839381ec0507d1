"""The connection to the broker."""

import json
import math
import os
import ssl
import sys
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from fg_core.errors import InputError
from fg_core.extras import require_extra
from fg_core.rig import Rig
from fg_core.zone import RoomState, ZoneEvent
from fg_tools.mqtt import payloads
from fg_tools.mqtt.home_assistant import discovery_payloads
from fg_tools.mqtt.payloads import Payload, Topics

PASSWORD_VARIABLE = "FG3D_MQTT_PASSWORD"
REPEAT_S = 5
"""States are not retained, so that no `clear` outlives fg3d. They are repeated instead."""
KEEPALIVE_S = 5
"""A broker sends the last will after one and a half times this without a sign of life."""
MAX_RETRY_S = 10
MAX_EVENT_AGE_S = 60
"""Events wait this long for a broker that is down. Later, they would only mislead automations."""
MAX_WAITING_EVENTS = 1000
_CLOSE_S = 1.0


class MqttPublisher:
    """Publishes a rig's room to the broker that its settings name.

    Connecting and reconnecting happen on a thread of their own, so no method waits for the broker.
    `root` starts every topic unless `mqtt.topic` is set.
    """

    def __init__(self, rig: Rig, root: str = "fg3d") -> None:
        require_extra("mqtt")
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        settings = self._settings = rig.settings.mqtt
        if not settings.host:
            raise InputError("set mqtt.host to the broker's name or address")
        names = [zone.name for zone in rig.zones], [line.name for line in rig.lines]
        self.topics = Topics(settings.topic or root, *names)
        self.problem: str | None = "not connected yet"
        """Why nothing reaches the broker; None while connected."""
        self._sent: dict[str, Payload] = {}
        self._repeat_s = -math.inf
        self._events: deque[tuple[float, ZoneEvent]] = deque(maxlen=MAX_WAITING_EVENTS)

        # Under a fixed id, a restart ends the old session, whose will would otherwise come late.
        client = self._client = Client(CallbackAPIVersion.VERSION2, f"fg3d:{self.topics.root}")
        password = os.environ.get(PASSWORD_VARIABLE) or None
        if password and not settings.username:
            raise InputError(f"{PASSWORD_VARIABLE} is set, so give mqtt.username too")
        client.username_pw_set(settings.username or None, password)
        tls = settings.tls or bool(settings.ca_file)
        if tls:
            client.tls_set_context(_tls_context(settings.ca_file))
        client.will_set(self.topics.status, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, MAX_RETRY_S)
        client.max_queued_messages_set(MAX_WAITING_EVENTS)
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_disconnect, client.on_message = self._on_disconnect, self._on_home_assistant
        client.connect_async(settings.host, settings.port or (8883 if tls else 1883), KEEPALIVE_S)
        client.loop_start()

    def publish(self, room: RoomState, events: Iterable[ZoneEvent] = ()) -> None:
        """Send the states that have changed or are due again, and the events."""
        now_s = time.monotonic()
        if self.problem is None:
            if repeat := now_s >= self._repeat_s:
                self._repeat_s, self._sent = now_s + REPEAT_S, {}
            for topic, payload in payloads.state_payloads(self.topics, room).items():
                if self._sent.get(topic) != (essence := payloads.without_measurements(payload)):
                    self._sent[topic] = essence
                    self._client.publish(topic, json.dumps(payload))
            # After the states, so that an old state never shows as available.
            if repeat:
                self._client.publish(self.topics.status, "online", retain=True)
        self.publish_events(events)

    def publish_events(self, events: Iterable[ZoneEvent]) -> None:
        """Send events, after any that have waited for the broker."""
        now_s = time.monotonic()
        self._events.extend((now_s, event) for event in events)
        while self._events and self.problem is None:
            queued_s, event = self._events.popleft()
            if now_s - queued_s <= MAX_EVENT_AGE_S:
                text = json.dumps(payloads.event_payload(event))
                self._client.publish(self.topics.events, text, qos=1)

    def publish_offline(self) -> None:
        """Say that there is no current state, until the next `publish`."""
        self._client.publish(self.topics.status, "offline", retain=True)
        self._repeat_s = -math.inf

    def close(self) -> None:
        """Say offline, since a broker sends no will after an orderly end, and disconnect."""
        with suppress(RuntimeError):  # Not connected: the will has said it.
            last = self._client.publish(self.topics.status, "offline", retain=True)
            last.wait_for_publish(_CLOSE_S)
        self._client.disconnect()

    def _on_connect(self, client: Any, _data: Any, _flags: Any, reason: Any, _more: Any) -> None:
        if reason.is_failure:
            self.problem = (
                f"the broker refuses the connection ({reason}): check mqtt.username and "
                f"{PASSWORD_VARIABLE}"
            )
            return
        self.publish_offline()
        if prefix := self._settings.discovery_prefix:
            client.subscribe(f"{prefix}/status")
            self._announce()
        self.problem = None

    def _on_connect_fail(self, *_: Any) -> None:
        # paho passes no cause, but calls this while it handles the exception.
        self.problem = f"cannot connect to {self._settings.host}: {sys.exception()}"

    def _on_disconnect(self, *_: Any) -> None:
        if self.problem in (None, "not connected yet"):
            self.problem = "the broker closed the connection; if it needs TLS, set mqtt.tls"

    def _on_home_assistant(self, _client: Any, _data: Any, message: Any) -> None:
        """Home Assistant has started, and knows no state yet."""
        if message.payload == b"online":
            self._announce()
            self._repeat_s = -math.inf

    def _announce(self) -> None:
        configs = discovery_payloads(self._settings.discovery_prefix, self.topics, 3 * REPEAT_S)
        for topic, config in configs.items():
            self._client.publish(topic, json.dumps(config), retain=True)


def _tls_context(ca_file: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file or None)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"mqtt.ca_file {ca_file}: {cause}") from None
