"""The likelihood of an observation, counting the surrogate's uncertainty beside the noise."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from krigflow.fidelity.model import ROWS, Model
from krigflow.records import Array, record
from krigflow.uncertainty.posterior import Posterior, sample_posterior


@dataclass(frozen=True)
class Observation:
    """Observed values (k,) of some outputs, and the standard deviations (k,) of their independent noise.

    `matrices` carry the model's fields to the coordinates at which they were observed, where those differ.
    """

    model: Model
    values: Mapping[str, Array]
    noise: Mapping[str, Array]
    matrices: Mapping[str, Any] = field(default_factory=dict)

    def log_likelihood(self, u: Array) -> Array:
        """At points (n, size) of the prior's cube. A vector unlike any of its examples is impossible."""
        found = np.full(len(u), -np.inf)
        rows = np.flatnonzero(self.model.space.plausible(u))
        for block in (rows[start : start + ROWS] for start in range(0, len(rows), ROWS)):
            found[block] = -np.add(*self.misfit(u[block])) / 2
        return found

    def misfit(self, u: Array) -> tuple[Array, Array]:
        """r^T C^-1 r and log det(2 pi C), (n,), with C = S (I + A A^T) S, by Woodbury's identity."""
        features = self.model.space.features(self.model.space.at(u))
        squares, volumes = np.zeros((2, len(u)))
        for name, observed in self.values.items():
            belief = self.model.outputs[name].gaussian(features)
            belief = belief.through(self.matrices[name]) if name in self.matrices else belief
            scale = np.sqrt(self.noise[name] ** 2 + belief.truncation)
            square, projected, gram = belief.against(observed, scale)
            bordered = np.block([[gram, projected[..., None]], [projected[:, None], square[:, None, None]]])
            np.einsum("mqq->mq", bordered)[:] *= 1 + 1e-13
            diagonal = np.einsum("mqq->mq", np.linalg.cholesky(bordered + np.eye(bordered.shape[1])))
            squares += diagonal[:, -1] ** 2 - 1
            volumes += 2 * np.log(diagonal[:, :-1]).sum(axis=1) + np.log(2 * np.pi * scale**2).sum()
        return squares, volumes


@record
class Inference:
    """Equally weighted draws x (n, columns) of the physical inputs, and how they were found.

    `p_value` is the chance, averaged over the draws, of a misfit at least as large as the observation's. Near zero,
    no inputs explain it within the stated noise.
    """

    x: Array
    posterior: Posterior
    p_value: float


def infer(observation: Observation, draws: int, seed: int) -> Inference:
    from scipy.special import chdtrc

    space = observation.model.space
    posterior = sample_posterior(observation.log_likelihood, space.size, draws=draws, seed=seed)
    squares = observation.misfit(posterior.draws[:500])[0]
    p_value = chdtrc(sum(map(len, observation.values.values())), squares.clip(0)).mean()
    return Inference(space.at(posterior.draws), posterior, float(p_value))
