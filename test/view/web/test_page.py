"""The page in a real browser. One tab serves most tests, since drawing in software is slow."""

import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from browser import CHROMIUM, NO_CHROMIUM, SIZE, chromium, open_tab, running, screenshot
from playwright.sync_api import expect
from view import rooms

from fg_core.documents import parse_yaml
from fg_core.errors import InputError
from fg_core.separation import Separation
from fg_core.settings.outputs import WebSettings
from fg_core.validation import validate
from fg_core.zone import Line, Zone, ZoneEvent
from fg_view.web.page import RoomPage
from fg_view.web.replay import Replay
from fg_view.web.saved_run import SavedRun
from fg_view.web.snapshot import CameraView, RoomSnapshot

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason=NO_CHROMIUM)]

RIG = rooms.rig()
TRACKS = [rooms.track(1, 1.0, 4.0), rooms.track(2, 3.0, 3.5, "thing", 0.5)]
ANY_PORT = WebSettings(port=0)
VIEW_WIDTH = SIZE["width"] - 340


class RecordedServices:
    def __init__(self):
        self.calls = []

    def vouch(self):
        self.calls.append("vouch")
        return "4 cameras are learning the room"

    def accept(self, track_id):
        self.calls.append(track_id)
        raise InputError("it is still moving")

    def release_accepted(self):
        self.calls.append("release")
        return "released"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def live(browser):
    """The page, its tab, the calls to its services, and a switch for its heartbeat."""
    services, silent = RecordedServices(), threading.Event()

    def beat(stop):
        while not stop.wait(0.1):
            if not silent.is_set():
                page.heartbeat()

    with (
        closing(RoomPage(RIG, ANY_PORT, services)) as page,
        running(beat),
        open_tab(browser, page.url) as tab,
    ):
        yield page, tab, services.calls, silent


def busy_room():
    image, mask = np.full((120, 160, 3), (200, 120, 40), np.uint8), np.zeros((60, 80), np.uint8)
    mask[15:50, 30:45] = 255
    near = Separation("arm", "ok", 0.85, (2, 4, 1), (1.25, 4, 1), "occupied", speed_factor=0.4)
    return RoomSnapshot(
        "Live",
        room=rooms.room_state("occupied", crossings=3),
        volume=rooms.volume_of(RIG.grid, TRACKS),
        tracks=TRACKS,
        paths={1: np.array([(1, 4, 1), (1.2, 3, 1), (2, 1.5, 1.0)])},
        events=[("12:00:01", ZoneEvent(0, "door", 1, "left_to_right"))],
        cameras={
            "cam1": CameraView("Working.", "ok", image, mask),
            "cam2": CameraView("Frozen: its image does not change.", "warning"),
        },
        separations=[near],
        robot_spheres=np.array([(2.2, 4, z, 0.2) for z in (0.2, 0.5, 0.8, 1.0)]),
    )


def wait_for_pixels(tab, name, condition):
    """Until `condition` holds for the blue, green and red planes of the 3D view."""
    for pause_s in (0.5, 1, 2, 4, 16):
        tab.wait_for_timeout(1000 * pause_s)
        if condition(*np.moveaxis(screenshot(tab, name)[:, :VIEW_WIDTH].astype(int), 2, 0)):
            return
    pytest.fail(f"the view is not that of {name}")


def red(b, g, r):
    return np.sum((r > 150) & (g < 90) & (b < 90))


def green(b, g, r):
    return np.sum((g > r + 40) & (g > b + 40))


def test_the_room_is_shown_and_names_stay_text(live):
    page, tab, *_ = live
    page.show(busy_room())
    for words in (
        "robot cell: occupied",
        "1 person; person 1 for 12.5 s",
        f"{rooms.ODD_NAME}: clear",
        "3 left to right, 0 right to left",
        "Track 1 crossed door from left to right",
        "arm: 0.85 m to the nearest object, speed 40%",
    ):
        expect(tab.get_by_text(words)).to_be_visible()
    wait_for_pixels(tab, "room", lambda *bgr: red(*bgr) > 1000 and green(*bgr) > 100)
    assert tab.evaluate("window.ran") is None


def test_each_camera_has_its_image_and_its_health(live):
    page, tab, *_ = live
    page.show(busy_room())
    tab.get_by_role("tab", name="Cameras").click()
    expect(tab.get_by_text("Frozen: its image does not change.")).to_be_visible()
    expect(tab.get_by_text("No word from this camera.")).to_have_count(2)
    expect(tab.locator("img:visible")).to_have_count(1)
    b, g, r = np.moveaxis(screenshot(tab, "cameras")[:, VIEW_WIDTH:].astype(int), 2, 0)
    assert np.sum((b > 180) & (r < 60)) > 20_000
    assert np.sum((g > 170) & (g > r + 80) & (b > 150)) > 100


def test_without_data_nothing_is_clear(live):
    page, tab, *_ = live
    tab.get_by_role("tab", name="Room").click()
    page.show(busy_room())
    expect(tab.get_by_text(": clear")).to_be_visible()
    page.show(RoomSnapshot())
    expect(tab.get_by_text("The state of the room is unknown", exact=True)).to_be_visible()
    expect(tab.get_by_text("clear")).to_have_count(0)
    wait_for_pixels(tab, "no-data", lambda *bgr: green(*bgr) == 0)


