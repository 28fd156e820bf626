"""The maps between a user's inputs, the unit cube that designs and searches draw from, and a model's features.

Physical values are float arrays (n, columns): a vector takes a column a value, and a choice is its index.
"""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.records import Array, record


@record
class Column:
    """An input or output as tables and simulators see it. `size` is 0 for a single value.

    `low` and `high` are the bounds that the study declares, if it does.
    """

    name: str
    size: int = 0
    choices_json: str = "[]"
    positive: bool = False
    integer: bool = False
    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def of(cls, name: str, size: int | None, choices: Sequence[Any] | None = None, **limits: Any) -> "Column":
        return cls(name, size or 0, json.dumps(choices or []), **limits)

    def faults(self, values: Array) -> dict[str, Array]:
        """Each reason for which no simulator could be given a value of this input, and where it holds."""
        faults = {"is empty or not finite. Fill it in, or remove the row.": ~np.isfinite(values)}
        if self.positive:
            faults["is not positive, but the input has a log scale. Mend it, or drop `scale`."] = values <= 0
        if self.integer:
            faults["is not a whole number. Mend it, or drop `integer`."] = values != values.round()
        if self.choices:
            faults["is not the index of a choice. Count from 0."] = ~np.isin(values, range(len(self.choices)))
        return faults

    @cached_property
    def choices(self) -> list[Any]:
        return json.loads(self.choices_json)

    def index(self, label: object) -> int | None:
        """The choice that a cell or a stored value stands for, if any."""
        return self._indices.get(str(label).strip(), self._indices.get(_plain(label)))

    @cached_property
    def _indices(self) -> dict[str, int]:
        spellings = [(spell(choice), index) for spell in (_plain, str) for index, choice in enumerate(self.choices)]
        return dict(spellings)

    @property
    def width(self) -> int:
        return self.size or 1

    @property
    def headers(self) -> list[str]:
        return [f"{self.name}_{index}" for index in range(self.size)] or [self.name]


def _plain(label: object) -> str:
    text = str(label).strip().lstrip("'").casefold()
    try:
        return str(float(text))
    except ValueError:
        return text


@record
class Number:
    """Uniform between its ends (in the logarithm, if `log`), or following a scipy.stats law, cut there if `bounded`.

    With a `step`, it takes only values that lie a whole number of steps above `low`.
    """

    column: Column
    low: float
    high: float
    log: bool = False
    step: float = 0.0
    law: dict[str, Any] | None = None
    bounded: bool = True

    size = 1

    def at(self, u: Array) -> Array:
        low, high = self._ends
        if self.law:
            first, last = self._shares
            x = self._law.ppf(first + u * (last - first))
        else:
            x = low * (high / low) ** u if self.log else low + u * (high - low)
        return self.rounded(x.clip(self.low, self.high) if self.bounded else x)

    def quantile(self, u: Array) -> Array:
        """As `at`, but following an endless law as far as floats can."""
        return self.at(u) if self.bounded else np.where(u < 0.5, self._law.ppf(u), self._law.isf(1 - u))

    def rounded(self, x: Array) -> Array:
        """The nearest values on a step, as they would be written: 0.3, and not 0.30000000000000004."""
        if not self.step:
            return x
        steps = ((x - self.low) / self.step).round().clip(0, (self.high - self.low) / self.step + 1e-9) // 1
        return (self.low + steps * self.step).round(14 - int(np.log10(max(-self.low, self.high))))

    def position(self, x: Array) -> Array:
        low, high = self._ends
        if self.law:
            return (self._law.cdf(x) - self._shares[0]) / np.ptp(self._shares)
        return np.log(x / low) / np.log(high / low) if self.log else (x - low) / (high - low)

    def features(self, x: Array) -> Array:
        if self.log:
            return np.log(x / self.low) / np.log(self.high / self.low)
        return (x - self.low) / (self.high - self.low)

    def value(self, x: Array) -> Any:
        return int(x[0]) if self.column.integer else float(x[0])

    @property
    def _ends(self) -> tuple[float, float]:
        return max(self.low - self.step / 2, self.low / 2 if self.log else -np.inf), self.high + self.step / 2

    @cached_property
    def _shares(self) -> Array:
        return self._law.cdf(self._ends) if self.bounded else np.array([1e-9, 1 - 1e-9])

    @cached_property
    def _law(self) -> Any:
        from scipy import stats

        parameters = dict(self.law or {})
        return getattr(stats, parameters.pop("name"))(**parameters)


@record
class Choice:
    """Equally likely choices, a feature each."""

    column: Column

    size = 1

    def at(self, u: Array) -> Array:
        return np.floor(u * len(self.column.choices)).clip(0, len(self.column.choices) - 1)

    def position(self, x: Array) -> Array:
        return (x + 0.5) / len(self.column.choices)

    def features(self, x: Array) -> Array:
        return np.where(np.isnan(x), np.nan, x == np.arange(len(self.column.choices)))

    def value(self, x: Array) -> Any:
        return self.column.choices[int(x[0])]


