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


def warm(**warm_ups: Callable[[], object]) -> None:
    """Call each. Compiling is shared out, by name, among the processes that need it."""
    cold = [name for name, warm_up in warm_ups.items() if not _loads(warm_up)]
    busy = [name for name in cold if not _compile(name, warm_ups[name], fcntl.LOCK_NB)]
    for name in busy:
        _compile(name, warm_ups[name], 0)


def _compile(name: str, warm_up: Callable[[], object], flags: int) -> bool:
    """False if another process is at it, and `flags` say not to wait."""
    install = hashlib.sha256(f"{os.getuid()} {sys.prefix} {__file__}".encode()).hexdigest()[:12]
    with Path(tempfile.gettempdir(), f"fg3d-{install}-{name}.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | flags)
        except BlockingIOError:
            return False
        if not _loads(warm_up):
            sys.stderr.write(f"Compiling the {name} kernels, once for this machine.\n")
            warm_up()
    return True


def _loads(warm_up: Callable[[], object]) -> bool:
    try:
        with event.install_listener("numba:compile", _RefuseToCompile()):
            warm_up()
    except _NotCachedError:
        return False
    return True
