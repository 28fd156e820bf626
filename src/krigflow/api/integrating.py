"""`kf.integrate`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import count as counting
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from krigflow.api.arguments import Bounds, as_seed, as_settings, as_space
from krigflow.errors import KrigflowError
from krigflow.integrals.domain import Domain
from krigflow.integrals.events import Events
from krigflow.integrals.integral import Integral
from krigflow.integrals.integrand import Function, Integrand
from krigflow.integrals.trained import Trained
from krigflow.integrals.training import train
from krigflow.study.integrals import Integration
from krigflow.study.space import Column, Number, Vector


@dataclass(frozen=True, eq=False, repr=False)
class Result(Integral):
    """An integral that can go on to make events."""

    integrand: Integrand
    trained: Trained
    seed: int
    _shards: Any = field(default_factory=counting)

    def events(self, count: int, *, seed: int | None = None) -> Events:
        """Events whose absolute weights sum to the integral of |f|. Without a seed, each call gives new ones."""
        if not (isinstance(count, int | float | np.number) and 1 <= count < np.inf and count == int(count)):
            raise KrigflowError(f"count={count!r}: give a whole number of events, 1 or more.")
        stream = (self.seed, next(self._shards)) if seed is None else (as_seed(seed), 0)
        events = Events.join(list(self.unweight(self.integrand, self.trained, int(count), *stream)))
        return replace(events, weights=events.weights * (self.magnitude / np.abs(events.weights).sum()))

    def __repr__(self) -> str:
        digits = int(np.clip(np.log10(max(abs(self.value) / self.error, 1)) + 3, 3, 16))
        return (
            f"{self.value:.{digits}g} +- {self.error:.2g} by {self.method}, from {self.train_calls:,} + {self.calls:,} "
            f"calls; efficiency {self.efficiency:.3g}"
            + f". The error cannot be trusted: {self.doubt}."
            * bool(self.doubt)
        )


def integrate(
    f: Function,
    bounds: Bounds,
    *,
    train_calls: int | None = None,
    calls: int | None = None,
    tolerance: float | None = None,
    method: str = "auto",
    hints: ArrayLike | None = None,
    cost: float | None = None,
    flow: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Result:
    """Integrate f, which maps points (n, d) to values (n,), over the bounds.

    A sampler is trained on `train_calls` calls and frozen, and `calls` more give the estimate. With a `tolerance`, the
    relative error at which to stop, either may be left out; with neither `calls` nor that, the tolerance is 1e-3.
    `hints` are points at known peaks, `cost` the seconds that a call takes, and `flow` the settings of a flow.
    """
    if not callable(f):
        raise KrigflowError(f"The integrand is {f!r:.60}. Give a function of an array (points, axes).")
    domain, seed = _domain(bounds), as_seed(seed)
    budget = {"train_calls": train_calls, "calls": calls, "tolerance": tolerance, "cost": cost}
    settings = as_settings(Integration, **budget, method=method, hints=_hints(hints, domain), flow=flow or {})
    integrand = Integrand(f, domain)
    trained = train(integrand, settings, seed)
    tally = trained.estimate(integrand, settings.limit, settings.goal, seed)
    integral = Integral.of(trained, [tally], settings.goal)
    return Result(
        **{key.name: getattr(integral, key.name) for key in fields(Integral)},
        integrand=integrand,
        trained=trained,
        seed=seed,
    )


def _domain(bounds: Bounds) -> Domain:
    """As for any other call, but an interval may be endless."""
    entries: Any = (
        [bounds] if isinstance(bounds, Sequence | np.ndarray) and len(bounds) and np.isscalar(bounds[0]) else bounds
    )
    listed = list(entries) if isinstance(entries, Sequence | np.ndarray) else []
    endless = {index: np.array(pair, float).tolist() for index, pair in enumerate(listed) if _is_endless(pair)}
    space = as_space([(0, 1) if index in endless else entry for index, entry in enumerate(listed)] or bounds)
    axes = [Number(Column(f"x{i}"), *endless[i]) if i in endless else a for i, a in enumerate(space.axes)]
    if any(isinstance(axis, Vector) for axis in axes):
        raise KrigflowError("A latent space has no volume. Give each axis a (lower, upper) pair.")
    return Domain(tuple(axes))  # type: ignore[arg-type]


def _is_endless(pair: Any) -> bool:
    ends = np.asarray(pair)
    return ends.shape == (2,) and ends.dtype.kind == "f" and np.isinf(ends).any() and ends[0] < ends[1]


def _hints(hints: Any, domain: Domain) -> Any:
    """A list of points, from that or from one point. In one dimension, each number is a point."""
    listed = [] if hints is None else np.asarray(hints, object).tolist()
    listed = listed if isinstance(listed, list) else [listed]
    if listed and np.isscalar(listed[0]):
        return [[hint] for hint in listed] if domain.dimension == 1 else [listed]
    return listed
