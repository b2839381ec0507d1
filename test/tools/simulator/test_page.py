"""docs/simulator.md stays true."""

import re
from pathlib import Path

from fg_tools.simulator import Scenario
from fg_tools.simulator.scenario import NEVER_S

PAGE = Path(__file__).parents[3] / "docs/simulator.md"


def option_rows():
    for name, field in Scenario.model_fields.items():
        default = field.default
        if isinstance(default, tuple) and default[-1:] == (NEVER_S,):
            default = default[0]
        yield f"| `{name}` | `{default}` | {field.description} |"


def test_the_table_of_options_is_that_of_the_code():
    assert "\n".join(option_rows()) in PAGE.read_text(encoding="utf-8")


def test_the_example_runs_and_finds_the_people():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)[1], names)
    assert names["scorer"].masks.f > 0.85
