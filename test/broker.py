"""A real Mosquitto on loopback, and a client that records all that it publishes."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import time

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
NO_MOSQUITTO = "needs Mosquitto: apt install mosquitto"


def wait_until(condition, meanwhile=lambda: None, limit_s=60):
    deadline_s = time.monotonic() + limit_s
    while not condition():
        assert time.monotonic() < deadline_s, "timed out"
        meanwhile()
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Broker:
    """`port` is open to all. `listener` holds the lines of a second one, at `second_port`."""

    def __init__(self, folder, listener=()):
        self.port, self.second_port, self._config = free_port(), free_port(), folder / "broker.conf"
        lines = [f"user {getpass.getuser()}", "per_listener_settings true"]
        lines += [f"listener {self.port} 127.0.0.1", "allow_anonymous true"]
        lines += [f"listener {self.second_port} 127.0.0.1", *listener] if listener else []
        self._config.write_text("\n".join(lines) + "\n")
        self._clients = []
        self.start()

    def start(self):
        self.process = subprocess.Popen([MOSQUITTO, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_until(self._answers)

    def stop(self):
        self.process.kill()
        self.process.wait()
        for client in self._clients:
            client.disconnect()

    def listen(self):
        listener = Listener(self.port)
        self._clients.append(listener.client)
        return listener

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Listener:
    def __init__(self, port):
        self.messages, subscribed = [], []
        client = self.client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.on_message = lambda _, __, message: self.messages.append(message)
        client.connect("127.0.0.1", port)
        client.loop_start()
        wait_until(lambda: subscribed)

    def on(self, topic):
        """The payloads so far, parsed if they are JSON objects."""
        texts = [each.payload.decode() for each in list(self.messages) if each.topic == topic]
        return [json.loads(text) if text.startswith("{") else text for text in texts]

    def last(self, topic):
        return (self.on(topic) or [None])[-1]
