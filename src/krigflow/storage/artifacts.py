"""Artifacts: trees of records in HDF5, readable with h5py alone.

An array is a dataset; a number or string is an attribute; a record, tuple or dict is a group whose `@type` attribute
says which.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import h5py
import numpy as np
import scipy

import krigflow
from krigflow.errors import KrigflowError
from krigflow.records import TYPES
from krigflow.storage.files import atomically, checksum

FORMAT = 1
CHECKSUMMED = ("v110", "v110")  # the oldest layout of HDF5 in which headers and chunk indices have checksums
T = TypeVar("T")


def save(path: Path | str, content: object, *, seed: int = 0, sources: Iterable[Path | str] = ()) -> None:
    """Write a record, with the seed, package versions and checksums of the files that it was made from."""
    with stamped(path, seed, sources) as file:
        _write(file, content)  # a record's own `seed` takes the stamp's place


@contextmanager
def stamped(path: Path | str, seed: int, sources: Iterable[Path | str]) -> Iterator[h5py.File]:
    """A new artifact to fill, which takes its name once it is whole."""
    checksums = json.dumps({str(source): checksum(Path(source)) for source in sources})
    stamp = {"format_version": FORMAT, "seed": seed, "package_versions": _versions(), "input_checksums": checksums}
    with atomically(Path(path)) as draft, h5py.File(draft, "w", track_order=True, libver=CHECKSUMMED) as file:
        file.attrs.update(stamp)
        yield file


def load(path: Path | str, kind: type[T]) -> T:
    """Read back a record of the given kind."""
    if not Path(path).is_file():
        raise KrigflowError(f"{path}: no such file. Check the path.")
    try:
        with h5py.File(path, "r", locking=False) as file:
            if file.attrs["format_version"] > FORMAT:
                raise KrigflowError(f"{path}: written by a newer krigflow. Upgrade to read it.")
            if (found := file.attrs["@type"]) != kind.__name__:
                mend = "Open it with `kf.Optimizer.load`." if found == "Logbook" else "Check the path."
                raise KrigflowError(f"{path}: is of the kind {found}, not {kind.__name__}. {mend}")
            return _read(file)
    except KrigflowError:
        raise
    except (OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise KrigflowError(f"{path}: damaged, or not a krigflow artifact ({error}). Make it again.") from error


@cache
def _versions() -> str:
    return json.dumps({module.__name__: module.__version__ for module in (krigflow, np, scipy, h5py)})


def _write(group: h5py.Group, value: Any) -> None:
    group.attrs["@type"] = type(value).__name__
    if isinstance(value, dict):
        group.attrs["@keys"] = json.dumps(list(value))
        parts = {escape(key): part for key, part in value.items()}
    elif isinstance(value, tuple):
        parts = {str(index): part for index, part in enumerate(value)}
    else:
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
    for name, part in parts.items():
        if part is None:
            group.attrs[name] = h5py.Empty("f")
        elif isinstance(part, np.ndarray) and part.dtype.kind == "U":
            group.create_dataset(name, data=part.astype(object), dtype=h5py.string_dtype())
        elif isinstance(part, np.ndarray):
            group.create_dataset(name, data=part, fletcher32=part.size > 1)
        elif np.isscalar(part):
            group.attrs[name] = str(part) if isinstance(part, str) else part
        else:
            _write(group.create_group(name), part)


def _read(group: h5py.Group) -> Any:
    def part(name: str) -> Any:
        if name in group.attrs:
            value = group.attrs[name]
            return None if isinstance(value, h5py.Empty) else value.item() if isinstance(value, np.generic) else value
        node = group[name]
        if isinstance(node, h5py.Group):
            return _read(node)
        return node.asstr()[...].astype(str) if node.dtype.kind == "O" else node[...]

    kind = group.attrs["@type"]
    if kind == "dict":
        return {key: part(escape(key)) for key in json.loads(group.attrs["@keys"])}
    if kind == "tuple":
        return tuple(part(str(index)) for index in range(sum(map(str.isdigit, [*group, *group.attrs]))))
    return TYPES[kind](**{field.name: part(field.name) for field in fields(TYPES[kind])})


def escape(key: str) -> str:
    return quote(key, safe=" ").replace(".", "%2E")
