"""Reading the text files that users write."""

import io
import re
import warnings
from itertools import chain
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.composer import Composer, ComposerError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.representer import SafeRepresenter

from fg_core.errors import InputError

MAX_BYTES = 4_000_000
MAX_DEPTH = 32
"""Lists and mappings inside each other. Rig and calibration files go 6 deep."""
TOO_DEEP = f"its values are nested over {MAX_DEPTH} deep"
MAX_ALIASED_SIZE = 1_000_000
"""Values and characters that YAML aliases may add. Aliases of aliases grow exponentially."""


class _Constructor(SafeConstructor):
    """Plain data only. OpenCV's tagged matrices become mappings, and dates stay text."""


for _tag in ("opencv-matrix", "opencv-nd-matrix"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_tag}", SafeConstructor.construct_yaml_map)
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
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 10**6} MB: is it the right file?")
    return text


class _Composer(Composer):
    """Refuses a document that is too deep, or that its aliases make huge, while it is read."""

    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self._depth = self._aliased_size = 0
        self._extents: dict[int, tuple[int, int]] = {}
        """For each finished node, by its id: its size with aliases expanded, and its height."""
        self._nodes: list[Node] = []  # Keeps those ids from being reused.

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.parser.peek_event()

        def refuse_if(condition: bool, problem: str) -> None:
            if condition:
                raise ComposerError(problem=problem, problem_mark=event.start_mark)

        self._depth += 1
        refuse_if(self._depth > MAX_DEPTH, TOO_DEEP)
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, AliasEvent):
            refuse_if(id(node) not in self._extents, "an alias (*) stands inside its own anchor")
            size, height = self._extents[id(node)]
            self._aliased_size += size
            refuse_if(self._depth + height > MAX_DEPTH, TOO_DEEP)
            refuse_if(
                self._aliased_size > MAX_ALIASED_SIZE,
                f"its aliases (*) expand to over {MAX_ALIASED_SIZE:,} values",
            )
        else:
            self._measure(node)
        return node

    def _measure(self, node: Node) -> None:
        self._nodes.append(node)
        if isinstance(node, ScalarNode):
            self._extents[id(node)] = 1 + len(node.value), 1
            return
        children = chain(*node.value) if isinstance(node, MappingNode) else node.value
        extents = [self._extents[id(child)] for child in children]
        self._extents[id(node)] = (
            1 + sum(size for size, _ in extents),
            1 + max((height for _, height in extents), default=0),
        )


def parse_yaml(text: str, origin: object) -> Any:
    """YAML 1.2, where 3e-2 is a number and `no` is a word. `origin` starts any error message."""
    documents = parse_yaml_documents(text, origin)
    if len(documents) > 1:
        raise InputError(f"{origin} holds several YAML documents: remove the --- between them")
    return documents[0] if documents else None


def parse_yaml_documents(text: str, origin: object) -> list[Any]:
    """As `parse_yaml`, for each of the documents between `---` lines that is not empty."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor, yaml.Composer = _Constructor, _Composer
    try:
        with warnings.catch_warnings(action="ignore"):
            # OpenCV's first line, `%YAML:1.0`, is no valid directive.
            documents = yaml.load_all(re.sub(r"(?m)^ *%YAML.*", "", text))
            return [document for document in documents if document is not None]
    # The last three come of tags that do not fit their values, and of lists as keys.
    except (YAMLError, ValueError, TypeError, LookupError, AttributeError) as error:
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
