"""A goal, with the limits that a run must keep to be an answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.special import log_ndtr

from krigflow.fidelity.model import Model
from krigflow.fidelity.output import Gaussian
from krigflow.records import Array
from krigflow.search.goals import TINY, Explore, Extremes, Goal, log_rest
from krigflow.storage.runs import Runs


@dataclass(frozen=True)
class Aim:
    """`limits` are the least and greatest that some outputs may be, in every value. `noisy` ones scatter."""

    goal: Goal
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    noisy: frozenset[str] = frozenset()

    @property
    def outputs(self) -> list[str]:
        return list(dict.fromkeys([*self.goal.outputs, *self.limits]))

    def trusting(self, model: Model) -> Model:
        """The model of these outputs, to be refitted as a search for the best needs it."""
        model = model.only(self.outputs)
        if isinstance(self.goal, Explore):
            return model
        return model.trusting(self.goal.signs if isinstance(self.goal, Extremes) else {})

    def judged(self, runs: Runs, model: Model | None, top: Array | bool = True) -> dict[str, Array]:
        """The outputs. A noisy one is the model's mean at the `top`-level runs: the luckiest run is not the best."""
        y = {name: runs.y[name].copy() for name in self.outputs}
        for name in self.noisy & y.keys():
            if model and name in model.outputs and (good := runs.has(name) & top).any():
                y[name][good] = model.outputs[name].gaussian(model.space.features(runs.x[good])).mean
        return y

    def losses(self, y: Mapping[str, Array], allowed: Array | bool = True) -> Array:
        """NaN where a run failed, broke a limit or is not allowed."""
        losses = self.goal.loss(y)
        kept = np.isfinite(losses).all(axis=1) & allowed
        for name, (low, high) in self.limits.items():
            kept &= (np.isfinite(y[name]) & (y[name] >= low) & (y[name] <= high)).all(axis=1)
        return np.where(np.reshape(kept, (-1, 1)), losses, np.nan)

    def reached(self, losses: Array, target: float | None) -> bool:
        return target is not None and bool((losses <= self.goal.as_loss(target)).any())

    def log_chance(self, beliefs: Mapping[str, Gaussian]) -> Array:
        """Of keeping the limits, (m,). A field's values move together, so it has the chance of its weakest."""
        total = np.zeros(len(beliefs[self.outputs[0]].mean))
        for name, (low, high) in self.limits.items():
            mean = beliefs[name].mean
            deviation = np.sqrt(beliefs[name].variance + 1e-24 * mean**2 + TINY)
            far, near = np.sort([(mean - low) / deviation, (high - mean) / deviation], axis=0)[::-1].clip(-1e12, 1e12)
            inside, outside = log_ndtr(near), log_ndtr(-far)
            total += (inside + log_rest(outside, inside)).min(axis=1)
        return total
