"""A user's function, seen from the unit cube, with its answers checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.integrals.domain import Domain
from krigflow.records import Array
from krigflow.sampling.sampler import CHUNK

RANKS = {"momenta": 2, "ids": 1, "colours": 2, "scale": 0}  # of one event's part

Function = Callable[[Array], Any]


@dataclass(frozen=True)
class Integrand:
    """`function` maps points (n, d) to values (n,), or to a dict of "value" and what else describes an event."""

    function: Function
    domain: Domain

    def __call__(self, cube: Array) -> Array:
        """Values (n,) at points (n, d) of the cube, whose mean over the cube is the integral."""
        return np.concatenate([self.answer(cube[start : start + CHUNK])[0] for start in range(0, len(cube), CHUNK)])

    def answer(self, cube: Array) -> tuple[Array, Mapping[str, Any]]:
        """The values, and the rest of the function's answer."""
        x, volume = self.domain.at(cube)
        try:
            answer = self.function(x)
        except (TypeError, IndexError) as error:
            error.add_note(f"The integrand is given one array (points, axes), here {x.shape}, for a value a point.")
            raise
        rest = dict(answer) if isinstance(answer, Mapping) else {"value": answer}
        values = _numbers(rest.pop("value", None), len(x)) * volume
        if not np.isfinite(values).all():
            bad = np.isfinite(values).argmin()
            raise KrigflowError(
                f"The integrand is {values[bad]} at {self.domain.at(cube[[bad]])[0][0].tolist()}. "
                "Return a finite number there: 0 if the point is outside the region."
            )
        return values, rest


def details(rest: Mapping[str, Any], count: int) -> dict[str, Array]:
    """What describes each of `count` events, with a row an event. What all share may be given once."""
    arrays = {name: np.asarray(part) for name, part in rest.items()}
    for name, array in arrays.items():
        if array.ndim == RANKS.get(name, 0):
            arrays[name] = np.broadcast_to(array, (count, *array.shape))
        elif array.shape[:1] != (count,) or array.ndim != RANKS.get(name, array.ndim - 1) + 1:
            raise KrigflowError(
                f'The integrand\'s "{name}" for {count} points has shape {array.shape}. Give a row a point.'
            )
    return arrays


def _numbers(answer: Any, count: int) -> Array:
    values = np.asarray(answer.astype(float).filled(np.nan) if np.ma.is_masked(answer) else answer)
    if values.dtype.kind not in "biuf":
        found = "complex numbers" if values.dtype.kind == "c" else f"{answer!r:.60}"
        raise KrigflowError(f'The integrand gave {found}. Return real numbers, or a dict that has them as "value".')
    if values.shape not in ((count,), (count, 1)):
        raise KrigflowError(
            f"The integrand of {count} points has shape {values.shape}. "
            "It is given an array (points, axes): return one number a point."
        )
    return values.ravel().astype(float)
