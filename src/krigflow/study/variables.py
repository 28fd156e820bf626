"""A study's inputs and outputs."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from krigflow.errors import suggest
from krigflow.records import Array
from krigflow.study.space import Choice, Codec, Column, Number, Vector
from krigflow.study.values import File, Mistake, Name, Positive, Section, Value

Size = Annotated[int, Field(gt=0, le=1_000_000)]
TAIL = 1e-3  # an unbounded law's unit interval leaves out this much on each side


class Distribution(Section):
    """A continuous law of scipy.stats: its `name`, and its parameters as further keys."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float]

    name: str

    def support(self, bounds: tuple[float, float] | None = None) -> tuple[float, float]:
        """The bounds if there are any; else the law's own ends where they are finite, and far quantiles where not."""
        from scipy import stats

        laws = [name for name, law in vars(stats).items() if isinstance(law, stats.rv_continuous)]
        if self.name not in laws:
            raise Mistake(
                f'scipy.stats has no continuous law "{self.name}". {suggest(self.name, laws)}', "distribution"
            )
        family = getattr(stats, self.name)
        takes = ", ".join(filter(None, [family.shapes, "loc, scale"]))
        try:
            law = family(**self.__pydantic_extra__)
        except TypeError:
            raise Mistake(f"{self.name} takes the parameters {takes}. Give those.", "distribution") from None
        low, high = np.where(np.isfinite(law.support()), law.support(), law.ppf([TAIL, 1 - TAIL]))
        if not low < high:
            raise Mistake(f"these values of {takes} are not valid for {self.name}. See scipy.stats.", "distribution")
        if bounds and not law.cdf(bounds[0]) < law.cdf(bounds[1]):
            raise Mistake(f"this law lies from {low:g} to {high:g}, outside the bounds. Move either.", "distribution")
        return bounds or (float(low), float(high))


class Input(Section):
    """A number (`bounds`, `distribution` or both), a choice (`choices`) or a vector (`size` and `samples`).

    With `size` and `bounds` alone, it is that many axes of an integral.
    """

    bounds: tuple[float, float] | None = None
    scale: Literal["linear", "log"] = "linear"
    integer: bool = False
    step: Positive | None = Field(None, description="The gap between its values, which start at the lower bound.")
    distribution: Distribution | None = None
    choices: Annotated[list[str | int | float | bool], Field(min_length=2)] | None = None
    size: Size | None = None
    samples: File | None = None
    was: float | str | bool | list[float] | None = Field(None, description="Its value in runs made without it.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        vector = self.size or self.samples
        if sum(map(bool, [self.distribution or (self.bounds and not vector), self.choices, vector])) != 1:
            raise Mistake("give one of: `bounds` or `distribution`; `choices`; `size` with `samples`.")
        if vector and not (self.size and (self.samples or self.bounds)):
            raise Mistake("a vector needs both `size` and `samples`, a table of examples; or to integrate, `bounds`.")
        if self.bounds and not self.bounds[0] < self.bounds[1]:
            raise Mistake("the lower bound must be below the upper. Write [lower, upper].", "bounds")
        if self.scale == "log" and self.bounds and self.bounds[0] <= 0:
            raise Mistake("a log scale needs positive bounds. Raise the lower bound, or drop `scale`.", "bounds")
        if self.integer and not (self.bounds and not vector and all(bound.is_integer() for bound in self.bounds)):
            raise Mistake("an integer input needs whole numbers as `bounds`.", "integer")
        if self.step and not (self.bounds and not vector and self.step <= self.bounds[1] - self.bounds[0]):
            raise Mistake("a step needs `bounds` that are at least that far apart.", "step")
        if self.step and self.integer and not self.step.is_integer():
            raise Mistake("an integer input needs a whole number as its step.", "step")
        if self.choices and len(set(map(str, self.choices))) < len(self.choices):
            raise Mistake("a choice is listed twice. Remove one.", "choices")
        if self.scale == "log" and not self.bounds and not vector:
            raise Mistake("a log scale needs positive `bounds`. Add them, or drop `scale`.", "scale")
        if self.distribution:
            self.distribution.support(self.bounds)
        return self

    @model_validator(mode="after")
    def _was_is_a_value(self) -> Self:
        if self.was is None:
            return self
        if self.choices:
            if self.column("").index(self.was) is None:
                raise Mistake(f"this is not a choice. {suggest(str(self.was), map(str, self.choices))}", "was")
        elif isinstance(self.was, str) or np.size(self.was) not in (1, self.size):
            raise Mistake(f"give one number{f', or a list of {self.size}' if self.size else ''}.", "was")
        elif self.scale == "log" and np.min(self.was) <= 0:
            raise Mistake("a log scale needs a positive value. Change it, or drop `scale`.", "was")
        return self

    def column(self, name: str) -> Column:
        low, high = self.bounds or (-np.inf, np.inf)
        limits = {"positive": self.scale == "log", "integer": self.integer, "low": low, "high": high}
        return Column.of(name, self.size, self.choices, **limits)

    def vector(self, name: str, latent: Codec, samples: Array) -> Vector:
        """The map of a vector. Without bounds, its values keep the sign that all the examples' values have."""
        least, most = float(samples.min()), float(samples.max())
        low, high = self.bounds or (least / 2 if least >= 0 else -np.inf, most / 2 if most <= 0 else np.inf)
        return Vector(self.column(name), latent, self.scale == "log", low, high)

    def axis(self, name: str) -> Number | Choice:
        """The map to the unit cube of any input but a vector, whose map is learned."""
        if self.choices:
            return Choice(self.column(name))
        law = self.distribution.model_dump() if self.distribution else None
        low, high = self.bounds or self.distribution.support()  # type: ignore[union-attr]
        step = self.step or float(self.integer)
        return Number(self.column(name), low, high, self.scale == "log", step, law, bool(self.bounds))

    def axes(self, name: str) -> list[Number | Choice]:
        """An axis for each of its columns."""
        return list(map(self.model_copy(update={"size": None}).axis, self.column(name).headers))


class Output(Section):
    """A number, or with `size` a field."""

    size: Size | None = None
    coordinates: Value | None = Field(None, description="Where a field's values lie: a list, or a table of points.")
    noise: Annotated[float, Field(ge=0)] | Name | None = Field(
        None, union_mode="left_to_right", description="A standard deviation, or the column or result with each run's."
    )

    @property
    def noise_column(self) -> str | None:
        return self.noise if isinstance(self.noise, str) else None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.coordinates and not self.size:
            raise Mistake("only a field has coordinates. Give its `size`, the number of them.", "coordinates")
        if self.noise_column and self.noise_column.startswith("-"):
            raise Mistake("a standard deviation is not negative. Change it.", "noise")
        return self
