"""krigflow and its peers, each at its documented defaults.

A method takes the levels [(x, y), ...] and returns a function from points to their mean and variance.
"""

import numpy as np


def krigflow(levels):
    import krigflow as kf

    model = kf.fit(levels)

    def predict(x):
        prediction = model.predict(x)
        return prediction.mean, prediction.std**2

    return predict


def smt(levels):
    from smt.applications import MFK

    model = MFK(theta0=np.ones(levels[0][0].shape[1]), print_global=False)
    for rank, level in enumerate(levels):
        model.set_training_values(*level, name=rank if rank < len(levels) - 1 else None)
    model.train()
    return lambda x: (model.predict_values(x)[:, 0], model.predict_variances(x)[:, 0])


def emukit_linear(levels):
    from emukit.model_wrappers import GPyMultiOutputWrapper
    from emukit.multi_fidelity import kernels, models
    from GPy.kern import RBF

    def build(x, y):
        kernel = kernels.LinearMultiFidelityKernel([RBF(x.shape[1] - 1, ARD=True) for _ in levels])
        process = models.GPyLinearMultiFidelityModel(x, y, kernel, len(levels))
        for noise in process.mixed_noise.likelihoods_list:
            noise.variance.fix(1e-6)
        return GPyMultiOutputWrapper(process, len(levels), 5, verbose_optimization=False)

    return _emukit(levels, build)


def emukit_nargp(levels):
    from emukit.multi_fidelity.models import non_linear_multi_fidelity_model as nargp
    from GPy.kern import RBF

    def build(x, y):
        depth = len(levels)
        kernels = nargp.make_non_linear_kernels(RBF, depth, x.shape[1] - 1, ARD=True)
        model = nargp.NonLinearMultiFidelityModel(x, y, depth, kernels, n_samples=100 if depth == 2 else 20)
        for process in model.models:
            process.Gaussian_noise.variance.fix(1e-6)
        return model

    return _emukit(levels, build)


def botorch(levels):
    import torch
    from botorch import fit_gpytorch_mll
    from botorch.models import SingleTaskMultiFidelityGP
    from gpytorch import ExactMarginalLogLikelihood

    x, y = map(torch.tensor, stacked(levels, np.linspace(0.5, 1, len(levels))))
    model = SingleTaskMultiFidelityGP(x, y, data_fidelities=[x.shape[1] - 1])
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))

    @torch.no_grad()
    def predict(points):
        posterior = model.posterior(torch.tensor(_tagged(points, 1)))
        return posterior.mean[:, 0].numpy(), posterior.variance[:, 0].numpy()

    return predict


def _emukit(levels, build):
    """Emukit leaves scaling to the caller: every level is put on the cheapest one's scale."""
    centre, spread = levels[0][1].mean(), levels[0][1].std()
    x, y = stacked(levels, range(len(levels)))
    model = build(x, (y - centre) / spread)
    model.optimize()

    def predict(points):
        mean, variance = model.predict(_tagged(points, len(levels) - 1))
        return centre + spread * mean[:, 0], spread**2 * variance[:, 0]

    return predict


def stacked(levels, tags):
    x = np.vstack([_tagged(x, tag) for (x, _), tag in zip(levels, tags, strict=True)])
    return x, np.concatenate([y for _, y in levels])[:, None]


def _tagged(x, tag):
    return np.column_stack([x, np.full(len(x), float(tag))])


METHODS = {method.__name__: method for method in (krigflow, smt, emukit_linear, emukit_nargp, botorch)}
