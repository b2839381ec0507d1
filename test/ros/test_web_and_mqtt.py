"""The web and MQTT nodes in a real graph, with a real browser and a real broker."""

import re

import pytest
from broker import MOSQUITTO, NO_MOSQUITTO, Broker, free_port
from browser import CHROMIUM, NO_CHROMIUM, chromium, open_tab, running, screenshot
from playwright.sync_api import expect
from ros.siblings import sibling_process
from ros.site import LIVE, Site
from ros.support import Feeder, diagnosis, sets

from fg_core import messages
from fg_tools.simulator import Room

ROOM_STATE = "fg3d/msg/RoomState"
ZONES = [{"name": "middle", "min": [0.2, 0.2, 0], "max": [3.8, 5.0, 1.8], "min_seen": 0.9}]
EMPTY, WITH_BOX = range(250), range(250, 500)
SMALL = {"cameras": 4, "size": (256, 192), "voxel_size": 0.06, "seed": 1}


@pytest.mark.slow
def test_a_crossing_reaches_ros_and_mqtt_and_a_dead_node_reads_offline(tmp_path, request):
    if not MOSQUITTO:
        pytest.skip(NO_MOSQUITTO)
    broker = Broker(tmp_path)
    request.addfinalizer(broker.stop)
    room = Room.calm(people=1, **SMALL)
    before, at, after = (room.frame(index).positions[1][:2] for index in (25, 35, 45))
    across = (after - before)[::-1] * (1, -1) * 2
    line = {"name": "door", "from": (at - across).tolist(), "to": (at + across).tolist()}
    options = sets(**{"mqtt.host": "127.0.0.1", "mqtt.port": broker.port, "sync.stale_s": 5})
    with Site() as site:
        heard, states = broker.listen(), site.listen("/fg3d/room", ROOM_STATE)
        feeder = Feeder(site, tmp_path, room, lambda rig: rig.update(zones=ZONES, lines=[line]))
        feeder.start(command=[*LIVE, feeder.rig_path, *options])
        site.wait(lambda: heard.last("fg3d/status") == "online")
        feeder.run(60)
        state = messages.read_room(feeder.answer(states))
        assert (state.person_ids, state.lines[0].right_to_left) == ((1,), 1)
        assert state.zones[0].dwell_s[0] > 1
        site.wait(lambda: heard.last("fg3d/lines/door")["right_to_left"] == 1)
        site.wait(lambda: "right_to_left" in [e["event_type"] for e in heard.on("fg3d/events")])
        assert "occupied" in [zone["status"] for zone in heard.on("fg3d/zones/middle")]

        count = len(heard.on("fg3d/status"))
        sibling_process(site, "mqtt").kill()
        site.wait(lambda: "offline" in heard.on("fg3d/status")[count:])
        site.wait(lambda: heard.last("fg3d/status") == "online")
        tracker = site.node_processes()["tracker"]
        tracker.suspend()
        try:
            site.wait(lambda: heard.last("fg3d/status") == "offline")
        finally:
            tracker.resume()

        broker.stop()
        diagnosis(site, "fg3d/mqtt: mqtt", "no broker")
        feeder.run(3)


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason=NO_CHROMIUM)
def test_the_live_page_does_the_daily_jobs_and_subscribes_only_while_it_is_open(tmp_path):
    def without_backgrounds(rig):
        rig["zones"] = ZONES
        for camera in rig["cameras"]:
            del camera["background"]

    room, port = Room.calm(people=0, box=10, **SMALL), free_port()
    options = sets(**{"web.port": port, "web.rate_hz": 1, "sync.stale_s": 5})
    with Site() as site, chromium() as browser:
        feeder = Feeder(site, tmp_path, room, without_backgrounds)
        feeder.start(command=[*LIVE, feeder.rig_path, "--web", *options])
        site.wait(lambda: site.node.count_services("/fg3d/web/get_parameters"))
        assert site.node.count_subscribers("/fg3d/room") == 0

        frames = [EMPTY]

        def play(stop):
            while not stop.wait(0.1):
                if feeder.index + 1 not in frames[-1]:
                    feeder.index = frames[-1][0]
                feeder.step()

        with running(play), open_tab(browser, f"http://localhost:{port}/") as tab:

            def do_job(button, answer, outcome):
                tab.get_by_role("tab", name="Jobs").click()
                tab.get_by_role("button", name=button).click()
                tab.get_by_role("button", name=answer).click()
                expect(tab.get_by_text(re.compile("^(Done|Not done)"))).to_contain_text(outcome)
                screenshot(tab, f"live-{button}")
                tab.get_by_role("tab", name="Room").click()
                expect(tab.get_by_text("middle: clear")).to_be_visible()

            expect(tab.get_by_text("confirm, under Jobs, that the room is empty")).to_be_visible()
            expect(tab.get_by_text("middle: unknown")).to_be_visible()
            do_job("The room is empty", "Yes, nobody is in it", "take this for the empty room")

            frames.append(WITH_BOX)
            site.wait(lambda: feeder.index > WITH_BOX[60])
            expect(tab.get_by_text("middle: occupied")).to_be_visible()
            do_job("Accept into the background", "Yes, accept it", "is now part of the room")

            tab.get_by_role("tab", name="Cameras").click()
            expect(tab.locator("img:visible")).to_have_count(4)
            screenshot(tab, "live-cameras")
            tab.get_by_role("tab", name="Room").click()

            tracker = site.node_processes()["tracker"]
            tracker.suspend()
            try:
                expect(tab.get_by_text("Nothing comes from the tracker node")).to_be_visible()
                expect(tab.get_by_text("middle: unknown")).to_be_visible()
                screenshot(tab, "live-stopped")
            finally:
                tracker.resume()
        site.wait(lambda: site.node.count_subscribers("/fg3d/room") == 0)
        site.wait(lambda: site.node.count_subscribers("/fg3d/cam1/full_evidence") == 1)
