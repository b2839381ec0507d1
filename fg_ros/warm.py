"""Having kernels ready before a node subscribes, compiled by one process for all."""

import fcntl
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core import event


class _NotCachedError(BaseException):
    """No Exception, so that nothing between numba and `warm` handles it."""


class _RefuseToCompile(event.Listener):
    def on_start(self, _: Any) -> None:
        raise _NotCachedError

    def on_end(self, _: Any) -> None:
        pass


def warm(name: str, warm_up: Callable[[], object]) -> None:
    """Call `warm_up`. If it has to compile, other processes with this `name` wait for it."""
    if _loads(warm_up):
        return
    install = hashlib.sha256(f"{os.getuid()} {sys.prefix} {__file__}".encode()).hexdigest()[:12]
    with Path(tempfile.gettempdir(), f"fg3d-{install}-{name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _loads(warm_up):
            print(f"Compiling the {name} kernels, once for this machine.", file=sys.stderr)
            warm_up()


def _loads(warm_up: Callable[[], object]) -> bool:
    try:
        with event.install_listener("numba:compile", _RefuseToCompile()):
            warm_up()
    except _NotCachedError:
        return False
    return True