def test_the_browser_hides_the_room_when_fg3d_falls_silent(live):
    page, tab, _, silent = live
    page.show(busy_room())
    silent.set()
    try:
        expect(tab.get_by_text("No current data from fg3d")).to_be_visible()
        assert green(*np.moveaxis(screenshot(tab, "silent").astype(int), 2, 0)) == 0
    finally:
        silent.clear()
    expect(tab.get_by_text("No current data from fg3d")).to_be_hidden()


def test_vouching_for_the_room_needs_a_confirmation(live):
    page, tab, calls, _ = live
    page.show(busy_room())
    calls.clear()
    tab.get_by_role("tab", name="Jobs").click()
    for answer in ("Cancel", "Yes, nobody is in it"):
        tab.get_by_role("button", name="The room is empty").click()
        expect(tab.get_by_text("fg3d is tracking 1 person.")).to_be_visible()
        assert calls == []
        screenshot(tab, "vouch")
        tab.get_by_role("button", name=answer).click()
        expect(tab.get_by_text("Is the room empty?")).to_be_hidden()
    expect(tab.get_by_text("Done: 4 cameras are learning the room")).to_be_visible()
    assert calls == ["vouch"]


def test_accepting_a_thing_calls_the_service_and_shows_its_answer(live):
    page, tab, calls, _ = live
    page.show(busy_room())
    calls.clear()
    tab.get_by_role("tab", name="Jobs").click()
    tab.get_by_role("button", name="Accept into the background").click()
    tab.get_by_role("button", name="Yes, accept it").click()
    expect(tab.get_by_text("Not done: it is still moving")).to_be_visible()
    screenshot(tab, "accept")
    tab.get_by_role("button", name="Release accepted things").click()
    expect(tab.get_by_text("Done: released")).to_be_visible()
    assert calls == [2, "release"]


def test_zones_and_lines_are_drawn_on_the_floor_and_come_out_as_rig_text(live):
    page, tab, *_ = live
    page.show(replace(busy_room(), tracks=(), volume=None))
    tab.get_by_role("button", name="From above").click()
    tab.get_by_role("tab", name="Draw").click()
    # Seen from above, the floor's middle is the view's, x is to the right, and y is up.
    size = RIG.grid.end - RIG.grid.origin
    pixels_per_m = SIZE["height"] / 2 / np.tan(np.radians(55 / 2)) / (1.3 * np.linalg.norm(size))

    view_width = tab.locator("canvas").first.bounding_box()["width"]

    def click_on(points):
        for x, y in (np.array(points) - size[:2] / 2) * pixels_per_m:
            tab.mouse.click(view_width / 2 + x, SIZE["height"] / 2 - y)
            tab.wait_for_timeout(200)

    corners, ends = [(1, 1), (2, 1), (2, 2), (1, 2)], [(3, 3), (3, 4.5)]
    tab.get_by_role("textbox").last.fill("sofa: <b>left</b>")
    tab.get_by_role("button", name="New zone").click()
    tab.get_by_role("button", name="Finish zone").click()
    expect(tab.get_by_text("Not finished: a zone needs three or more corners")).to_be_visible()
    click_on(corners)
    tab.get_by_role("button", name="Finish zone").click()
    tab.get_by_role("button", name="New line").click()
    expect(tab.get_by_text("Click its start")).to_be_visible()
    click_on(ends)
    expect(tab.locator("pre")).to_contain_text("line1")
    screenshot(tab, "draw")

    written = parse_yaml(tab.locator("pre").inner_text(), "the page")
    *old_zones, zone = (validate(Zone, entry) for entry in written["zones"])
    old_line, line = (validate(Line, entry) for entry in written["lines"])
    assert (tuple(old_zones), (old_line,)) == (RIG.zones, RIG.lines)
    assert zone.name == "sofa: <b>left</b>"
    np.testing.assert_allclose(zone.polygon, corners, atol=0.05)
    np.testing.assert_allclose([line.start, line.to], ends, atol=0.05)


def test_a_first_release_run_is_replayed_behind_a_token(browser, monkeypatch):
    monkeypatch.setenv("FG3D_WEB_TOKEN", "a-token-of-enough-length")
    run = SavedRun(Path(__file__).parents[2] / "fixtures/v1/folders/run")
    replay = Replay(run, ANY_PORT)
    url = f"{replay.url}?token=a-token-of-enough-length"
    with running(replay.serve), open_tab(browser, url) as tab:
        assert "token" not in tab.url
        expect(tab.get_by_text("Replay: frame 0")).to_be_visible()
        expect(tab.get_by_role("tab", name="Jobs")).to_have_count(0)
        tab.get_by_role("slider").press("ArrowRight")
        expect(tab.get_by_text("Replay: frame 1")).to_be_visible()
        screenshot(tab, "replay")
        tab.get_by_role("checkbox", name="Play").check()
        expect(tab.get_by_text("Replay: frame 0")).to_be_visible()
