"""The environment variables that steer DDS: our profile, and keeping a graph on this machine."""

import os
import random
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fg_core.errors import InputError
from fg_core.share import SHARE

PROFILE = SHARE / "config" / "fastdds.xml"
_PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")


def environment() -> dict[str, str]:
    """The variable that names our Fast DDS profile, unless the site has chosen its transports.

    The profile replaces the built-in transports, so it would override FASTDDS_BUILTIN_TRANSPORTS.
    """
    chosen = any(map(os.environ.get, (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")))
    return {} if chosen else {profile_variable(): str(PROFILE)}


def profile_variable() -> str:
    """The variable that names a Fast DDS profile. It was renamed with Fast DDS 3, after Jazzy."""
    prefixes = [*os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep), sys.prefix]
    old = any(prefix and any(Path(prefix).glob("lib/libfastrtps.so*")) for prefix in prefixes)
    return _PROFILE_VARIABLES[old or os.environ.get("ROS_DISTRO") == "jazzy"]


def local_environment() -> dict[str, str]:
    """Variables that keep a graph on this machine, whatever peers the site has configured."""
    return {
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "CYCLONEDDS_URI": "",
        **{name: str(PROFILE) for name in _PROFILE_VARIABLES if os.environ.get(name)},
        profile_variable(): str(PROFILE),
    }


def private_environment() -> dict[str, str]:
    """Variables that keep a graph on this machine, in a domain that nothing here uses."""
    for domain in random.SystemRandom().sample(range(1, 100), 99):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                # The discovery port of a domain's first participant, in the RTPS specification.
                probe.bind(("127.0.0.1", 7410 + 250 * domain))
            except OSError:
                continue
        return local_environment() | {"ROS_DOMAIN_ID": str(domain)}
    raise InputError("every ROS domain on this machine is in use; stop another graph")


@contextmanager
def exported(variables: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for a while. ROS takes its settings from nowhere else."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
