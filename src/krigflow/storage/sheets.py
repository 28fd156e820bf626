"""A file as columns of cells, under headers if it has them. What the cells mean is for `tables`."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from krigflow.errors import KrigflowError

ARRAYS = (".h5", ".hdf5", ".npy", ".npz")
DELIMITERS = (";", "\t", ",", " ")
PREAMBLE = 100  # lines, comments aside, among which the header is sought
# Rows may start with a run's number, as in "#12", or with what a spreadsheet shows for a value that it lacks.
COMMENT = re.compile(r" *(%|#(?!N/A|[A-Z/0]+[!?]([,;\s]|$)|(\d+|##+)[,;\t]))")
Row = tuple[int, list[str]]
Layout = tuple[str, int, list[str] | None]  # the delimiter, the index of the first line of data, and the headers


@dataclass(frozen=True)
class Sheet:
    """`rows` has each row's number as the user sees it in the file, and `preamble` the lines above the first."""

    path: Path
    headers: list[str] | None
    columns: Sequence[Any]
    rows: Sequence[int]
    delimiter: str = ""
    preamble: Sequence[str] = ()


def normal(header: str) -> str:
    """A header without the letter case and spacing that do not tell it from another."""
    return " ".join(header.split()).lstrip("'").casefold()


def read_sheet(path: Path, wanted: set[str], is_value: Callable[[str], bool]) -> Sheet:
    """Read text, NPY, NPZ or HDF5. The header of a text file is the line that holds the most of the wanted names."""
    with _reading(path):
        if path.suffix.lower() in ARRAYS:
            return _from_arrays(path, _read_arrays(path), wanted)
        return _read_text(path, wanted, is_value)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except KrigflowError:
        raise
    except UnicodeDecodeError:
        raise KrigflowError(f"{path}: not UTF-8 text. Save it as CSV UTF-8, NPY, NPZ or HDF5.") from None
    except Exception as error:  # NumPy, zipfile and h5py raise a dozen unrelated types for a damaged file
        raise KrigflowError(f"{path}: cannot be read as a table ({error}). Check the path and the file.") from None


def read_arrays(path: Path, prefer: Callable[[str], bool]) -> dict[str, Any]:
    """The arrays of NPY, NPZ or HDF5 by name. If an HDF5 file has preferred ones, the others are not loaded."""
    with _reading(path):
        return _read_arrays(path, prefer)


def _read_arrays(path: Path, prefer: Callable[[str], bool] = bool) -> dict[str, Any]:
    if path.suffix.lower() in (".npy", ".npz"):
        with path.open("rb") as file:
            content = np.load(file)
            arrays = {"": content} if isinstance(content, np.ndarray) else dict(content)
    else:
        import h5py

        with h5py.File(path, "r", locking=False) as file:
            names: list[str] = []
            file.visit(names.append)
            names = [name for name in names if isinstance(file[name], h5py.Dataset)]
            arrays = {name: np.asarray(file[name][()]) for name in list(filter(prefer, names)) or names}
    fields = {f"{name}/{field}": array[field] for name, array in arrays.items() for field in array.dtype.names or []}
    return arrays | fields


def _from_arrays(path: Path, arrays: Mapping[str, Any], wanted: set[str]) -> Sheet:
    """A named (n,) array is a column, a named (n, k) one is NAME_0 and so on, and a lone matrix has no headers."""
    named: dict[str, list[tuple[str, Any]]] = {}
    for name, array in arrays.items():
        if array.ndim not in (1, 2) or array.dtype.kind not in "biufUSO":
            continue
        array = np.char.decode(array.astype("S")) if array.dtype.kind in "SO" else array
        parts = array.T if array.ndim == 2 else [array]
        for stem in (name, name.rpartition("/")[2]):
            single = len(parts) == 1 and normal(f"{stem}_0") not in wanted
            headers = [stem] if single else [f"{stem}_{index}" for index in range(len(parts))]
            named[name] = list(zip(headers, parts, strict=True))
            if wanted.intersection(map(normal, headers)):
                break
    every = [part for parts in named.values() for part in parts]
    if not every:
        raise KrigflowError(f"{path}: holds no real array of one or two dimensions. Save the runs as rows.")
    used = [(header, cells) for header, cells in every if normal(header) in wanted]
    first, length = (used or every)[0][0], len((used or every)[0][1])
    for header, cells in used:
        if len(cells) != length:
            message = f'"{header}" has {len(cells)} rows, but "{first}" has {length}'
            raise KrigflowError(f"{path}: {message}. Give each array a row for every run.")
    kept = [(header, cells) for header, cells in every if len(cells) == length]
    names = [header for header, _ in kept] if used or len(named) > 1 else None
    return Sheet(path, names, [cells for _, cells in kept], range(1, length + 1))


