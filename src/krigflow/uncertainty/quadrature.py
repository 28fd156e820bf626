"""An integral whose error also counts what a surrogate does not know."""

from dataclasses import replace
from math import hypot

import numpy as np

from krigflow.fidelity.model import Z95, Model
from krigflow.integrals.domain import Domain
from krigflow.integrals.integral import Integral
from krigflow.records import record
from krigflow.sampling.sampler import Scramble


@record
class Estimate:
    """An `integral` with its whole error and interval, and the two independent parts of that error."""

    integral: Integral
    sampling_error: float
    surrogate_error: float

    @classmethod
    def of(cls, integral: Integral, surrogate_error: float = 0.0) -> "Estimate":
        value, error = integral.value, hypot(integral.error, surrogate_error)
        reach = hypot(integral.upper - value, Z95 * surrogate_error)
        whole = replace(integral, error=error, lower=value - reach, upper=value + reach)
        return cls(whole, integral.error, surrogate_error)


def surrogate_error(model: Model, output: str, domain: Domain, seed: int, points: int = 1024) -> float:
    """The posterior deviation of an output's integral: sqrt(w C w), over Sobol points with weights w and covariance C.

    The scatter of runs averages out of an integral, so it is taken off the diagonal.
    """
    x, volumes = domain.at(np.vstack(list(Scramble(domain.dimension, np.random.default_rng([seed, 3])).next(points))))
    weights, features = np.broadcast_to(volumes, points) / points, model.space.features(x)
    noisy, smooth = (model.outputs[output].gaussian(features, noisy).variance[:, 0] for noisy in (True, False))
    variance = weights @ model.covariance(x, output=output) @ weights - weights**2 @ (noisy - smooth)
    return float(np.sqrt(max(variance, 0)))
