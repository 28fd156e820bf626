"""The one reader of users' tables, and the writer of ours."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from krigflow.errors import KrigflowError, suggest
from krigflow.records import Array
from krigflow.storage.cells import Cells, is_number
from krigflow.storage.sheets import Sheet, normal, read_sheet
from krigflow.study.space import Column
from krigflow.study.values import Reading

Renames = Mapping[str, str | list[str]]
AS_NAMED: Renames = {}


@dataclass(frozen=True)
class Table:
    """The values (n, width) of each column that was found, and each row's id, if it has one."""

    values: dict[str, Array]
    ids: Array
    cells: Cells
    positions: dict[str, list[int]]

    def check(self, columns: Iterable[Column], rows: Array | bool = True) -> None:
        """Refuse inputs that no simulator could have been given."""
        for column in (column for column in columns if column.name in self.values):
            for message, wrong in column.faults(self.values[column.name]).items():
                self.refuse(column.name, wrong & np.reshape(rows, (-1, 1)), message)

    def refuse(self, name: str, wrong: Array, message: str) -> None:
        """Name the first of a column's values that is wrong, if any is."""
        for row, part in np.argwhere(wrong)[:1]:
            raise self.cells.error(row, self.positions[name][part], f"this value {message}")


def read_table(
    path: Path, columns: Sequence[Column], renames: Renames = AS_NAMED, optional: Collection[str] = ()
) -> Table:
    """Find the columns by header, or in their declared order if there is none.

    An optional column may be absent only from a table that has no spare column, which could be it under another name.
    """
    headers = {column.name: _headers(path, column, renames) for column in columns}
    sheet = _sheet(path, columns, [header for names in headers.values() for header in names])
    if sheet.headers is None and not sheet.rows:
        sheet = replace(sheet, columns=[()] * sum(column.width for column in columns))
    positions = _by_order(sheet, columns) if sheet.headers is None else _by_header(sheet, headers, optional)
    present = [column for column in columns if column.name in positions]
    cells = Cells(sheet, [position for c in present if not c.choices for position in positions[c.name]])
    values = {
        c.name: np.column_stack([cells.choices(p, c) if c.choices else cells.numbers(p) for p in positions[c.name]])
        for c in present
    }
    found = [normal(header) for header in sheet.headers or []]
    ids = sheet.columns[found.index("id")] if "id" in found else [""] * len(sheet.rows)
    return Table(values, np.array([str(cell).strip().lower() for cell in ids], str), cells, positions)


def read_inputs(path: Path, columns: Sequence[Column], renames: Renames = AS_NAMED) -> Array:
    """Points (n, columns), every value of which must be there."""
    table = read_table(path, columns, renames)
    table.check(columns)
    if not len(table.ids):
        raise KrigflowError(f"{path}: has no rows. Add some.")
    return np.hstack(list(table.values.values()))


def read_value(reading: Reading, column: Column, place: str) -> Array:
    """One value of an output, (width,): numbers in the study, or a file with them in a row or a column."""
    values = np.array(reading.numbers)
    if reading.file:
        sheet = _sheet(reading.file, [], [*column.headers, column.name])
        found = list(map(normal, sheet.headers or []))
        if normal(column.headers[0]) in found or (sheet.headers and len(sheet.rows) == 1 and len(found) > 1):
            values = read_inputs(reading.file, [column])
        elif sheet.headers and len(found) > 1:
            if normal(column.name) not in found:
                raise KrigflowError(f'{reading.file}: no column "{column.name}". Give its values that header.')
            values = read_inputs(reading.file, [Column(column.name)])
        else:
            values = _matrix(sheet)
        if min(values.shape, default=0) > 1 or values.size != column.width or not np.isfinite(values).all():
            found_shape = " by ".join(map(str, values.shape))
            message = f'"{column.name}" needs {column.width} finite values, in one row or one column'
            raise KrigflowError(f"{reading.file}: holds {found_shape} values, but {message}.")
    elif values.size not in (1, column.width):
        raise KrigflowError(f"{place}: has {values.size} values. Give {column.width}, or one for all.")
    return np.broadcast_to(values.ravel(), column.width).copy()


def read_coordinates(reading: Reading) -> Array:
    """Points (k, d): numbers in the study, or a file with a row a point or with one row of numbers."""
    points = np.array([reading.numbers])
    if reading.file:
        sheet = _sheet(reading.file, [], [])
        points = _matrix(sheet, _axes(sheet) if sheet.headers else None)
        for row in np.flatnonzero(~np.isfinite(points).all(axis=-1))[:1]:
            raise KrigflowError(
                f"{sheet.path}, row {sheet.rows[row]}: a coordinate is empty or not finite. Fill it in."
            )
    if not points.size or (len(points) > 1 and points.shape[1] > 3):
        mend = "Give a row for each value of the field, with one to three numbers."
        raise KrigflowError(f"{reading.file or 'coordinates'}: holds no points of a mesh. {mend}")
    return points.T if len(points) == 1 else points


def read_values(readings: Mapping[str, Reading], columns: Sequence[Column], place: str) -> dict[str, Array]:
    """A value of each output that has a reading."""
    return {c.name: read_value(readings[c.name], c, f"{place}.{c.name}") for c in columns if c.name in readings}


