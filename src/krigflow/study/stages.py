"""The settings of each stage."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from krigflow.study.resources import Resources
from krigflow.study.values import Count, Data, File, Headers, Mistake, Positive, Section, Value

Link = Literal["auto", "none", "linear", "varying", "nonlinear"]
Profile = Literal["auto", "squared-exponential", "matern52", "matern32", "matern12"]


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


class Surrogate(Method):
    """How levels are modelled, and the held-out top-level runs that judge the result."""

    validation: Data | None = None
    columns: Headers = Field(default={}, description="Headers in the validation table, where not the top level's.")
    resources: Resources = Resources()


class Predict(Section):
    """The points to predict at."""

    points: File
    columns: Headers = {}


class Effort(Section):
    """How long a search goes on. `budget` is the total cost of all the runs that krigflow asks for."""

    budget: Annotated[float, Field(ge=0)]
    batch: Annotated[int, Field(gt=0, le=1000)] = 1
    tolerance: Positive = 1e-7


class Optimize(Effort):
    """A search, and what it is after."""

    minimize: str | None = None
    maximize: str | None = None
    match: dict[str, Value] = {}
    explore: str | None = None
    patience: Annotated[float, Field(ge=0)] | None = Field(
        10, description="Seconds that a free place in the batch waits for the slower runs; null waits for them all."
    )
    resources: Resources = Resources()

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        if sum(map(bool, [self.minimize, self.maximize, self.match, self.explore])) != 1:
            raise Mistake("give exactly one of `minimize`, `maximize`, `match` and `explore`.")
        return self

    @property
    def outputs(self) -> list[str]:
        return list(self.match) or [str(self.minimize or self.maximize or self.explore)]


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
