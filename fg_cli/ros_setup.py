"""`fg3d ros-setup`."""

import click


@click.command()
def command() -> None:
    """Compile fg3d's ROS messages into this Python environment.

    Run it once after installing the `ros` extra, and after every upgrade. A full ROS 2 does not
    need it: there, `colcon build` compiles them.
    """
    from fg_ros.build import build_messages

    click.echo("Compiling the messages; this takes about half a minute.", err=True)
    build_messages()
