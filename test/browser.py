"""A headless Chromium for the tests and benchmarks of the web page."""

import os
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
NO_CHROMIUM = "needs Chromium on the PATH: apt install chromium"
PATIENCE_MS = 60_000
SIZE = {"width": 900, "height": 620}


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    flags = ["--enable-unsafe-swiftshader", "--use-angle=swiftshader", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def open_tab(browser, url):
    """A tab whose page has connected. It must raise no error, and call on no other host."""
    errors, requests = [], []
    with browser.new_context(viewport=SIZE, reduced_motion="reduce") as context:
        tab = context.new_page()
        tab.set_default_timeout(PATIENCE_MS)
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(url)
        tab.locator("#fg3d-cover").wait_for(state="hidden")
        if (notice := tab.get_by_role("alert").filter(has_text="Software WebGL")).count():
            notice.get_by_role("button").click()
        yield tab
    assert not errors
    assert all(each.startswith((url.partition("?")[0], "blob:", "data:")) for each in requests)


@contextmanager
def running(work):
    """Call `work(stop)` on a thread, since Playwright blocks this one."""
    stop = threading.Event()
    thread = threading.Thread(target=work, args=(stop,))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def screenshot(tab, name):
    """The window as BGR. It is also saved, if FG3D_SCREENSHOTS names a folder."""
    png = tab.screenshot()
    if folder := os.environ.get("FG3D_SCREENSHOTS"):
        Path(folder, f"{name}.png").write_bytes(png)
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
