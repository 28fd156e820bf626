"""Files of events, which are written and read a batch at a time. `load` reads a whole one as `Events`."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

import h5py
import numpy as np

from krigflow.errors import KrigflowError
from krigflow.records import Array
from krigflow.storage.artifacts import escape, stamped

ROWS = 2**14  # events read at once
CHUNK = 2**13  # numbers
T = TypeVar("T")


class Batch(NamedTuple):
    x: Array
    weights: Array
    details: Mapping[str, Array]


class EventFile:
    def __init__(self, file: h5py.File) -> None:
        self.file = file

    def add(self, x: Array, weights: Array, details: Mapping[str, Array]) -> None:
        if not len(x):
            return
        if "details" not in self.file:
            self.file.create_group("details").attrs.update({"@type": "dict", "@keys": json.dumps(list(details))})
        elif set(map(escape, details)) != set(self.file["details"]):
            raise KrigflowError(f"The integrand gave {sorted(details)} at some points only. Give the same keys at all.")
        for name, rows in {"x": x, "weights": weights}.items():
            _extend(self.file, name, rows)
        for name, rows in details.items():
            _extend(self.file["details"], escape(name), rows)

    def note(self, numbers: object, **more: object) -> None:
        """Make the fields of a record attributes of the file."""
        self.file.attrs.update(asdict(numbers) | more)  # type: ignore[call-overload]


@contextmanager
def writing(path: Path | str, seed: int, sources: Iterable[Path | str]) -> Iterator[EventFile]:
    with stamped(path, seed, sources) as file:
        file.attrs["@type"] = "Events"
        yield EventFile(file)


def batches(path: Path | str) -> Iterator[Batch]:
    with _reading(path) as file:
        for rows in (slice(start, start + ROWS) for start in range(0, len(file["x"]), ROWS)):
            details = {unquote(name): part[rows] for name, part in file["details"].items()}
            yield Batch(file["x"][rows], file["weights"][rows], details)


def noted(path: Path | str, kind: type[T]) -> T:
    """The record that a file's attributes hold."""
    with _reading(path) as file:
        return kind(**{field.name: file.attrs[field.name].item() for field in fields(kind)})  # type: ignore[arg-type]


@contextmanager
def _reading(path: Path | str) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, KeyError) as error:
        raise KrigflowError(f"{path}: damaged, or no file of events ({error}). Delete it, and run again.") from error


def _extend(group: h5py.Group, name: str, rows: Array) -> None:
    text, shape = rows.dtype.kind in "UO", rows.shape[1:]
    if name not in group:
        chunks = (max(CHUNK // int(np.prod(shape)), 1), *shape)
        kind = h5py.string_dtype() if text else rows.dtype
        group.create_dataset(name, (0, *shape), kind, maxshape=(None, *shape), chunks=chunks, fletcher32=not text)
    dataset = group[name]
    if dataset.shape[1:] != shape or not (text or np.can_cast(rows.dtype, dataset.dtype, "same_kind")):
        raise KrigflowError(f'The integrand\'s "{name}" changes its shape or type. Keep both the same at all points.')
    dataset.resize(len(dataset) + len(rows), axis=0)
    dataset[-len(rows) :] = rows.astype(object) if text else rows
