"""The peers of `kf.integrate`. Each trains on CALLS calls, estimates from as many more, and times the two apart."""

from time import perf_counter
from typing import NamedTuple

import numpy as np
from scipy.stats import qmc

CALLS = 10**6


class Outcome(NamedTuple):
    value: float
    error: float
    efficiency: float
    training: float
    drawing: float


def efficiency(weights):
    """The mean weight over the median of the maxima of 1,000 replicas of 20,000 weights."""
    rng = np.random.default_rng(0)
    return weights.mean() / np.median([rng.choice(weights, 20_000).max() for _ in range(1000)])


def sobol(problem, seed):
    """With nothing to train, it spends both budgets on 8 scrambles."""
    start, streams = perf_counter(), np.random.default_rng(seed).spawn(8)
    values = np.array([problem.f(qmc.Sobol(problem.dimension, rng=rng).random_base2(18)) for rng in streams])
    seconds = perf_counter() - start
    return Outcome(values.mean(), np.sqrt(values.mean(axis=1).var(ddof=1) / 8), efficiency(values.ravel()), 0, seconds)


def vegas_of(problem, seed):
    import gvar
    import vegas

    gvar.ranseed(seed + 1)
    return vegas.Integrator([(0, 1)] * problem.dimension), vegas.lbatchintegrand(lambda x: problem.f(x))


def _vegas(rounds):
    def run(problem, seed):
        integrator, f = vegas_of(problem, seed)
        start = perf_counter()
        integrator(f, nitn=rounds, neval=CALLS // rounds)
        trained = perf_counter()
        found = integrator(f, nitn=1, neval=CALLS, adapt=False)
        seconds = trained - start, perf_counter() - trained
        uniform = np.random.default_rng(seed).random((CALLS, problem.dimension))
        weights = problem.f(integrator.map(uniform)) * integrator.map.jac(uniform)
        return Outcome(found.mean, found.sdev, efficiency(weights), *seconds)

    return run


def madnis(problem, seed):
    """A tenth of the training calls go to a VEGAS grid, which starts the flow."""
    import torch
    from madnis.integrator import Integrator, VegasPreTraining

    torch.manual_seed(seed)
    steps, start = 9 * CALLS // 10 // 1024, perf_counter()
    integrator = Integrator(
        lambda x: torch.from_numpy(problem.f(x.double().numpy())).to(x.dtype),
        dims=problem.dimension,
        learning_rate=3e-3,
        scheduler=lambda optimiser: torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps),
    )
    grid = VegasPreTraining(integrator, bins=64, damping=0.7)
    grid.train([CALLS // 50] * 5)
    grid.initialize_integrator()
    integrator.train(steps)
    trained = perf_counter()
    weights = integrator.sample(CALLS, batch_size=2**14).weights.double().numpy()
    seconds = trained - start, perf_counter() - trained
    return Outcome(weights.mean(), weights.std() / np.sqrt(CALLS), efficiency(weights), *seconds)


PEERS = {"sobol": sobol, "vegas-10": _vegas(10), "vegas-50": _vegas(50), "madnis": madnis}
