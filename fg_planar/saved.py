"""Saved background models: a NumPy .npz archive of plain arrays, with a JSON header."""

import json
import os
import tempfile
import zipfile
import zlib
from pathlib import Path

import numpy as np

from fg_core.errors import InputError
from fg_core.settings import CameraSettings
from fg_planar.methods import model_class
from fg_planar.model import BackgroundModel

FORMAT = "fg3d background model"
VERSION = 2


def save_model(path: Path, model: BackgroundModel, camera: str) -> None:
    """Write beside `path` and rename, so that a failure leaves an earlier file whole."""
    header = {
        "format": FORMAT,
        "version": VERSION,
        "camera": camera,
        "method": model.settings.method,
        "vouched": model.vouched,
    }
    arrays = {"header": np.array(json.dumps(header)), "reference": model.reference()}
    arrays |= {f"state/{name}": array for name, array in model.state().items()}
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


def load_model(path: Path, settings: CameraSettings, camera: str) -> BackgroundModel:
    """Read a model that was saved for this camera and method."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            header = json.loads(str(archive["header"]))
            _check_header(path, header, settings, camera)
            reference = archive["reference"]
            state = {n.removeprefix("state/"): archive[n] for n in archive if "/" in n}
        if reference.ndim != 3 or reference.shape[2] not in (1, 3) or not reference.size:
            raise ValueError(reference.shape)
        model = model_class(settings)(settings, reference.shape)
        # Version 1 had no such field, and was only to be saved from an empty room.
        model.vouched = header["version"] == 1 or header["vouched"] is True
        model.restore(state)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged or is not a saved model; save it again") from error
    return model


def _check_header(path: Path, header: dict, settings: CameraSettings, camera: str) -> None:
    if header["format"] != FORMAT:
        raise ValueError(header["format"])
    if header["version"] > VERSION:
        raise InputError(f"{path} was saved by a later release of fg3d; upgrade, or save it again")
    if camera and header["camera"] and header["camera"] != camera:
        raise InputError(f"{path} was saved for {header['camera']!r}, not {camera!r}")
    if header["method"] != settings.method:
        raise InputError(
            f"{path} holds a model of method {header['method']!r}; "
            f"set camera.method to that, or save it again with {settings.method!r}"
        )
