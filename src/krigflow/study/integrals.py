"""The settings of an integral."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from krigflow.study.flows import FlowSettings
from krigflow.study.values import Mistake, Section

TOLERANCE = 1e-3
MOST_CALLS = 10**8
MOST_TRAINING = 10**6


class Integration(Section):
    """How an integral is estimated. With a `tolerance`, `calls` is only a limit."""

    method: Literal["auto", "sobol", "vegas", "foam", "mixture", "flow"] = "auto"
    train_calls: Annotated[int, Field(ge=0, le=10**10)] | None = None
    calls: Annotated[int, Field(ge=32, le=10**13)] | None = None
    tolerance: Annotated[float, Field(ge=1e-12, lt=1)] | None = Field(None, description="The relative error to reach.")
    hints: Annotated[list[list[float]], Field(max_length=32)] = Field([], description="Points at known peaks.")
    cost: Annotated[float, Field(ge=0)] | None = Field(None, description="Seconds a call; by default, measured.")
    flow: FlowSettings = FlowSettings()

    @model_validator(mode="after")
    def _hints_are_used(self) -> Self:
        if self.hints and (self.method == "sobol" or self.train_calls == 0):
            raise Mistake("only training uses hints. Choose another `method`, and allow `train_calls`.", "hints")
        return self

    @property
    def goal(self) -> float | None:
        """The relative error at which to stop, if any."""
        return self.tolerance or (None if self.calls else TOLERANCE)

    @property
    def training(self) -> int | None:
        """The calls that training may make, unless that is left to the tolerance."""
        if self.method == "sobol":
            return 0
        return self.train_calls if self.train_calls is not None or self.goal else min(self.limit, MOST_TRAINING)

    @property
    def limit(self) -> int:
        """The most calls for the estimate. Plain Sobol points, with nothing to train, get the training's too."""
        return (self.calls or MOST_CALLS) + (self.method == "sobol") * (self.train_calls or 0)
