"""A normalising flow on the unit cube, as it is stored. Nothing here needs TensorFlow."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.neural.arrays import Namespace
from krigflow.records import Array, record
from krigflow.sampling.choices import Choices
from krigflow.sampling.coupling import Couplings
from krigflow.study.flows import FlowSettings

DEFAULTS = FlowSettings()


@record
class Flow:
    """Carries uniform points to its own distribution: first on the discrete axes, then on the rest, given those.

    Every network also sees the `context` numbers that come with each point.
    """

    dimension: int
    context: int
    choices: Choices | None
    couplings: Couplings | None

    @classmethod
    def start(
        cls,
        dimension: int,
        rng: np.random.Generator,
        settings: FlowSettings = DEFAULTS,
        *,
        discrete: Mapping[int, Array] = MappingProxyType({}),
        context: int = 0,
    ) -> "Flow":
        """An untrained flow, which is the identity. `discrete` maps axes to their intervals' edges, from 0 to 1."""
        if dimension < 1 or not set(discrete) <= set(range(dimension)):
            raise KrigflowError(
                f"A flow of {dimension} axes was asked for, with {sorted(discrete)} discrete. "
                "Give at least one axis, and count them from 0."
            )
        choices = Choices.start(discrete, context, rng, settings) if discrete else None
        smooth, given = dimension - len(discrete), context + sum(len(edges) - 1 for edges in discrete.values())
        return cls(dimension, context, choices, Couplings.start(smooth, given, rng, settings) if smooth else None)

    @property
    def continuous(self) -> Array:
        """The axes that are not discrete."""
        return np.delete(np.arange(self.dimension), self.choices.axes if self.choices else [])

    @property
    def untrained(self) -> bool:
        """Whether it is still the identity."""
        last = [array for part in (self.choices, self.couplings) if part for array in part.network.layers[-1]]
        return not any(array.any() for array in (*last, *self.weights[2]))

    @property
    def weights(self) -> tuple[tuple[Any, ...], ...]:
        """All that training changes: the layers of the choices' and the couplings' networks, and the angles."""
        angles = () if self.couplings is None or self.couplings.angles is None else (self.couplings.angles,)
        return *(part.network.layers if part else () for part in (self.choices, self.couplings)), angles

    @property
    def form(self) -> tuple[Any, ...]:
        """All that `log_density` depends on besides the weights."""
        choices, couplings = self.choices, self.couplings
        return (
            *(part and (type(part.network), part.network.activation) for part in (choices, couplings)),
            choices and tuple(map(tuple, choices.edges)),
            couplings and (couplings.masks.tobytes(), couplings.spline, couplings.encoding),
        )

    def having(self, weights: tuple[tuple[Any, ...], ...]) -> "Flow":
        """The same flow with other weights."""
        choices, couplings = self.choices, self.couplings
        if choices:
            choices = replace(choices, network=replace(choices.network, layers=weights[0]))
        if couplings:
            network = replace(couplings.network, layers=weights[1])
            couplings = replace(couplings, network=network, angles=next(iter(weights[2]), None))
        return replace(self, choices=choices, couplings=couplings)

    def conditions(self, count: int, context: Array | None) -> Array:
        """The context of so many points, checked: (count, c)."""
        context = np.zeros((count, 0)) if context is None else np.asarray(context, float)
        if context.shape != (count, self.context) or not np.isfinite(context).all():
            raise KrigflowError(
                f"The context has shape {context.shape}. Give {self.context} finite numbers for each of {count} points."
            )
        return context

    def split(self, x: Array, context: Array) -> tuple[Array, Array]:
        """The continuous axes of points (n, d), and what is given with them, a column a point."""
        marks = [self.choices.marks(x.T[self.choices.axes])] if self.choices else []
        return x.T[self.continuous], np.vstack([context.T, *marks])

    def log_density(self, points: Any, given: Any, xp: Namespace) -> Any:
        """The log density (n,), from what `split` gives."""
        total = self.choices.log_density(given, xp) if self.choices else 0.0
        if self.couplings:
            total += self.couplings.carry(points, given, self.couplings.layers(xp), xp, push=False)[1]
        return total
