"""Options that several commands share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def _read_overrides(_: click.Context, __: click.Parameter, pairs: list[str]) -> dict[str, Any]:
    if not pairs:
        return {}
    from fg_core.validation import parse_overrides

    return parse_overrides(pairs)


set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_read_overrides,
    help="Change a setting, as in camera.scale=0.5. May be repeated.",
)


class _Positive(click.ParamType):
    name = "number"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number = click.FLOAT.convert(value, param, ctx)
        if not 0 < number < float("inf"):
            self.fail(f"{value} is not a number above 0.", param, ctx)
        return number


positive = _Positive()

bag_option = click.option(
    "--bag", metavar="BAG", help="Read the cameras, CameraInfo and TF from a ROS 2 bag."
)


def duration_option(
    meaning: str = "Stop after this much footage.", default: float | None = None
) -> Callable[[F], F]:
    """`--duration SECONDS`, which fills `duration_s`."""
    return click.option(
        "--duration", "duration_s", type=positive, default=default, metavar="SECONDS", help=meaning
    )


def calibrate_command(has_a_pose: bool) -> list[str]:
    """The words to suggest before a rig's path. With no pose, the walker's height is the scale."""
    return ["calibrate"] if has_a_pose else ["calibrate", "--height", "METRES"]


def source_settings(overrides: dict[str, Any], fps: float | None) -> tuple[Any, float | None]:
    """The settings of a command that has no rig, and its rate, which `--set fps=` also gives."""
    from fg_core.settings import Settings
    from fg_core.validation import validate

    if "fps" in overrides:
        fps = positive.convert(str(overrides.pop("fps")), None, None)
    return validate(Settings, {}, overrides), fps


def _together(*options: Callable[[F], F]) -> Callable[[F], F]:
    return lambda command: reduce(lambda f, option: option(f), reversed(options), command)


source_options = _together(
    click.option(
        "--roi", metavar="IMAGE", help="A mask that is black where the camera is to be ignored."
    ),
    click.option(
        "--fps", type=positive, metavar="RATE", help="For a source with no rate, or a wrong one."
    ),
)
folder_options = _together(
    click.option(
        "--out",
        type=click.Path(path_type=Path),
        metavar="FOLDER",
        help="Where to write.  [default: a new folder in results/]",
    ),
    click.option("--overwrite", is_flag=True, help="Replace an earlier run's results in --out."),
)

# Each --save option fills the field of `Saves` that it is named after.
camera_outputs = _together(
    folder_options,
    click.option("--save-masks", "masks", is_flag=True, help="Write a PNG mask for every frame."),
    click.option("--save-video", "video", is_flag=True, help="Write video.mp4."),
    click.option(
        "--threads/--no-threads",
        default=True,
        help="Use several cores. The results are the same.",
    ),
)
rig_outputs = _together(
    camera_outputs,
    click.option(
        "--save-volumes", "volumes", is_flag=True, help="Write every frame's voxels as .npz."
    ),
    click.option("--save-mesh", "mesh", is_flag=True, help="Write every frame's surface as .ply."),
    click.option(
        "--save-bag",
        "save_bag",
        type=click.Choice(["results", "inputs", "all"]),
        is_flag=False,
        flag_value="results",
        help="Write a ROS 2 bag: of the results, unless a word follows.",
    ),
)
