"""Turning what callers pass into what the package works on."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from itertools import takewhile
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ValidationError
from threadpoolctl import ThreadpoolController

from krigflow.errors import KrigflowError
from krigflow.latent.space import LatentSpace
from krigflow.study.space import Column, Space, Vector
from krigflow.study.variables import Input

THREADED = 1000  # runs below which a second thread costs more than it gives
Bounds = ArrayLike | Sequence[tuple[float, float] | Mapping[str, Any]] | LatentSpace
Settings = TypeVar("Settings", bound=BaseModel)


def as_space(bounds: Bounds | None) -> Space:
    """From a latent space; or, for each input, a (lower, upper) pair or a dict of the keys that it has in a study."""
    if isinstance(bounds, LatentSpace):
        return Space((Vector(Column("x", len(bounds.coder.centre)), bounds),))
    try:
        listed: list[Any] = list(bounds)  # type: ignore[arg-type]
        entries = [listed] if listed and np.isscalar(listed[0]) else listed
        specs = [Input(**(one if isinstance(one, Mapping) else {"bounds": tuple(one)})) for one in entries]
        cause = "empty" if not specs else "a vector needs `kf.reduce`" if any(spec.size for spec in specs) else ""
    except (TypeError, ValidationError) as error:
        cause = _cause(error) if isinstance(error, ValidationError) else "not a list"
    if cause:
        mend = "Give each input a (lower, upper) pair of numbers, or a dict of its keys in a study."
        raise KrigflowError(f"The bounds are {bounds!r:.80} ({cause}). {mend}")
    return Space(tuple(spec.axis(f"x{index}") for index, spec in enumerate(specs)))


def as_settings(kind: type[Settings], **values: Any) -> Settings:
    try:
        return kind(**values)
    except ValidationError as error:
        raise KrigflowError(f"{_cause(error)}.") from None


def _cause(error: ValidationError) -> str:
    first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ").rstrip(".")
    keys = first["loc"] or getattr(first.get("ctx", {}).get("error"), "keys", ())
    value = f"={first['input']!r:.60}" if first["loc"] else ""
    return f"{'.'.join(takewhile(str.isidentifier, map(str, keys[:2])))}{value}: {message}" if keys else message


def as_seed(seed: object) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise KrigflowError(f"seed={seed!r}: give a whole number, 0 or more.")
    return int(seed)


def threads_for(runs: int) -> AbstractContextManager[Any]:
    """Hold linear algebra to one thread on small problems."""
    return _controller().limit(limits=1, user_api="blas") if runs < THREADED else nullcontext()


_controller = cache(ThreadpoolController)
