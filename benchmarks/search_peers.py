"""krigflow's search and its peers', each at its documented defaults. A method takes a meter and a seed.

The peers start from 2d + 2 top-level runs' worth of cost, split evenly where they use both levels.
"""

from functools import partial

import numpy as np
from scipy.stats import qmc

MOST_ROUNDS = 60  # of a multi-fidelity peer, whose rounds take seconds and may each spend only a tenth of a run


def krigflow(meter, seed, levels=slice(None), **options):
    import krigflow as kf

    bounds = [(0, 1)] * meter.dimension
    kf.optimize(meter.levels[levels], bounds, costs=meter.costs[levels], budget=meter.budget, seed=seed, **options)


def botorch_logei(meter, seed):
    import torch
    from botorch.acquisition import LogExpectedImprovement
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf

    torch.manual_seed(seed)
    x = qmc.Sobol(meter.dimension, seed=seed).random(2 * meter.dimension + 2)
    y = meter.levels[-1](x)
    while True:
        model = _fitted(SingleTaskGP(torch.tensor(x), torch.tensor(-y[:, None])))
        acquisition = LogExpectedImprovement(model, best_f=-y.min())
        point = optimize_acqf(acquisition, _cube(meter.dimension), q=1, num_restarts=10, raw_samples=512)[0].numpy()
        x, y = np.vstack([x, point]), np.append(y, meter.levels[-1](point))


def botorch_entropy(meter, seed):
    import torch

    torch.manual_seed(seed)
    levels = [(x, f(x)) for x, f in zip(_starts(meter, seed), meter.levels, strict=True)]
    for _ in range(MOST_ROUNDS):
        rank, point = entropy_proposal(levels, meter.costs)
        x, y = levels[rank]
        levels[rank] = np.vstack([x, point]), np.append(y, meter.levels[rank](point))


def entropy_proposal(levels, costs):
    """One fit and proposal of BoTorch's multi-fidelity max-value entropy search, in its faster form, GIBBON."""
    import torch
    from botorch.acquisition.cost_aware import InverseCostWeightedUtility
    from botorch.acquisition.max_value_entropy_search import qMultiFidelityLowerBoundMaxValueEntropy
    from botorch.acquisition.utils import project_to_target_fidelity
    from botorch.models import SingleTaskMultiFidelityGP
    from botorch.models.cost import AffineFidelityCostModel
    from botorch.optim import optimize_acqf_mixed
    from peers import stacked

    d, (x, y) = levels[0][0].shape[1], stacked(levels, (0.5, 1))
    model = _fitted(SingleTaskMultiFidelityGP(torch.tensor(x), torch.tensor(-y), data_fidelities=[d]))
    price = AffineFidelityCostModel({d: 2 * (costs[1] - costs[0])}, fixed_cost=2 * costs[0] - costs[1])
    acquisition = qMultiFidelityLowerBoundMaxValueEntropy(
        model,
        torch.rand(1000, d + 1, dtype=torch.double),
        cost_aware_utility=InverseCostWeightedUtility(price),
        project=partial(project_to_target_fidelity, d=d + 1, target_fidelities={d: 1.0}),
    )
    options = {"q": 1, "num_restarts": 10, "raw_samples": 512, "fixed_features_list": [{d: 0.5}, {d: 1.0}]}
    point = optimize_acqf_mixed(acquisition, _cube(d + 1), **options)[0].detach().numpy()
    return int(point[0, d] > 0.75), point[:, :d]


def smt_optim(meter, seed):
    from smt_optim.frameworks import minimize

    functions = [lambda x, level=level: level(x)[0] for level in meter.levels]
    settings = {"xt_init": _starts(meter, seed), "seed": seed, "results_dir": None}
    bounds = np.tile([0.0, 1.0], (meter.dimension, 1))
    minimize(
        functions, bounds, "mfsego", list(meter.costs), max_iter=MOST_ROUNDS, driver_kwargs=settings, verbose=False
    )


def _starts(meter, seed):
    x = qmc.Sobol(meter.dimension, seed=seed).random(10 * meter.dimension + 10)
    return [x, x[: meter.dimension + 1]]


def _cube(dimension):
    import torch

    return torch.tensor([[0.0] * dimension, [1.0] * dimension], dtype=torch.double)


def _fitted(model):
    from botorch import fit_gpytorch_mll
    from gpytorch import ExactMarginalLogLikelihood

    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


OURS = {
    "krigflow": krigflow,
    "top_only": partial(krigflow, levels=slice(-1, None)),
    **{name: partial(krigflow, acquisition=name) for name in ("improvement", "bound", "entropy")},
}
PEERS = {method.__name__: method for method in (botorch_logei, botorch_entropy, smt_optim)}
