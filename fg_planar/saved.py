"""Saved background models: a NumPy .npz archive of plain arrays, with a JSON header."""

import json
import math
import os
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.settings import CameraSettings
from fg_planar.detectability import ViewMonitor
from fg_planar.images import MAX_PIXELS
from fg_planar.methods import model_class

FORMAT = "fg3d background model"
VERSION = 2

MOST_ENTRIES = 64
MOST_EXPANSION = 20
"""fg3d does not compress models. One that was repacked may unpack to this many times its size."""


def save_model(path: Path, monitor: ViewMonitor, camera: str) -> None:
    """Write beside `path` and rename, so that a failure leaves an earlier file whole."""
    model = monitor.model
    header = {
        "format": FORMAT,
        "version": VERSION,
        "camera": camera,
        "method": model.settings.method,
        "vouched": model.vouched,
    }
    arrays = {"header": np.array(json.dumps(header)), "reference": model.reference()}
    arrays |= {f"state/{name}": array for name, array in model.state().items()}
    arrays |= {f"room/{name}": array for name, array in monitor.state().items()}
    try:
        if path.exists() and path.stat().st_size and not _is_archive(path):
            raise InputError(f"{path} exists and is not a saved model; choose another path")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".saving-") as folder:
            draft = Path(folder, "model")
            with draft.open("wb") as file:
                np.savez(file, **arrays)  # type: ignore[arg-type]
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write the model {path}: {error.strerror}") from error


def _is_archive(path: Path) -> bool:
    """Does the file begin as saved models do? A damaged one still does, and may be replaced."""
    with path.open("rb") as file:
        return b"header.npy" in file.read(64)


def load_model(path: Path, settings: CameraSettings, camera: str) -> ViewMonitor:
    """Read a model that was saved for this camera and method, together with its monitor."""
    damaged = f"{path} is damaged or is not a saved model; save it again"
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from error
    try:
        with file, zipfile.ZipFile(file) as archive:
            arrays = _read_arrays(archive, os.fstat(file.fileno()).st_size)
    except Exception as error:
        # zipfile, its decompressors and NumPy's parser each raise errors of their own kinds.
        raise InputError(damaged) from error
    try:
        header = json.loads(str(arrays["header"]))
        _check_header(path, header, settings, camera)
        return _restore(header, arrays, settings)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(damaged) from error


def _read_arrays(archive: zipfile.ZipFile, file_bytes: int) -> dict[str, Array]:
    """Every array by name. Nothing is allocated that the file is too small to hold."""
    entries = archive.infolist()
    unpacked_bytes = sum(entry.file_size for entry in entries)
    if len(entries) > MOST_ENTRIES or unpacked_bytes > MOST_EXPANSION * file_bytes:
        raise ValueError("the archive declares more than it can hold")
    arrays = {}
    for entry in entries:
        with archive.open(entry) as member:
            np.lib.format.read_magic(member)
            shape, _, dtype = np.lib.format.read_array_header_1_0(member)
            if member.tell() + math.prod(shape) * dtype.itemsize != entry.file_size:
                raise ValueError(f"{entry.filename} declares another size than it has")
            member.seek(0)
            array = np.lib.format.read_array(member, allow_pickle=False)
        arrays[entry.filename.removesuffix(".npy")] = array
    return arrays


def _check_header(path: Path, header: Any, settings: CameraSettings, camera: str) -> None:
    if header["format"] != FORMAT or not header["version"] >= 1:
        raise ValueError("not this format")
    if header["version"] > VERSION:
        raise InputError(f"{path} was saved by a later release of fg3d; upgrade, or save it again")
    if camera and header["camera"] and header["camera"] != camera:
        raise InputError(f"{path} was saved for {header['camera']!r}, not {camera!r}")
    if header["method"] != settings.method:
        raise InputError(
            f"{path} holds a model of method {header['method']!r}; "
            f"set camera.method to that, or save it again with {settings.method!r}"
        )


def _restore(header: Any, arrays: dict[str, Array], settings: CameraSettings) -> ViewMonitor:
    reference, state = arrays["reference"], _section(arrays, "state/")
    if reference.dtype != np.uint8 or reference.ndim != 3 or reference.shape[2] not in (1, 3):
        raise ValueError("the reference is no image")
    # Every method keeps at least a byte for each of the reference's.
    pixels, state_bytes = math.prod(reference.shape[:2]), sum(a.nbytes for a in state.values())
    if not 0 < pixels <= MAX_PIXELS or state_bytes < reference.size:
        raise ValueError("the reference does not fit the state")
    model = model_class(settings)(settings, reference.shape)
    # Version 1 had no such field, and no record of the empty room beside the model.
    model.vouched = header["version"] == 1 or header["vouched"] is True
    model.restore(state)
    monitor = ViewMonitor(model)
    if header["version"] > 1:
        monitor.restore(_section(arrays, "room/"))
    return monitor


def _section(arrays: dict[str, Array], prefix: str) -> dict[str, Array]:
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
