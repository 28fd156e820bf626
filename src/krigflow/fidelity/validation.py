"""How well a model predicts top-level runs that it has not seen."""

import numpy as np

from krigflow.fidelity.insight import relevance, worth
from krigflow.fidelity.model import Z95, Model
from krigflow.records import Array, record
from krigflow.storage.runs import Runs

REFITTED = range(3, 13)  # with this few runs, the hyperparameters and the basis remember each one, so they are refitted


@record
class Check:
    """True values (n, k), and the means and standard deviations predicted for them."""

    truth: Array
    mean: Array
    std: Array

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean((self.mean - self.truth) ** 2)))

    @property
    def mae(self) -> float:
        return float(np.mean(np.abs(self.mean - self.truth)))

    @property
    def relative_error(self) -> float | None:
        """The RMS error over the true values' spread, if they have one."""
        spread = float(np.sqrt(self.truth.var(axis=0).mean()))
        return self.rmse / spread if spread > 1e-12 * np.abs(self.truth).max() else None

    @property
    def coverage(self) -> float:
        """The share of true values inside their 95% interval."""
        return float(np.mean(np.abs(self.mean - self.truth) <= Z95 * self.std + 1e-12 * np.abs(self.truth)))


@record
class Validation:
    """By output: its check by leave-one-out and by any held-out runs, and what `insight` says of inputs and levels."""

    leave_one_out: dict[str, Check]
    held_out: dict[str, Check]
    relevance: dict[str, dict[str, float]]
    worth: dict[str, dict[str, float]]


def validate(model: Model, held_out: Runs) -> Validation:
    checks = {}
    for name in (name for name in model.outputs if held_out.has(name).any()):
        runs = held_out.take(held_out.has(name))
        belief = model.outputs[name].gaussian(model.space.features(runs.x))
        checks[name] = Check(runs.y[name], belief.mean, np.sqrt(belief.variance + runs.noise.get(name, 0) ** 2))
    left_out = {name: leave_one_out(model.only([name]), name) for name in model.outputs}
    return Validation(
        left_out, checks, *({name: of(model, name) for name in model.outputs} for of in (relevance, worth))
    )


def leave_one_out(model: Model, name: str) -> Check:
    """Each top-level run of an output, predicted from the others."""
    runs, dear = model.runs[-1].take(model.runs[-1].has(name)), model.method["hyperparameters"] == "mcmc"
    if len(runs) in REFITTED and not dear:
        return refitted_without_each(model, name)
    belief = model.outputs[name].leave_one_out()
    return Check(runs.y[name], belief.mean, np.sqrt(belief.variance))


def refitted_without_each(model: Model, name: str) -> Check:
    runs, below, beliefs = model.runs[-1].take(model.runs[-1].has(name)), model.below(len(model.levels) - 1), []
    for row, features in enumerate(model.space.features(runs.x)):
        others = below.with_level(model.levels[-1], runs.take(np.arange(len(runs)) != row))
        beliefs.append(others.outputs[name].gaussian(features[None]))
    variance = np.vstack([belief.variance for belief in beliefs]) + runs.noise.get(name, 0) ** 2
    return Check(runs.y[name], np.vstack([belief.mean for belief in beliefs]), np.sqrt(variance))
