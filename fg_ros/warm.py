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
    """No Exception, so that nothing between numba and `is_cached` handles it."""


class _RefuseToCompile(event.Listener):
    def on_start(self, _: Any) -> None:
        raise _NotCachedError

    def on_end(self, _: Any) -> None:
        pass


def warm(name: str, warm_up: Callable[[], object]) -> None:
    """Call `warm_up`. If that means compiling, other processes that need `name` wait for it."""
    if is_cached(warm_up):
        return
    key = hashlib.sha256(f"{os.getuid()} {sys.prefix} {__file__} {name}".encode()).hexdigest()[:12]
    with Path(tempfile.gettempdir(), f"fg3d-{key}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_cached(warm_up):
            sys.stderr.write(f"Compiling the {name} kernels, once for this machine.\n")
            warm_up()


def is_cached(warm_up: Callable[[], object]) -> bool:
    """Call `warm_up`, but give up if it would compile."""
    try:
        with event.install_listener("numba:compile", _RefuseToCompile()):
            warm_up()
    except _NotCachedError:
        return False
    return True
