"""The settings of each stage."""

from math import inf
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from krigflow.study.resources import Resources
from krigflow.study.values import Count, Data, File, Headers, Mistake, Positive, Section, Value

Link = Literal["auto", "none", "linear", "varying", "nonlinear"]
Profile = Literal["auto", "squared-exponential", "matern52", "matern32", "matern12"]
Names = Annotated[
    list[str],
    BeforeValidator(
        lambda value: value if isinstance(value, list) else [] if value is None else [value],
        json_schema_input_type=str | list[str],
    ),
]
MOST_OBJECTIVES = 3


class Reduce(Section):
    """How a vector input or a field is compressed."""

    method: Literal["auto", "pca", "autoencoder"] = "auto"
    size: Count | None = None
    resources: Resources = Resources()


class Method(Section):
    """How levels are modelled."""

    link: Link = "auto"
    kernel: Profile = "auto"
    method: Literal["auto", "exact", "deep", "deep-gp"] = "auto"
    noise: Literal["auto", "none", "learned"] = "auto"
    output_warp: Literal["auto", "none", "log", "sigmoid"] = "auto"
    input_warp: Literal["auto", "none", "beta"] = "auto"
    hyperparameters: Literal["auto", "likelihood", "mcmc"] = "auto"
    coupling: Literal["auto", "independent", "separable", "coregional"] = "auto"

    @property
    def deep(self) -> bool:
        return self.method.startswith("deep")


class Fitting(Method):
    """A search fits `trusting`: it takes a level to be the one below plus a little, until its runs say otherwise.

    `signs` are those that turn the search's objectives into losses.
    """

    trusting: bool = False
    signs: dict[str, float] = {}


class Surrogate(Method):
    """How levels are modelled, and the held-out top-level runs that judge the result."""

    validation: Data | None = None
    columns: Headers = Field(default={}, description="Headers in the validation table, where not the top level's.")
    resources: Resources = Resources()


class Predict(Section):
    """The points to predict at."""

    points: File
    columns: Headers = {}


class Constraint(Section):
    """Limits on the output or input of this name or, with `sum`, on inputs times their coefficients."""

    min: float | None = None
    max: float | None = None
    equals: float | None = None
    sum: dict[str, float] = {}

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if (self.min is None and self.max is None) == (self.equals is None):
            raise Mistake("give `min`, `max` or both; or else `equals`.")
        if self.ends[0] > self.ends[1]:
            raise Mistake("`min` is above `max`. Swap them.")
        return self

    @property
    def ends(self) -> tuple[float, float]:
        if self.equals is not None:
            return self.equals, self.equals
        return -inf if self.min is None else self.min, inf if self.max is None else self.max


class Effort(Section):
    """How a search chooses, and for how long. `budget` is the total cost of all the runs that krigflow asks for."""

    budget: Annotated[float, Field(ge=0)]
    batch: Annotated[int, Field(gt=0, le=1000)] = 1
    tolerance: Positive = 1e-7
    target: float | None = Field(None, description="Stop at a top-level run this good; for `match`, a misfit.")
    acquisition: Literal["auto", "improvement", "bound", "entropy"] = "auto"


class Optimize(Effort):
    """A search, and what it is after."""

    minimize: Names = []
    maximize: Names = []
    match: dict[str, Value] = {}
    explore: str | None = None
    constraints: dict[str, Constraint] = {}
    candidates: File | None = Field(None, description="A table of the only points that may be run.")
    columns: Headers = Field({}, description="Headers in the table of candidates, where they are not the names.")
    patience: Annotated[float, Field(ge=0)] | None = Field(
        10, description="Seconds that a free place in the batch waits for the slower runs; null waits for them all."
    )
    resources: Resources = Resources()

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        if sum(map(bool, [self.minimize or self.maximize, self.match, self.explore])) != 1:
            raise Mistake("give exactly one of `minimize` (or `maximize`, or both), `match` and `explore`.")
        objectives = self.minimize + self.maximize
        if len(objectives) > MOST_OBJECTIVES or len(set(objectives)) < len(objectives):
            raise Mistake(f"give at most {MOST_OBJECTIVES} objectives, each once. Make the others `constraints`.")
        if self.target is not None and (self.explore or len(objectives) > 1):
            raise Mistake("only one objective, or a match, can have a target. Remove it.", "target")
        if self.acquisition == "entropy" and len(objectives) > 1:
            raise Mistake("this takes one objective. Use `improvement` or `bound`.", "acquisition")
        return self

    @property
    def outputs(self) -> list[str]:
        """Those that the goal is about."""
        return [self.explore] if self.explore else [*self.match, *self.minimize, *self.maximize]


class Infer(Section):
    """An observation of some outputs, and the standard deviation of its noise."""

    observed: Annotated[dict[str, Value], Field(min_length=1)]
    noise: dict[str, Value]
    coordinates: dict[str, Value] = Field({}, description="Where a field was observed, if not where the study has it.")
    draws: Annotated[int, Field(ge=100, le=1_000_000)] = 4000
    resources: Resources = Resources()

    @model_validator(mode="after")
    def _noise_for_each(self) -> Self:
        for name in self.observed.keys() - self.noise.keys():
            raise Mistake(f'"{name}" is observed but has no noise. Give its standard deviation.', "noise")
        for name in self.noise.keys() - self.observed.keys():
            raise Mistake(f'"{name}" has a noise but is not observed. Remove it, or observe it.', "noise", name)
        return self
