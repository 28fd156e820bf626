"""Turning what callers pass into what the package works on."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ValidationError
from threadpoolctl import ThreadpoolController

from krigflow.errors import KrigflowError
from krigflow.latent.space import LatentSpace
from krigflow.study.space import Column, Space, Vector

THREADED = 1000  # runs below which a second thread costs more than it gives
Settings = TypeVar("Settings", bound=BaseModel)


def as_space(bounds: ArrayLike | LatentSpace) -> Space:
    """A box, from a (lower, upper) pair for each input; or the vectors of a latent space."""
    if isinstance(bounds, LatentSpace):
        return Space((Vector(Column("x", len(bounds.coder.centre)), bounds),))
    try:
        ends = np.atleast_2d(np.asarray(bounds, float))
    except (TypeError, ValueError):
        ends = np.empty(0)
    if ends.shape[1:] != (2,) or not (np.isfinite(ends).all() and (ends[:, 0] < ends[:, 1]).all()):
        raise KrigflowError(f"The bounds are {bounds!r:.80}. Give a finite (lower, upper) pair for each input.")
    return Space.box(*ends.T)


def as_settings(kind: type[Settings], **values: Any) -> Settings:
    try:
        return kind(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise KrigflowError(f"{first['loc'][0]}={first['input']!r:.60}: {first['msg']}.") from None


def as_seed(seed: object) -> int:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise KrigflowError(f"seed={seed!r}: give a whole number, 0 or more.")
    return int(seed)


def threads_for(runs: int) -> AbstractContextManager[Any]:
    """Hold linear algebra to one thread on small problems."""
    return _controller().limit(limits=1, user_api="blas") if runs < THREADED else nullcontext()


_controller = cache(ThreadpoolController)