def _read_text(path: Path, wanted: set[str], is_value: Callable[[str], bool]) -> Sheet:
    lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    delimiter, start, headers = _named_layout(lines, wanted, is_value) or _unnamed_layout(lines, is_value)
    rows: list[Row] = []
    try:
        rows.extend(_rows(lines, start, delimiter, strict=True))
    except csv.Error as error:
        place = f"{path}, row {(rows[-1][0] if rows else start) + 1}"
        raise KrigflowError(f"{place}: a quoted cell does not end ({error}). Mend its quotes.") from None
    width = len(headers) if headers else min(len(rows[0][1]), max(len(_trimmed(r)) for _, r in rows)) if rows else 0
    for number, cells in _rows(lines[:start], 0, delimiter):
        if len(_trimmed(cells)) == width > 1 and all(map(is_value, cells)) and number < start:
            raise KrigflowError(f"{path}, row {number}: values above the header. Move them below it, or add a #.")
    may_be_short = delimiter != " " and "id" in map(normal, headers or [])
    for number, cells in rows:
        if len(cells) != width:
            if len(_trimmed(cells)) > width or (len(cells) < width and not may_be_short):
                message = f"has {len(cells)} cells where row {start if headers else rows[0][0]} has {width}"
                mend = "Give each row a cell for each column, and start any other line with #."
                raise KrigflowError(f"{path}, row {number}: {message}. {mend}")
            cells[:] = (cells + [""] * width)[:width]
    columns = list(zip(*(cells for _, cells in rows), strict=True)) or [()] * width
    numbers = [number for number, _ in rows]
    return Sheet(path, headers, columns, numbers, delimiter, lines[: numbers[0] - 1] if rows else lines)


def _named_layout(lines: list[str], wanted: set[str], is_value: Callable[[str], bool]) -> Layout | None:
    """The layout under the line with the most wanted names. A comment counts only if it has a name for each column.

    NumPy writes its header as it is given, so a comment's delimiter need not be that of the rows.
    """
    best, layout, seen = (0, False, False), None, 0
    for start, line in enumerate(lines, 1):
        comment = bool(COMMENT.match(line))
        seen += not comment
        if seen > PREAMBLE or best == (len(wanted), True, True):
            break
        for mark in DELIMITERS:
            cells = _cells(line.lstrip("#% \t") if comment else line, mark)
            matches = len(wanted.intersection(map(normal, cells)))
            below = _first_row(islice(lines, start, None)) if matches else ""
            for delimiter in (mark, *DELIMITERS * comment) if matches else ():
                first = _cells(below, delimiter) or cells
                fits = len(first) == len(cells) or len(_trimmed(first)) == len(_trimmed(cells))
                score = (matches, fits, _has_values(first, is_value))
                if score > best and (not comment or (fits and (below or not seen))):
                    best, layout = score, (delimiter, start, _trimmed(cells))
    return layout


def _unnamed_layout(lines: list[str], is_value: Callable[[str], bool]) -> Layout:
    """The layout of a file with none of the wanted names: the delimiter is the one that leaves its last row all values.

    A line that has no value is a title if it is one cell above wider rows, and otherwise a header.
    """
    last = _first_row(reversed(lines))
    splits = {mark: _cells(last, mark) for mark in DELIMITERS}
    delimiter = max(splits, key=lambda mark: (len(splits[mark]) > 1, all(map(is_value, splits[mark]))))
    for number, cells in _rows(lines, 0, delimiter):
        if _has_values(cells, is_value):
            return delimiter, number - 1, None
        if len(_trimmed(cells)) > 1 or len(splits[delimiter]) == 1 or any(map(is_value, cells[0].split()[:1])):
            return delimiter, number, _trimmed(cells)
    return delimiter, 0, None


def _first_row(lines: Iterable[str]) -> str:
    return next((line for line in lines if line.strip(',;" \t\n') and not COMMENT.match(line)), "")


def _has_values(cells: list[str], is_value: Callable[[str], bool]) -> bool:
    return any(cell.strip() and is_value(cell) for cell in cells)


def _rows(lines: list[str], start: int, delimiter: str, strict: bool = False) -> Iterator[Row]:
    """The rows that are neither empty nor comments."""
    body = (_spaced(line, delimiter) for line in islice(lines, start, None))
    text = ("" if COMMENT.match(line) else line for line in body)
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=strict)
    for cells in reader:
        if "".join(cells).strip():
            yield start + reader.line_num, cells


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([_spaced(line, delimiter)], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # under the wrong delimiter, a long row is one cell past csv's limit
        return [line]


def _spaced(line: str, delimiter: str) -> str:
    return line.replace("\t", " ").strip() if delimiter == " " else line


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]
