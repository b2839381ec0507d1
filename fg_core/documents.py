"""Reading the text files that users write."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.representer import SafeRepresenter

from fg_core.errors import InputError

MAX_BYTES = 4_000_000


class _Constructor(SafeConstructor):
    """Plain data only. OpenCV's tagged matrices become mappings, and dates stay text."""


_Constructor.add_constructor("tag:yaml.org,2002:opencv-matrix", SafeConstructor.construct_yaml_map)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_dict(self, data: Any) -> Any:
        self.sort_base_mapping_type_on_output = False
        return self.represent_mapping("tag:yaml.org,2002:map", data, flow_style=False)


_Representer.add_representer(dict, _Representer.represent_dict)


def user_path(name: str | Path) -> Path:
    """A path with `~/` expanded, which shells leave undone in `rig:=~/x` and `--out=~/x`."""
    path = Path(name)
    return path.expanduser() if path.parts[:1] == ("~",) else path


def read_text(path: Path) -> str:
    """A UTF-8 file, with or without a byte-order mark."""
    path = user_path(path)
    try:
        if path.is_file() and path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB: is it the right file?")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None


def parse_yaml(text: str, origin: object) -> Any:
    """YAML 1.2, where 3e-2 is a number and `no` is a word. `origin` starts any error message."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        with warnings.catch_warnings(action="ignore"):
            # OpenCV's first line, `%YAML:1.0`, is no valid directive.
            return yaml.load(re.sub(r"(?m)^ *%YAML.*", "", text))
    except (YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}" if mark else ""
        problem = str(getattr(error, "problem", None) or error).splitlines()[0]
        if "'\\t'" in problem:
            problem = "YAML is indented with spaces, not tabs"
        problem = problem.split(" with value")[0] + pasting_advice(text)
        raise InputError(f"{origin}{place}: {problem}") from None


def pasting_advice(text: str) -> str:
    """The end of a message about a `text` that does not parse, if it was pasted from a web page."""
    if "\N{NO-BREAK SPACE}" in text:
        return "; the file has no-break spaces, as pasted from a web page: retype them"
    return "; remove the lines with ```" if text.lstrip().startswith("```") else ""


def format_yaml(data: Any) -> str:
    """Plain data as YAML, in the order given, with each innermost list on one line."""
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer, yaml.default_flow_style, yaml.width = _Representer, None, 4096
    yaml.dump(data, stream)
    return stream.getvalue()
