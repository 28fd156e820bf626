"""Points of the unit cube, in the forms that channels work on."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from krigflow.records import Array


@dataclass(frozen=True)
class Points:
    """Rows (axes, n): the index of the value on each discrete axis, x on the others, and its normal quantile y.

    In y, a peak, a plateau and a power law at a face are all nearly Gaussian.
    """

    picks: Array
    x: Array
    y: Array

    @classmethod
    def of(cls, cube: Array, choices: tuple[int, ...]) -> "Points":
        """From points (n, d) whose first axes have these numbers of equal intervals."""
        sizes, x = np.reshape(choices, (-1, 1)), np.ascontiguousarray(within(cube.T[len(choices) :]))
        return cls(np.minimum(cube.T[: len(choices)] * sizes, sizes - 1).astype(np.intp), x, ndtri(x))

    @classmethod
    def at(cls, picks: Array, y: Array) -> "Points":
        return cls(picks, within(ndtr(y)), y)

    @classmethod
    def join(cls, parts: list["Points"]) -> "Points":
        return cls(*(np.hstack([getattr(part, name) for part in parts]) for name in ("picks", "x", "y")))

    def cube(self, choices: tuple[int, ...]) -> Array:
        """The points (n, d). A discrete value lies at the middle of its interval."""
        return np.vstack([(self.picks + 0.5) / np.reshape(choices, (-1, 1)), self.x]).T if choices else self.x.T

    def __len__(self) -> int:
        return self.x.shape[1]

    def __getitem__(self, index: Array) -> "Points":
        return Points(*(rows.take(index, axis=1) for rows in (self.picks, self.x, self.y)))


def within(x: Array) -> Array:
    return x.clip(1e-100, 1 - 2.0**-53)
