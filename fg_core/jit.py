"""How kernels are compiled.

numba keys its cache on the file that defines a kernel: after changing a helper or constant that
another file's kernels import, delete the caches. It also compiles again for read-only or strided
arrays, so wrappers pass `plain` ones.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from fg_core.arrays import Array

F = TypeVar("F", bound=Callable[..., Any])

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
        return cast(F, numba.njit(cache=True, **options, **_OPTIONS)(function))
    except RuntimeError:
        # Neither the install nor the home folder is writable. A shared temporary folder would let
        # other users plant code, so compile for this process alone; NUMBA_CACHE_DIR cures it.
        return cast(F, numba.njit(**options, **_OPTIONS)(function))


def plain(array: Array, dtype: Any = None) -> Array:
    """`array` as a writable C-ordered array, copied only if it is not one."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.writeable else array.copy()
