"""`fg3d room-is-empty`."""

import click

from fg_core.topics import DEFAULT_NAMESPACE


@click.command()
@click.option("--namespace", default=DEFAULT_NAMESPACE, show_default=True, help="Of the graph.")
def command(namespace: str) -> None:
    """Tell the running nodes that nobody and nothing is in the room that does not belong there.

    Every camera takes what it sees now for the empty room, and saves that for its next start.
    Until then free space is unknown, unless the rig gives a `background` or a saved `model`.
    """
    from fg_ros.build import require_ros

    require_ros()

    from fg_ros.service_calls import say_room_is_empty

    click.echo(f"Done: {say_room_is_empty(namespace)}.")
