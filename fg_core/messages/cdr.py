"""Messages as the bytes that DDS and bags carry, through rosbags."""

import struct
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from fg_core.messages.factory import Factory, Message, definitions


@cache
def typestore() -> Any:
    """The standard messages and our own."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, text in definitions().items():
        store.register(get_types_from_msg(text, name))
    return store


make_plain = Factory(lambda name: typestore().types[name])
"""Makes plain records, which share the arrays that they are given, for `serialise`."""


def serialise(message: Message, type_name: str) -> bytes:
    """From a message of `make_plain`. Its header may be rclpy's."""
    return bytes(typestore().serialize_cdr(message, type_name))


def deserialise(data: bytes, type_name: str) -> Message | None:
    """A plain record whose arrays are views of `data`; None if that is damaged."""
    try:
        return typestore().deserialize_cdr(data, type_name)
    except (SerdeError, AssertionError, ValueError, IndexError, struct.error):
        return None
