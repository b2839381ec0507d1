"""The live graph with its web page and MQTT node: sets answered, and what those nodes cost."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from broker import free_port
from browser import CHROMIUM, NO_CHROMIUM, chromium, open_tab

from benchmarks.common import SIZES, have_ros, print_table, start
from benchmarks.live import HEADER, measure

BROWSERS = {"none": "no browser", "open": "a browser", "hung": "a browser that has hung"}


def make_idle(process: psutil.Process) -> None:
    """With no GPU a browser draws in software, and would take both cores from the graph."""
    with suppress(psutil.NoSuchProcess, ProcessLookupError, FileNotFoundError):
        for thread in process.threads():
            os.sched_setscheduler(thread.id, os.SCHED_IDLE, os.sched_param(0))
        # It has a session of its own, and Linux shares the cores between sessions first.
        if os.getsid(process.pid) != os.getsid(0):
            with suppress(BlockingIOError):  # Users may set that ten times a second.
                Path(f"/proc/{process.pid}/autogroup").write_text("19", encoding="ascii")


@contextmanager
def watching(browser: str, port: int, costs: list[str], site: Any) -> Iterator[None]:
    """Keep the browser in that state, and add the cores of the web and MQTT nodes to `costs`."""
    from ros.siblings import sibling_process

    with ExitStack() as stack:
        if browser != "none":
            before = set(psutil.Process().children(recursive=True))
            tab = stack.enter_context(
                open_tab(stack.enter_context(chromium()), f"http://localhost:{port}/")
            )
            tab.get_by_role("tab", name="Room").wait_for()
            for process in set(psutil.Process().children(recursive=True)) - before:
                make_idle(process)
                if browser == "hung" and "chromium" in process.name():
                    process.send_signal(signal.SIGSTOP)
                    stack.callback(process.send_signal, signal.SIGCONT)
        nodes = [sibling_process(site, name) for name in ("web", "mqtt")]
        used_s, began_s = [sum(node.cpu_times()[:2]) for node in nodes], time.monotonic()
        yield
        for node, before_s in zip(nodes, used_s, strict=True):
            costs.append(
                f"{(sum(node.cpu_times()[:2]) - before_s) / (time.monotonic() - began_s):.3f}"
            )


def cases(seconds: float, size: tuple[int, int]) -> Iterator[tuple[Any, ...]]:
    for browser, case in BROWSERS.items():
        port, costs = free_port(), list[str]()
        settings = {"web.port": port, "mqtt.host": "127.0.0.1", "mqtt.port": free_port()}
        options = ["--web", *(f"--set={key}={value}" for key, value in settings.items())]
        row = measure(
            seconds, options=options, during=partial(watching, browser, port, costs), size=size
        )
        yield case, *row[:4], *costs


def main() -> None:
    quick = start(__doc__)
    if not CHROMIUM:
        print(f"Leaving out the web page, which {NO_CHROMIUM}\n")
    elif have_ros():
        header = (*HEADER[:5], "web cores", "MQTT cores")
        for width, height in SIZES[: 1 if quick else 2]:
            title = (
                f"5 cameras of {width}×{height} at 25 Hz, with the page and a broker that is down"
            )
            print_table(title, header, cases(10 if quick else 15, (width, height)))


if __name__ == "__main__":
    main()