def cells_of(columns: Sequence[Column], values: Array) -> dict[str, list[Any]]:
    """Values (n, columns) as a list of cells under each header."""

    def shown(column: Column, cells: list[float]) -> list[Any]:
        if column.choices:
            return [column.choices[int(cell)] if cell == cell else cell for cell in cells]
        return [int(cell) if cell.is_integer() else cell for cell in cells] if column.integer else cells

    headers = [(header, column) for column in columns for header in column.headers]
    return {header: shown(column, cells) for (header, column), cells in zip(headers, values.T.tolist(), strict=True)}


def as_csv(columns: Mapping[str, Sequence[Any]]) -> str:
    """CSV in which numbers keep every digit, NaN is an empty cell and a spreadsheet takes no text for a formula."""

    def safe(cell: Any) -> Any:
        if isinstance(cell, str):
            return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
        return cell if cell == cell else ""

    text = io.StringIO()
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    csv.writer(text, lineterminator="\n").writerows(map(safe, row) for row in rows)
    return text.getvalue()


def _sheet(path: Path, columns: Sequence[Column], headers: list[str]) -> Sheet:
    def is_value(cell: str) -> bool:
        return is_number(cell) or any(column.index(cell) is not None for column in columns if column.choices)

    return read_sheet(path, set(map(normal, headers)), is_value)


def _matrix(sheet: Sheet, positions: list[int] | None = None) -> Array:
    cells = Cells(sheet, list(range(len(sheet.columns))) if positions is None else positions)
    return np.array([cells.numbers(position) for position in cells.numeric]).T


def _axes(sheet: Sheet) -> list[int]:
    """The columns that have a name and some number, in the order of their names, so that two meshes agree."""
    names = [normal(header) for header in sheet.headers or []]
    numeric = [any(str(cell).strip() and is_number(str(cell)) for cell in cells) for cells in sheet.columns]
    return sorted((i for i, name in enumerate(names) if numeric[i] and name not in ("", "id")), key=names.__getitem__)


def _headers(path: Path, column: Column, renames: Renames) -> list[str]:
    rename = renames.get(column.name, column.name)
    if isinstance(rename, str):
        return Column(rename, column.size).headers
    if len(rename) != column.width:
        raise KrigflowError(f'{path}: `columns` lists {len(rename)} headers for "{column.name}". List {column.width}.')
    return rename


def _by_order(sheet: Sheet, columns: Sequence[Column]) -> dict[str, list[int]]:
    ends = np.cumsum([column.width for column in columns]).tolist()
    names = ", ".join(f"{c.name} ({c.size})" if c.size else c.name for c in columns)
    if len(sheet.columns) != ends[-1]:
        message = f"has no header and {len(sheet.columns)} columns, where {ends[-1]} are declared: {names}"
        raise KrigflowError(f"{sheet.path}, row {sheet.rows[0]}: {message}. Add a header, or match that order.")
    declared = [normal(column.name) for column in columns]
    for row, line in enumerate(sheet.preamble, 1):
        named = [word for word in dict.fromkeys(re.findall(r"\w+", normal(line))) if word in declared]
        if len(named) == len(declared) and named != declared:
            message = f"names the columns in another order than the declared one ({names}), but is not a header"
            raise KrigflowError(f"{sheet.path}, row {row}: {message}. Add a header with one name a column.")
    numbered = sheet.delimiter and len(sheet.rows) > 1 < len(sheet.columns)
    if numbered and all(cells[0] == str(index) and "." in cells[1] for index, cells in enumerate(sheet.columns)):
        message = "may be a run, or the columns' numbers as pandas writes them"
        raise KrigflowError(f"{sheet.path}, row {sheet.rows[0]}: {message}. Give the table a header: {names}.")
    return {c.name: list(range(end - c.width, end)) for c, end in zip(columns, ends, strict=True)}


def _by_header(sheet: Sheet, wanted: dict[str, list[str]], optional: Collection[str]) -> dict[str, list[int]]:
    headers = [header.strip() for header in sheet.headers or []]
    places: dict[str, list[int]] = {}
    for position, header in enumerate(headers):
        places.setdefault(normal(header), []).append(position)
    claimed = {normal(header) for names in wanted.values() for header in names} | {"", "id", "level"}
    spare = [header for header in headers if normal(header) not in claimed]
    positions = {}
    owners: dict[int, str] = {}
    for name, names in wanted.items():
        found = [places.get(normal(header), []) for header in names]
        if name in optional and not spare and not any(found):
            continue
        for index, header in enumerate(names):
            found[index] = [position for position in found[index] if headers[position] == header] or found[index]
            if len(found[index]) > 1:
                raise KrigflowError(f'{sheet.path}: two columns are called "{header}". Rename or remove one.')
            if not found[index]:
                mend = f"{suggest(header, spare)} " if spare else ""
                mend = "The values of a vector or field are counted from 0. " if not index and any(found) else mend
                mend += f"Add or rename a column, or name its header under `columns: {{{name}: ...}}`"
                mend += ", or list it under `lacks`." if name in optional else "."
                raise KrigflowError(f'{sheet.path}: no column "{header}". {mend}')
            if (owner := owners.setdefault(found[index][0], name)) != name:
                message = f'column "{header}" would be both "{owner}" and "{name}"'
                raise KrigflowError(f"{sheet.path}: {message}. Give each its own header under `columns`.")
        if len(names) > 1 and normal(beyond := f"{names[0].removesuffix('_0')}_{len(names)}") in places:
            raise KrigflowError(f'{sheet.path}: has a column "{beyond}", but "{name}" has size {len(names)}. Raise it.')
        positions[name] = [position for (position,) in found]
    return positions