class Codec(Protocol):
    """A latent space, and the codes of the examples that it was learned from."""

    @property
    def codes(self) -> Array: ...
    def encode(self, x: Array) -> Array: ...
    def decode(self, h: Array) -> Array: ...


@record
class Vector:
    """A vector known through examples: a box around their codes, of which only the part near them is used.

    With `log`, the latent space is that of the values' logarithms. Values are kept between `low` and `high`.
    """

    column: Column
    latent: Codec
    log: bool = False
    low: float = -np.inf
    high: float = np.inf

    @property
    def size(self) -> int:
        return self.latent.codes.shape[1]

    def at(self, u: Array) -> Array:
        x = self.latent.decode(self._corner + u * self._span)
        return (np.exp(x) if self.log else x).clip(self.low, self.high)

    def codes(self, x: Array) -> Array:
        return self.latent.encode(np.log(x) if self.log else x)

    def features(self, x: Array) -> Array:
        return (self.codes(x) - self._corner) / self._span

    position = features

    def value(self, x: Array) -> Any:
        return x.tolist()

    def plausible(self, u: Array) -> Array:
        """Whether each point is as near to an example as 95% of the examples are to their third nearest."""
        tree, reach = self._examples
        return tree.query(u)[0] <= reach

    @cached_property
    def _corner(self) -> Array:
        return self.latent.codes.min(axis=0)

    @cached_property
    def _span(self) -> Array:
        return np.ptp(self.latent.codes, axis=0).clip(1e-12)

    @cached_property
    def _examples(self) -> tuple[Any, float]:
        from scipy.spatial import KDTree

        u = np.unique((self.latent.codes - self._corner) / self._span, axis=0)
        tree = KDTree(u)
        return tree, float(np.quantile(tree.query(u, 4)[0][:, -1].clip(max=len(u.T)), 0.95))


@record
class Space:
    """All of a study's inputs. A uniform point of the cube is a draw from their prior, if it is plausible."""

    axes: tuple[Number | Choice | Vector, ...]

    @classmethod
    def box(cls, low: Array, high: Array) -> "Space":
        ends = enumerate(zip(low.tolist(), high.tolist(), strict=True))
        return cls(tuple(Number(Column(f"x{index}"), *pair) for index, pair in ends))

    @classmethod
    def around(cls, x: Array) -> "Space":
        """The smallest box around some points. An input that never varies gets a range of its own size."""
        low, high = np.nanmin(x, axis=0), np.nanmax(x, axis=0)
        margin = np.where(low == high, np.where(low, np.abs(low), 1) / 2, 0)
        return cls.box(low - margin, high + margin)

    @property
    def width(self) -> int:
        """The number of physical columns."""
        return sum(column.width for column in self.columns)

    @property
    def size(self) -> int:
        return sum(axis.size for axis in self.axes)

    @property
    def columns(self) -> list[Column]:
        return [axis.column for axis in self.axes]

    def at(self, u: Array) -> Array:
        """Physical values at points (n, size) of the cube."""
        return np.hstack([axis.at(part) for axis, part in self._by_size(u)])

    def position(self, x: Array) -> Array:
        """The points of the cube that stand for physical values, or the nearest ones."""
        return np.hstack([axis.position(part) for axis, part in self.split(x)]).clip(0, 1)

    def plausible(self, u: Array) -> Array:
        checks = [axis.plausible(part) for axis, part in self._by_size(u) if isinstance(axis, Vector)]
        return np.asarray(np.all([np.ones(len(u), bool), *checks], axis=0))

    def features(self, x: Array) -> Array:
        """What a model sees of physical values: about 0 to 1 in each column."""
        return np.hstack([axis.features(part) for axis, part in self.split(x)])

    def outside(self, x: Array) -> Array:
        """Whether each row lies beyond the bounds."""
        return np.any(np.abs(self.features(x) - 0.5) > 0.5 + 1e-9, axis=1)

    def checked(self, x: Array, what: str) -> Array:
        """The points, if a simulator could be given every one."""
        if x.shape[1] != self.width:
            raise KrigflowError(f"{what} 0 has {x.shape[1]} inputs, and the bounds {self.width}. Make them agree.")
        for axis, values in self.split(x):
            for message, wrong in axis.column.faults(values).items():
                if wrong.any():
                    raise KrigflowError(f'{what} {wrong.any(axis=1).argmax()}: "{axis.column.name}" {message}')
        return x

    def values(self, row: Array) -> dict[str, Any]:
        """One point, as a simulator receives it."""
        return {axis.column.name: axis.value(part[0]) for axis, part in self.split(row[None])}

    def split(self, x: Array) -> Iterator[tuple[Number | Choice | Vector, Array]]:
        return zip(self.axes, np.split(x, np.cumsum([c.width for c in self.columns])[:-1], axis=1), strict=True)

    def _by_size(self, u: Array) -> Iterator[tuple[Number | Choice | Vector, Array]]:
        return zip(self.axes, np.split(u, np.cumsum([axis.size for axis in self.axes])[:-1], axis=1), strict=True)
