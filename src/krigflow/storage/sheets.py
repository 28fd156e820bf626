"""A file as columns of cells, under headers if it has them. What the cells mean is for `tables`."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from krigflow.errors import KrigflowError

DELIMITERS = (";", "\t", ",", " ")
PREAMBLE = 100  # lines among which the header is sought
COMMENT = ("#", "%")
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Sheet:
    """`rows` has each row's number as the user sees it in the file."""

    path: Path
    headers: list[str] | None
    columns: Sequence[Any]
    rows: Sequence[int]
    delimiter: str = ""


def normal(header: str) -> str:
    """A header without the letter case and spacing that do not tell it from another."""
    return " ".join(header.split()).lstrip("'").casefold()


def read_sheet(path: Path, wanted: set[str], is_value: Callable[[str], bool]) -> Sheet:
    """Read text, NPY, NPZ or HDF5. The header of a text file is the line that holds the most of the wanted names."""
    try:
        if path.suffix.lower() in (".h5", ".hdf5", ".npy", ".npz"):
            return _read_arrays(path, wanted)
        return _read_text(path, wanted, is_value)
    except KrigflowError:
        raise
    except UnicodeDecodeError:
        raise KrigflowError(f"{path}: not UTF-8 text. Save it as CSV UTF-8, NPY, NPZ or HDF5.") from None
    except (OSError, ValueError, EOFError, csv.Error, zipfile.BadZipFile) as error:
        raise KrigflowError(f"{path}: cannot be read as a table ({error}). Check the path and the file.") from None


def _read_arrays(path: Path, wanted: set[str]) -> Sheet:
    if path.suffix.lower() == ".npy":
        array = np.load(path)
        return _from_arrays(path, {name: array[name] for name in array.dtype.names or []} or {"": array}, wanted)
    if path.suffix.lower() == ".npz":
        with np.load(path) as arrays:
            return _from_arrays(path, dict(arrays), wanted)
    import h5py

    found: dict[str, Any] = {}

    def keep(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and node.shape:
            found.update({field: node[field] for field in node.dtype.names or []} or {name: node[...]})

    with h5py.File(path, "r", locking=False) as file:
        file.visititems(keep)
    return _from_arrays(path, found, wanted)


def _from_arrays(path: Path, arrays: Mapping[str, Any], wanted: set[str]) -> Sheet:
    """A named (n,) array is a column, a named (n, k) one is NAME_0 and so on, and a lone matrix has no headers."""
    named: dict[str, list[tuple[str, Any]]] = {}
    for name, array in arrays.items():
        if array.ndim not in (1, 2) or array.dtype.kind == "c":
            continue
        array = np.char.decode(array.astype("S")) if array.dtype.kind in "SO" else array
        parts = array.T if array.ndim == 2 else [array]
        for stem in (name, name.rpartition("/")[2]):
            headers = [stem] if len(parts) == 1 else [f"{stem}_{index}" for index in range(len(parts))]
            named[name] = list(zip(headers, parts, strict=True))
            if normal(headers[0]) in wanted:
                break
    if not named:
        raise KrigflowError(f"{path}: holds no real array of one or two dimensions. Save the runs as rows.")
    used = [part for parts in named.values() for part in parts if normal(part[0]) in wanted]
    parts = used or [part for parts in named.values() for part in parts]
    if used and len({len(cells) for _, cells in used}) > 1:
        raise KrigflowError(f"{path}: its arrays differ in length. Give each a row for every run.")
    every = [part for parts_ in named.values() for part in parts_ if len(part[1]) == len(parts[0][1])]
    names = [header for header, _ in every] if used or len(named) > 1 else None
    return Sheet(path, names, [cells for _, cells in every], range(1, len(parts[0][1]) + 1))


def _read_text(path: Path, wanted: set[str], is_value: Callable[[str], bool]) -> Sheet:
    lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    delimiter, start, headers = _layout(lines, wanted, is_value)
    rows = list(_rows(lines, start, delimiter))
    width = len(headers) if headers else len(_trimmed(rows[0][1])) if rows else 0
    may_be_short = delimiter != " " and "id" in map(normal, headers or [])
    for number, cells in rows:
        if len(cells) != width:
            if len(_trimmed(cells)) > width or (len(cells) < width and not may_be_short):
                message = f"has {len(cells)} cells where {'the header' if headers else 'the first row'} has {width}"
                raise KrigflowError(f"{path}, row {number}: {message}. Give it a cell for each column.")
            cells[:] = (cells + [""] * width)[:width]
    columns = list(zip(*(cells for _, cells in rows), strict=True)) or [()] * width
    return Sheet(path, headers, columns, [number for number, _ in rows], delimiter)


def _layout(lines: list[str], wanted: set[str], is_value: Callable[[str], bool]) -> tuple[str, int, list[str] | None]:
    """The delimiter, the index of the first line of data, and the headers."""
    best, layout = (0, False), None
    for index, line in enumerate(lines[:PREAMBLE]):
        for delimiter in DELIMITERS:
            cells = _cells(line.lstrip("#% ") if line.lstrip().startswith(COMMENT) else line, delimiter)
            if matches := len(wanted.intersection(map(normal, cells))):
                first = next(_rows(lines, index + 1, delimiter), (0, cells))[1]
                fits = len(first) == len(cells) or len(_trimmed(first)) == len(_trimmed(cells))
                if (matches, fits) > best and (fits or not line.lstrip().startswith(COMMENT)):
                    best, layout = (matches, fits), (delimiter, index + 1, _trimmed(cells))
        if layout and best[0] == len(wanted):
            break
    if layout:
        return layout
    numbers = [number for number, _ in islice(_rows(lines, 0, " "), 2)]
    if not numbers:
        return ",", 0, None
    delimiter = next((mark for mark in DELIMITERS if mark in lines[numbers[-1] - 1].strip()), " ")
    if delimiter == "\t" and re.search(r"\S +\S", lines[numbers[-1] - 1]):
        delimiter = " "
    number, cells = next(_rows(lines, 0, delimiter), (0, []))
    return (delimiter, 0, None) if all(map(is_value, cells)) else (delimiter, number, _trimmed(cells))


def _rows(lines: list[str], start: int, delimiter: str) -> Iterator[Row]:
    """The rows that are neither empty nor comments."""
    body = (_spaced(line, delimiter) for line in islice(lines, start, None))
    text = ("" if _is_comment(line) else line for line in body)
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(cells) and "".join(cells).strip():
            yield start + reader.line_num, cells


def _is_comment(line: str) -> bool:
    return line.startswith(COMMENT) and not re.match(r"#(N/A|\d+[,;\t])", line)


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([_spaced(line, delimiter)], delimiter=delimiter, skipinitialspace=True), [])


def _spaced(line: str, delimiter: str) -> str:
    return line.replace("\t", " ").strip() if delimiter == " " else line


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]
