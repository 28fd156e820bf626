"""Immutable objects that an artifact can hold."""

from dataclasses import dataclass
from typing import Any, TypeVar, dataclass_transform

from numpy.typing import NDArray

Array = NDArray[Any]
T = TypeVar("T")

TYPES: dict[str, type] = {}


@dataclass_transform(frozen_default=True, eq_default=False)
def record(cls: type[T]) -> type[T]:
    """Make a frozen dataclass that artifacts store under its class name. Loading builds no other class.

    Fields hold arrays, numbers, strings, None, other records, and tuples and string-keyed dicts of those.
    """
    TYPES[cls.__name__] = dataclass(frozen=True, eq=False)(cls)
    return cls
