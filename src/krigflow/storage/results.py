"""The file of results that one run of a simulator leaves: JSON, text, NPY, NPZ or HDF5."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.storage.cells import Cells, is_number, number
from krigflow.storage.sheets import ARRAYS, COMMENT, normal, read_arrays, read_sheet
from krigflow.storage.tables import read_table
from krigflow.study.space import Column


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in (".json", *ARRAYS)


def read_results(path: Path, columns: Sequence[Column]) -> dict[str, Any]:
    """The values that the file has, by name, whatever their shape. JSON's undeclared keys are among them."""
    if is_text(path):
        return _from_text(path, columns)
    if path.suffix.lower() in ARRAYS:
        return _from_arrays(path, columns)
    try:
        results = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise KrigflowError(f"{path}: is not JSON ({error}). Mend it, or give `results` another ending") from None
    if not isinstance(results, dict):
        keys = ", ".join(column.name for column in columns)
        raise KrigflowError(f"its results are not a dict (a JSON object) with the keys {keys}")
    return results


def _from_arrays(path: Path, columns: Sequence[Column]) -> dict[str, Any]:
    """An array is known by its whole name or by its last part. A lone array with no known name has all the values."""
    wanted = _spellings(columns)

    def known(name: str) -> str:
        return next((one for one in (name, name.rpartition("/")[2]) if normal(one) in wanted), "")

    arrays = read_arrays(path, lambda name: bool(known(name)))
    if named := [(known(name), array.tolist()) for name, array in arrays.items() if known(name)]:
        return _by_name(path, named, columns)
    if len(arrays) != 1 or (lone := next(iter(arrays.values())).squeeze()).ndim > 1:
        raise _nameless(path, columns, "give one array with a single row")
    return _in_order(path, lone.ravel().tolist(), columns)


def _from_text(path: Path, columns: Sequence[Column]) -> dict[str, Any]:
    text, wanted = path.read_text(encoding="utf-8-sig", errors="replace"), _spellings(columns)
    lines = [line for line in text.splitlines() if not COMMENT.match(line)]
    names = "|".join(re.escape(column.name) + r"(?:_\d+)?" * bool(column.size) for column in columns)
    pair = re.compile(rf"""\s*["']?({names})["']?\s*[:=,;\s](.*)""", re.IGNORECASE)
    pairs = [(found[1], _leading(found[2])) for line in lines if (found := pair.match(line))]
    if named := [(name, values) for name, values in pairs if values]:
        return _by_name(path, named, columns)
    if re.search(rf"(?<!\w)({names})(?!\w)", text, re.IGNORECASE):
        sheet = read_sheet(path, wanted, is_number)
        if sheet.headers is None:
            return {name: values.tolist() for name, values in read_table(path, columns).values.items()}
        places = [place for place, header in enumerate(sheet.headers) if normal(header) in wanted]
        cells = Cells(sheet, places)
        if places:
            return _by_name(path, [(sheet.headers[p], cells.numbers(p).tolist()) for p in places], columns)
    words = _words(" ".join(lines))
    if not all(map(is_number, words)):
        raise _nameless(path, columns, "write nothing but their numbers, in that order")
    return _in_order(path, list(map(number, words)), columns)


def _words(text: str) -> list[str]:
    """Parentheses are dropped from a list, but not from one number, where they may mean its sign."""
    return re.findall(r"""[^\s,;"'\[\]]+""", re.sub(r"\(([^()\s,]*[\s,][^()]*)\)", r" \1 ", text))


def _leading(text: str) -> list[float]:
    """The numbers that a text starts with, before any unit or remark."""
    return [number(word) for word in takewhile(is_number, _words(text))]


def _spellings(columns: Sequence[Column]) -> set[str]:
    return {normal(name) for column in columns for name in (column.name, *column.headers)}


def _by_name(path: Path, named: Iterable[tuple[str, Any]], columns: Sequence[Column]) -> dict[str, Any]:
    """A field is given whole, or a value at a time as NAME_0 and so on."""
    found: dict[str, Any] = {}
    for name, values in named:
        if found.setdefault(normal(name), values) != values:
            raise KrigflowError(f'{path}: gives "{name}" twice, with different values. Write it once')
    results = {}
    for column in columns:
        if normal(column.name) in found:
            results[column.name] = found[normal(column.name)]
        elif parts := [found[key] for key in map(normal, Column(column.name, column.size + 1).headers) if key in found]:
            results[column.name] = parts
    return results


def _in_order(path: Path, values: list[Any], columns: Sequence[Column]) -> dict[str, Any]:
    ends = np.cumsum([column.width for column in columns]).tolist()
    if len(values) != ends[-1]:
        raise _nameless(path, columns, f"give {ends[-1]} numbers, not {len(values)}")
    return {column.name: values[end - column.width : end] for column, end in zip(columns, ends, strict=True)}


def _nameless(path: Path, columns: Sequence[Column], mend: str) -> KrigflowError:
    names = ", ".join(f"{column.name} ({column.size})" if column.size else column.name for column in columns)
    return KrigflowError(f"{path}: has no value under any of the names {names}. Name the values, or {mend}")
