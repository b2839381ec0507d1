"""MQTT against a real Mosquitto on loopback."""

import json
import re
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, closing
from dataclasses import replace

import jinja2
import pytest
from broker import MOSQUITTO, NO_MOSQUITTO, Broker, wait_until
from view import rooms

from fg_core.errors import InputError
from fg_core.settings import Settings
from fg_core.validation import validate
from fg_core.zone import ZoneEvent
from fg_tools.mqtt import MqttPublisher
from fg_tools.mqtt.home_assistant import discovery_payloads
from fg_tools.mqtt.payloads import Topics, slugs, state_payloads

RIG = rooms.rig()
CELL = "fg3d/zones/robot_cell"
CLEAR, OCCUPIED = rooms.room_state("clear"), rooms.room_state("occupied", crossings=2)
FALL = ZoneEvent(12.5, "robot cell", 1, "fall")


@pytest.fixture
def stack(monkeypatch):
    monkeypatch.delenv("FG3D_MQTT_PASSWORD", raising=False)
    with ExitStack() as stack:
        yield stack


def start_broker(stack, folder, listener=()):
    if not MOSQUITTO:
        pytest.skip(NO_MOSQUITTO)
    broker = Broker(folder, listener)
    stack.callback(broker.stop)
    return broker


@pytest.fixture
def broker(stack, tmp_path):
    return start_broker(stack, tmp_path)


def publisher_for(stack, port, **options):
    settings = validate(Settings, {"mqtt": {"host": "127.0.0.1", "port": port, **options}})
    return stack.enter_context(closing(MqttPublisher(replace(RIG, settings=settings))))


def until_online(publisher, heard, room=CLEAR):
    wait_until(lambda: heard.last("fg3d/status") == "online", lambda: publisher.publish(room))


def test_states_counts_and_events_arrive_as_json_and_only_changes_are_sent(stack, broker):
    heard, publisher = broker.listen(), publisher_for(stack, broker.port)
    until_online(publisher, heard)
    for _ in range(50):
        publisher.publish(OCCUPIED)
    publisher.publish_events([FALL])
    wait_until(lambda: heard.last("fg3d/events"))
    assert heard.on("fg3d/events") == [
        {"event_type": "fall", "zone": "robot cell", "id": 1, "time": 12.5}
    ]
    assert heard.last(CELL) == {
        "name": "robot cell",
        "status": "occupied",
        "people": 1,
        "person_ids": [1],
        "dwell_s": [12.5],
        "occupied_m3": 0.1,
        "seen_fraction": 1.0,
    }
    assert heard.last("fg3d/lines/door") == {"name": "door", "left_to_right": 2, "right_to_left": 0}
    assert len(heard.on(CELL)) <= 4


@pytest.mark.parametrize("end", ["closed", "no data", "connection cut"])
def test_a_dead_fg3d_reads_offline_and_leaves_no_clear_behind(stack, broker, end):
    heard, publisher = broker.listen(), publisher_for(stack, broker.port)
    until_online(publisher, heard)
    if end == "closed":
        publisher.close()
    elif end == "no data":
        publisher.publish_offline()
    else:
        # As when the process is killed: nothing more is sent, so only the will can say it.
        publisher._client.reconnect_delay_set(600, 600)
        publisher._client.socket().shutdown(socket.SHUT_RDWR)
    wait_until(lambda: heard.last("fg3d/status") == "offline")
    later = broker.listen()
    later.client.publish("end", "of the retained messages")
    wait_until(lambda: later.last("end"))
    ours = {m.topic: m.payload for m in later.messages if m.topic.startswith("fg3d/")}
    assert ours == {"fg3d/status": b"offline"}


@pytest.mark.slow
def test_it_reconnects_and_delivers_the_events_that_waited(stack, broker):
    publisher = publisher_for(stack, broker.port)
    until_online(publisher, broker.listen())
    broker.stop()
    wait_until(lambda: "refused" in (publisher.problem or ""))
    publisher.publish(OCCUPIED, [FALL])
    broker.start()
    heard = broker.listen()
    until_online(publisher, heard, OCCUPIED)
    wait_until(lambda: heard.last("fg3d/events"))
    assert (heard.last(CELL)["status"], len(heard.on("fg3d/events"))) == ("occupied", 1)
    assert heard.last("homeassistant/binary_sensor/fg3d/occupancy_robot_cell/config")


def test_a_broker_that_hangs_holds_nothing_up(stack, broker):
    publisher = publisher_for(stack, broker.port)
    until_online(publisher, broker.listen())
    broker.process.send_signal(signal.SIGSTOP)
    stack.callback(broker.process.send_signal, signal.SIGCONT)
    slowest_s = 0
    for index in range(1500):
        began_s = time.monotonic()
        publisher.publish((CLEAR, OCCUPIED)[index % 2], [FALL])
        slowest_s = max(slowest_s, time.monotonic() - began_s)
    assert slowest_s < 3
    assert len(publisher._client._out_messages) <= 1000


