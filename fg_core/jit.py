"""How kernels are compiled.

A kernel holds the helpers and constants that it imports, but numba checks its cache only against
the file that defines it. Here the cache is also keyed on every fg3d source that this file imports.
numba compiles again for read-only or strided arrays, so wrappers pass `plain` ones.
"""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np

from fg_core.arrays import Array

F = TypeVar("F", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(
    r"^(?:import (fg_[\w.]+)|from (fg_[\w.]+) import (\([^)]*\)|.*))", re.MULTILINE
)

# All of fast-math but the promise that no value is NaN or infinite.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz", "afn"},
}


def kernel(function: F) -> F:
    """Compile on first call, cache on disk, and release the GIL."""
    return _compiled(function)


def inline(function: F) -> F:
    """A helper that is compiled into the kernels that call it."""
    return _compiled(function, inline="always")


def _compiled(function: F, **options: Any) -> F:
    # The name keys the cache, and NumPy 1 crashes on kernels that were cached under NumPy 2.
    function.__qualname__ += f"_numpy{np.__version__.partition('.')[0]}"
    try:
        compiled: Any = numba.njit(cache=True, **options, **_OPTIONS)(function)
    except RuntimeError:
        # Neither the install nor the home folder is writable. A shared temporary folder would let
        # other users plant code, so compile for this process alone; NUMBA_CACHE_DIR cures it.
        return cast(F, numba.njit(**options, **_OPTIONS)(function))
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        # numba has no public hook for this. An index with another stamp is dropped and rewritten.
        index = compiled._cache._cache_file
        index._source_stamp = index._source_stamp, _sources_digest(function.__code__.co_filename)
    return cast(F, compiled)


@cache
def _sources_digest(filename: str) -> bytes:
    """A hash of a source file and of all fg3d sources that it imports, directly or not."""
    sources: dict[Path, str] = {}
    waiting = [Path(filename)]
    while waiting:
        if (path := waiting.pop()) not in sources:
            sources[path], imported = _read_source(path)
            waiting += imported
    return hashlib.sha256("".join(sorted(sources.values())).encode()).digest()


@cache
def _read_source(path: Path) -> tuple[str, list[Path]]:
    """A file's hash, and the files of the fg3d modules that it imports at its top level."""
    text = path.read_text(encoding="utf-8")
    modules = []
    for module, package, names in _IMPORT.findall(text):
        modules += [module or package, *(f"{package}.{n}" for n in re.findall(r"\w+", names))]
    stems = [_ROOT.joinpath(*module.split(".")) for module in modules]
    files = [file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py")]
    return hashlib.sha256(text.encode()).hexdigest(), [file for file in files if file.is_file()]


def plain(array: Array, dtype: Any = None) -> Array:
    """`array` as a writable C-ordered array, copied only if it is not one."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.writeable else array.copy()
