"""Recorded states in CSV files."""

import csv
import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from fg_core.arrays import Array
from fg_core.errors import InputError
from fg_core.validation import within


def read_states(path: Path, columns: Sequence[str]) -> tuple[Array, Array]:
    """(N,) rising times in seconds and (N, K) values, from the columns `time` and `columns`.

    Other columns are ignored. A row with an empty or NaN value is left out, as a gap.
    """
    try:
        with path.open(encoding="utf-8-sig", newline="") as file, within(path):
            table = np.reshape(_numbers(file, ["time", *columns]), (-1, 1 + len(columns)))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except csv.Error as error:
        raise InputError(f"{path} is no CSV file: {error}") from None
    table = table[np.isfinite(table).all(axis=1)]
    if not len(table):
        raise InputError(f"{path} has no complete row under its header")
    times_s, rows = np.unique(table[:, 0], return_index=True)
    return times_s, table[rows, 1:]


def _numbers(lines: Iterator[str], names: Sequence[str]) -> "array[float]":
    """The named columns of the rows under the header, row after row."""
    for skipped, line in enumerate(lines):
        for delimiter in ",;\t":
            header = [cell.strip().lstrip("# ").lower() for cell in _cells(line, delimiter)]
            if "time" in header:
                rows = csv.reader(chain([line], lines), delimiter=delimiter, skipinitialspace=True)
                places = _places(header, names)
                next(rows)
                numbered = ((skipped + rows.line_num, row) for row in rows)
                return array("d", _values(numbered, places, len(header), delimiter))
    raise InputError(f"there is no header. Begin with the line {','.join(names)}")


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _places(header: list[str], names: Sequence[str]) -> list[int]:
    if missing := [name for name in names if name.lower() not in header]:
        raise InputError(f"the header lacks {', '.join(missing)}")
    if twice := [name for name in names if header.count(name.lower()) > 1]:
        raise InputError(f"the header has {twice[0]} twice")
    return [header.index(name.lower()) for name in names]


def _values(
    rows: Iterable[tuple[int, list[str]]], places: list[int], width: int, delimiter: str
) -> Iterator[float]:
    for line, row in rows:
        if not "".join(row).strip() or row[0].startswith("#"):
            continue
        if "".join(row[width:]).strip():
            raise InputError(f"line {line} has more values than the header has names")
        for place in places:
            cell = row[place].strip() if place < len(row) else ""
            try:
                # Where commas do not part the cells, they are decimal commas.
                yield (
                    float(cell if delimiter == "," else cell.replace(",", "."))
                    if cell
                    else math.nan
                )
            except ValueError:
                raise InputError(f"line {line}: {cell[:40]!r} is not a number") from None
