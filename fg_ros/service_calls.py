"""Calling the graph's services, with a time limit."""

import time
from collections.abc import Mapping
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from fg_core.errors import InputError
from fg_core.topics import ROOM_IS_EMPTY
from fg_ros.interfaces import interface
from fg_ros.names import absolute_namespace

_POLL_S = 0.01
_DISCOVERY_S = 10.0
_ANSWER_S = 15.0


def say_room_is_empty(namespace: str) -> str:
    """Call the fusion node's service from a process with no ROS context, and return its answer."""
    service = f"{absolute_namespace(namespace).rstrip('/')}/{ROOM_IS_EMPTY}"
    trigger = interface("std_srvs/srv/Trigger")
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("_room_is_empty", start_parameter_services=False, enable_rosout=False)
    try:
        client: Any = node.create_client(trigger, service)
        if not client.wait_for_service(_DISCOVERY_S):
            raise InputError(
                f"no fusion node offers {service}: check --namespace and ROS_DOMAIN_ID"
            )
        future: Any = client.call_async(trigger.Request())
        rclpy.spin_until_future_complete(node, future, timeout_sec=_ANSWER_S)
    finally:
        node.destroy_node()
        rclpy.shutdown()
    if not future.done():
        raise InputError(f"{service} did not answer; try again")
    if not future.result().success:
        raise InputError(future.result().message)
    return str(future.result().message)


def call_all(calls: Mapping[str, tuple[Any, Any]], limit_s: float) -> dict[str, str]:
    """Send each (client, request), by camera name. Returns why it failed, for those where it did.

    It blocks, so the clients' node must spin on another thread.
    """
    futures: dict[str, Any] = {}
    deadline_s = time.monotonic() + limit_s
    while True:
        for name, (client, request) in calls.items():
            if name not in futures and client.service_is_ready():
                futures[name] = client.call_async(request)
        if sum(f.done() for f in futures.values()) == len(calls) or time.monotonic() > deadline_s:
            break
        time.sleep(_POLL_S)
    failures = {}
    for name, (client, _) in calls.items():
        future = futures.get(name)
        if future is None or not future.done():
            failures[name] = "its node does not answer"
            if future is not None:
                client.remove_pending_request(future)
        elif not future.result().success:
            failures[name] = future.result().message
    return failures