def test_all_is_sent_again_when_home_assistant_starts(stack, broker):
    heard, publisher = broker.listen(), publisher_for(stack, broker.port, topic="/home/hall/")
    wait_until(lambda: heard.last("home/hall/room"), lambda: publisher.publish(CLEAR))
    heard.client.publish("homeassistant/status", "online")
    wait_until(lambda: len(heard.on("homeassistant/sensor/home_hall/people/config")) == 2)
    wait_until(lambda: len(heard.on("home/hall/room")) > 1, lambda: publisher.publish(CLEAR))


def test_tls_checks_the_broker_and_the_password_comes_from_the_environment(
    stack, tmp_path, monkeypatch
):
    if not (shutil.which("openssl") and shutil.which("mosquitto_passwd")):
        pytest.skip(f"{NO_MOSQUITTO} openssl")
    key, certificate, passwords = (str(tmp_path / n) for n in ("key.pem", "cert.pem", "passwords"))
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "room", "s3cret"], check=True)
    listener = [f"certfile {certificate}", f"keyfile {key}", f"password_file {passwords}"]
    broker = start_broker(stack, tmp_path, listener)

    for password, options, cause in [
        ("s3cret", {"tls": True}, "certificate verify failed"),
        ("s3cret", {"ca_file": certificate, "host": "localhost"}, "Hostname mismatch"),
        ("s3cret", {}, "set mqtt.tls"),
        ("wr0ng", {"ca_file": certificate}, "check mqtt.username and FG3D_MQTT_PASSWORD"),
    ]:
        monkeypatch.setenv("FG3D_MQTT_PASSWORD", password)
        refused = publisher_for(stack, broker.second_port, username="room", **options)
        wait_until(lambda r=refused, cause=cause: cause in r.problem)
        assert password not in refused.problem
        refused.close()
    monkeypatch.setenv("FG3D_MQTT_PASSWORD", "s3cret")
    publisher = publisher_for(stack, broker.second_port, username="room", ca_file=certificate)
    until_online(publisher, broker.listen())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "mqtt://room:s3cret@localhost"}, "only a name or an address"),
        ({"host": "localhost:1883"}, "mqtt.port"),
        ({"password": "s3cret"}, "unknown key"),
        ({"topic": "home/#"}, "cannot hold"),
        ({"ca_file": "/no/such.pem"}, "No such file"),
        ({"ca_file": __file__}, "no PEM certificate"),
    ],
)
def test_bad_settings_are_refused_without_repeating_a_password(stack, options, message):
    with pytest.raises(InputError, match=message) as refusal:
        publisher_for(stack, 1, **options)
    assert "s3cret" not in str(refusal.value)


def entity_states(room):
    """What Home Assistant's entities would read, by their names."""
    topics = Topics("fg3d", [zone.name for zone in RIG.zones], ["door"])
    states = json.loads(json.dumps(state_payloads(topics, room)))
    return {
        config["name"]: jinja2.Template(
            config["value_template"], undefined=jinja2.StrictUndefined
        ).render(value_json=states[config["state_topic"]])
        for config in discovery_payloads("homeassistant", topics, 15).values()
        if "value_template" in config
    }


@pytest.mark.parametrize(
    ("status", "expected"),
    [("clear", ["OFF", "0", "0"]), ("occupied", ["ON", "1", "12.5"]), ("unknown", ["None"] * 3)],
)
def test_home_assistant_reads_a_zone_as_clear_only_if_it_is(status, expected):
    states = entity_states(rooms.room_state(status, crossings=3))
    assert [states[f"robot cell{what}"] for what in ("", " people", " longest stay")] == expected
    assert (states["door left to right"], states[rooms.ODD_NAME]) == ("3", "OFF")


def test_home_assistant_reads_a_fall_and_an_unseen_room():
    blind = replace(CLEAR, person_ids=(), known_fraction=0)
    states = [entity_states(room) for room in (CLEAR, replace(CLEAR, fallen_ids=(1,)), blind)]
    assert [(s["Fall"], s["People"]) for s in states] == [("OFF", "1"), ("ON", "1"), ("None",) * 2]


def test_any_names_give_distinct_and_valid_discovery_topics():
    names = ["a b", "a_b", "a/b", "厨房", "客厅", "#", "x" * 500, "x" * 501, rooms.ODD_NAME]
    assert slugs(names)["a_b"] == "a_b"
    configs = discovery_payloads("homeassistant", Topics("my home/hall", names, names), 15)
    assert len({config["unique_id"] for config in configs.values()}) == 3 + 5 * len(names)
    for topic, config in configs.items():
        assert re.fullmatch(r"homeassistant/\w+/[\w-]+/[\w-]+/config", topic, re.ASCII)
        assert config["availability_topic"] == "my home/hall/status"
