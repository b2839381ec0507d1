"""Locks on topics, among the processes of one machine. It needs no ROS.

A lock is an abstract Unix socket. The kernel frees it the moment its process dies, and it is seen
by exactly the processes that share a network with it, containers included.
"""

import hashlib
import os
import socket

from fg_core.errors import InputError


class DuplicateGraphError(InputError):
    """Another process already publishes a topic that must have one publisher."""

    def __init__(self, topic: str, where: str) -> None:
        super().__init__(
            f"another fg3d graph already publishes {topic} {where}. Stop it, or give this one "
            "another namespace or ROS_DOMAIN_ID"
        )


def lock(topic: str) -> socket.socket:
    """Take the lock of an absolute topic name, until the socket is closed."""
    held = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    try:
        held.bind(_address(topic))
    except OSError:
        held.close()
        raise DuplicateGraphError(topic, "on this machine") from None
    return held


def refuse_if_locked(topic: str) -> None:
    """Raise as `lock` would, without taking the lock."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        if probe.connect_ex(_address(topic)) == 0:
            raise DuplicateGraphError(topic, "on this machine")


def _address(topic: str) -> bytes:
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    return b"\0fg3d-" + hashlib.sha256(f"{domain} {topic}".encode()).hexdigest().encode()
