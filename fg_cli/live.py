"""`fg3d live`."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import click

from fg_cli.options import set_option
from fg_core.topics import DEFAULT_NAMESPACE


class _WithRosArguments(click.Command):
    """Hands what follows `--ros-args` to the nodes, as every ROS program does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = [*args, "--ros-args"].index("--ros-args")
        ctx.params["ros_arguments"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])


@click.command(cls=_WithRosArguments)
@click.argument("rig", type=click.Path(path_type=Path), required=False)
@click.option("--demo", is_flag=True, help="Play the simulated room, on this machine only.")
@click.option("--namespace", default=DEFAULT_NAMESPACE, show_default=True, help="Of all topics.")
@click.option("--host", help="Start only the cameras with this `host`, for fusion elsewhere.")
@click.option(
    "--only", multiple=True, metavar="NODE", help="Start only this node. May be repeated."
)
@click.option(
    "--use-sim-time", is_flag=True, help="Follow /clock, as from `ros2 bag play --clock`."
)
@click.option(
    "--params-file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A ROS parameter file. It overrides the rig and --set.",
)
@click.option("--web", is_flag=True, help="Show the room on a web page, too.")
@click.option("--once", is_flag=True, help="Stop when the recordings end, instead of looping.")
@click.option("--describe", "as_json", is_flag=True, help="Check the rig, print JSON, and end.")
@set_option
def command(
    rig: Path | None, demo: bool, as_json: bool, overrides: dict[str, Any], **options: Any
) -> None:
    """Run RIG as ROS 2 nodes, until Ctrl-C. A node that dies is started again.

    Cameras with a `topic` are subscribed to. Those with files, devices or streams are played.
    Arguments after --ros-args, such as remappings, go to every node.
    """
    from fg_ros.graph import describe

    if demo == (rig is not None):
        raise click.UsageError("give a rig file, or --demo")
    variables: dict[str, str] = {}
    if rig is None:
        from fg_ros.dds import local_environment
        from fg_ros.demo_room import demo_rig

        # Made-up people must not reach the robots on the network.
        os.environ.update(variables := local_environment())
        rig = demo_rig(lambda line: click.echo(line, err=True))
    graph = describe(rig, overrides, **options)
    names = [process.name for process in graph.processes]
    if as_json:
        described = {
            "rig": str(graph.rig_path),
            "nodes": {
                each.name: {"executable": each.executable, "parameters": each.parameters}
                for each in graph.processes
            },
            "environment": variables,
            "cameras": [camera.name for camera in graph.rig.cameras],
            "world_frame": graph.rig.world_frame,
        }
        click.echo(json.dumps(described))
        return

    click.echo(f"Starting {', '.join(names)}. Ctrl-C stops them.", err=True)
    if not options["host"]:
        for host in sorted({camera.host for camera in graph.rig.cameras if camera.host}):
            click.echo(f"On {host}, run the same with --host {host}.", err=True)

    from fg_ros.supervisor import NodeRefusedError, supervise

    try:
        supervise(graph)
    except NodeRefusedError:
        sys.exit(1)
