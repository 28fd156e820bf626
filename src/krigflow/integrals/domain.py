"""The map from the unit cube to the inputs that are integrated over."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from krigflow.errors import KrigflowError
from krigflow.records import Array, record
from krigflow.sampling.points import within
from krigflow.study.space import Choice, Number

MOST_AXES = 200
BLUR = 64  # steps of a float
MOST_CHOICES = 64  # an axis with more values is learned as if it were continuous


@record
class Domain:
    """A number is integrated over, or averaged over if it has a law. A choice, or a number with a step, is summed over.

    The cube has the discrete axes first, on which each value has an equal interval. Bounds may be infinite.
    """

    axes: tuple[Number | Choice, ...]

    def __post_init__(self) -> None:
        if len(self.axes) > MOST_AXES:
            raise KrigflowError(f"The integral has {len(self.axes)} axes, and the limit is {MOST_AXES}. Use fewer.")

    @property
    def dimension(self) -> int:
        return len(self.axes)

    @property
    def names(self) -> list[str]:
        return [axis.column.name for axis in self.axes]

    @cached_property
    def choices(self) -> tuple[int, ...]:
        """The number of values on each of the cube's discrete axes."""
        return tuple(filter(None, map(_choices, self.axes)))

    @cached_property
    def places(self) -> Array:
        """Which of the cube's axes stands for each input."""
        return np.argsort(np.argsort([not _choices(axis) for axis in self.axes], kind="stable"))

    def at(self, cube: Array) -> tuple[Array, Array | float]:
        """The inputs (n, d), never on a bound, at points (n, d) of the cube, and the volume that a point stands for."""
        plain, low, high = self._box
        rows = cube.T.take(self.places, axis=0)
        volume = np.prod(high - low)
        for index in np.flatnonzero(~plain):
            rows[index], stretch = _at(self.axes[index], rows[index])
            volume = volume * stretch
        rows *= high - low
        rows += low
        rows.clip(np.nextafter(low, high), np.nextafter(high, low), out=rows, where=bool(plain.all()) or plain[:, None])
        return np.ascontiguousarray(rows.T), volume

    def blur(self, cube: Array) -> Array:
        """For points (n, d) so near a bound that rounding moves them, their distance from it. For the rest, 0."""
        _, low, high = self._box
        grains = BLUR * np.maximum(np.spacing(np.abs([low, high])) / (high - low), [[[1e-100]], [[2.0**-53]]])
        gaps = np.array([rows := cube.T[self.places], 1 - rows])
        return np.max(gaps * (gaps < grains), axis=(0, 1))

    def position(self, points: Sequence[Sequence[float]]) -> Array:
        """The points (n, d) of the cube at which these hints lie, found by bisection."""
        for point in points:
            if len(point) != self.dimension:
                raise KrigflowError(f"The hint {point} needs {self.dimension} numbers. Give one an axis.")
            for axis, value in zip(self.axes, point, strict=True):
                low, high = (0, _values(axis) - 1) if isinstance(axis, Choice) else (axis.low, axis.high)
                if not low <= value <= high and getattr(axis, "bounded", True):
                    raise KrigflowError(f'The hint {point} is outside the bounds of "{axis.column.name}". Move it.')
        y = np.zeros((len(points), self.dimension))
        for step in 16 * 0.5 ** np.arange(60):
            y[:, self.places] += step * np.sign(np.reshape(points, y.shape) - self.at(within(ndtr(y)))[0])
        return within(ndtr(y))

    @cached_property
    def _box(self) -> tuple[Array, Array, Array]:
        """Which axes are plain intervals, and their ends (d, 1), with 0 and 1 for the rest."""
        ends = [
            (a.low, a.high) if isinstance(a, Number) and not (a.log or a.step or a.law) else (0, np.inf)
            for a in self.axes
        ]
        plain = np.array([np.isfinite(pair).all() for pair in ends])
        low, high = np.where(plain[:, None], ends, [0.0, 1.0]).T[..., None]
        return plain, low, high


def _values(axis: Number | Choice) -> int:
    """The number of values that are summed over, or 0."""
    if isinstance(axis, Choice):
        return len(axis.column.choices)
    return int((axis.high - axis.low) / axis.step + 1e-9) + 1 if axis.step and not axis.law else 0


def _choices(axis: Number | Choice) -> int:
    return _values(axis) * (_values(axis) <= MOST_CHOICES)


def _at(axis: Number | Choice, u: Array) -> tuple[Array, Array | float]:
    """x and dx/du along an axis that is not a plain interval."""
    if isinstance(axis, Choice):
        return axis.at(u), _values(axis)
    if count := _values(axis):
        return axis.rounded(axis.low + axis.step * np.floor(u * count)), count
    if axis.law:
        return axis.quantile(u), 1.0
    if axis.log:
        return (x := axis.at(u)), x * np.log(axis.high / axis.low)
    u = u.clip(1e-16, 1 - 1e-16)
    if np.isfinite(axis.low):
        return np.maximum(axis.low + u / (1 - u), np.nextafter(axis.low, np.inf)), (1 - u) ** -2
    if np.isfinite(axis.high):
        return np.minimum(axis.high - (1 - u) / u, np.nextafter(axis.high, -np.inf)), u**-2
    return (1 / (1 - u) - 1 / u) / 2, ((1 - u) ** -2 + u**-2) / 2
