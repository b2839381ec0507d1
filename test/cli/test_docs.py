"""The manual against the code."""

import re
import runpy
import shlex
from pathlib import Path

import click
import PIL.Image
import pytest
from sites import fg3d

from fg_cli.main import COMMANDS, cli
from fg_core.documents import parse_yaml
from fg_core.rig import schema
from fg_core.validation import validate
from fg_tools.writers import outputs, tables

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def test_the_settings_page_is_current():
    assert page("settings") == fg3d("settings"), "run: fg3d settings > docs/settings.md"


def test_the_rig_page_names_every_key():
    models = [
        m for m in vars(schema).values() if isinstance(m, type) and issubclass(m, schema.Entry)
    ]
    # Robots have a page of their own.
    keys = {
        key for model in models if model.__module__ == schema.__name__ for key in model.model_fields
    }
    text = page("rig")
    assert {key for key in keys if not re.search(rf"`{key}`|\b{key}:", text)} == set()


@pytest.mark.parametrize("name", ["rig", "your-room", "bags"])
def test_whole_rigs_in_the_manual_have_only_known_keys(name):
    rigs = [
        text for text in re.findall("```yaml\n(.*?)```", page(name), re.DOTALL) if "volume:" in text
    ]
    assert rigs and all(validate(schema.RigFile, parse_yaml(text, name)).cameras for text in rigs)


def test_the_commands_page_names_every_command_option_output_and_column():
    names = [f"fg3d {name}" for name in COMMANDS] + [
        *outputs.ON_REQUEST.values(),
        *tables.TRACK_COLUMNS,
    ]
    names += [name for each in outputs.BY_COMMAND.values() for name in each]
    for name in ("record", "run", "segment", "demo", "check", "init"):
        options = cli.get_command(None, name).params
        names += [
            each.opts[0].replace("--threads", "--no-threads")
            for each in options
            if isinstance(each, click.Option)
        ]
    assert [name for name in names if f"`{name}" not in page("commands")] == []


def shown_commands():
    for path in [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]:
        for block in re.findall("```sh\n(.*?)```", path.read_text(encoding="utf-8"), re.DOTALL):
            for line in block.replace("\\\n", "").splitlines():
                if line.startswith("fg3d "):
                    yield shlex.split(line, comments=True)[1:]


def test_every_command_in_the_manual_is_accepted_as_typed():
    commands = list(shown_commands())
    assert len(commands) > 40
    for name, *arguments in commands:
        assert name in COMMANDS
        try:
            cli.get_command(None, name).make_context(name, arguments)
        except click.BadParameter as error:
            assert "does not exist" in error.message  # The examples' files are not there.


@pytest.mark.slow
def test_the_animation_can_be_made_again(tmp_path):
    script = runpy.run_path(str(DOCS.parent / "scripts" / "make_animation.py"))
    script["main"]([str(tmp_path / "short.gif"), "--duration", "0.8"], standalone_mode=False)
    with PIL.Image.open(tmp_path / "short.gif") as made, PIL.Image.open(DOCS / "demo.gif") as shown:
        assert (made.n_frames, made.size) == (3, shown.size)
