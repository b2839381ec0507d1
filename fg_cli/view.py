"""`fg3d view`."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from fg_cli.options import set_option
from fg_core.extras import require_extra


@click.command("view")
@click.argument("folder", type=click.Path(path_type=Path))
@set_option
def command(folder: Path, overrides: dict[str, Any]) -> None:
    """Replay the results in FOLDER on a web page, until Ctrl-C.

    FOLDER is one that `fg3d run` or `fg3d demo` wrote. Voxels are shown if the run had
    --save-volumes, and masks if it had --save-masks. `--set web.port=8081` moves the page.
    """
    require_extra("web")

    from fg_core.documents import user_path
    from fg_core.settings import Settings
    from fg_core.validation import validate
    from fg_view.web.replay import Replay
    from fg_view.web.saved_run import SavedRun

    # Never the folder's own settings: somebody else's run must not open this machine's page.
    settings = validate(Settings, {}, overrides).web
    replay = Replay(SavedRun(user_path(folder)), settings)
    click.echo(f"Open {replay.url} in a browser. Ctrl-C ends the replay.")
    with suppress(KeyboardInterrupt):
        replay.serve(threading.Event())
