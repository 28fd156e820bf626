"""Which of a run's results are usable."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.records import Array
from krigflow.storage.layouts import Layout
from krigflow.storage.results import read_results
from krigflow.study.space import Column


def read_outputs(path: Path, layout: Layout, lacks: Collection[str]) -> tuple[dict[str, Any], str]:
    """The outputs that are usable, and what is wrong with the others. One of the wrong size is kept too."""
    columns = [column for column in layout.outputs if column.name not in lacks]
    try:
        results = read_results(path, layout.given(lacks)) if path.is_file() else None
    except KrigflowError as error:
        return {}, str(error).rstrip(".")
    if results is None:
        return {}, f"it wrote no {{results}} file, {path.name}"
    faults = {column.name: _fault(results, column) for column in columns}
    for name, noise in layout.noises.items():
        if noise.name in results and faults.get(name) == "":
            faults[name] = _fault(results, noise)
    numbers = [(c, values) for c in columns if c.name in results and (values := _numbers(results[c.name])) is not None]
    outputs = {c.name: values.tolist() for c, values in numbers if not faults[c.name]}
    resized = {c.name: results[c.name] for c, values in numbers if not _fits(values, c)}
    declared = layout.study.inputs.keys() | layout.study.outputs.keys()
    extras = {name: value for name, value in results.items() if name not in declared}
    return outputs and outputs | resized | extras, "; ".join(filter(None, faults.values()))


def _numbers(value: Any) -> Array | None:
    try:
        return np.array(value, float).squeeze()
    except (TypeError, ValueError, OverflowError):
        return None


def _fits(values: Array, column: Column) -> bool:
    return values.size == column.width and values.ndim <= 1


def _fault(results: dict[str, Any], column: Column) -> str:
    if column.name not in results:
        return f'it gave no "{column.name}", only: {", ".join(results)}'
    if (values := _numbers(results[column.name])) is None:
        return f'"{column.name}" is not numeric'
    if not _fits(values, column):
        return f'"{column.name}" has shape {values.shape}, where the study declares {column.width} values'
    return "" if np.isfinite(values).all() else f'"{column.name}" is not finite'
