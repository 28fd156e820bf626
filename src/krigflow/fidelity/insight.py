"""What a model says of its own study: which inputs matter, and what each cheap level is worth."""

import numpy as np

from krigflow.fidelity.model import Model
from krigflow.records import Array
from krigflow.rounds.design import space_filling

PREDICTIONS = 8192


def relevance(model: Model, name: str) -> dict[str, float]:
    """Each input's total Sobol index in the mean prediction of an output, by Jansen's estimator."""
    space, output = model.space, model.outputs[name]
    count = int(np.clip(PREDICTIONS // (len(space.axes) + 1), 32, 1024))
    x = _spread_out(model, count)
    other = np.random.default_rng(model.seed).permutation(x)
    owners = np.repeat([column.name for column in space.columns], [column.width for column in space.columns])
    mean = output.gaussian(space.features(x)).mean
    total = max(mean.var(axis=0).sum(), 1e-20 * (mean**2).mean(), 1e-300)
    indices = {}
    for column in space.columns:
        moved = output.gaussian(space.features(np.where(owners == column.name, other, x))).mean
        indices[column.name] = round(min(float(((moved - mean) ** 2).sum() / (2 * len(x) * total)), 1), 4)
    return indices


def worth(model: Model, name: str) -> dict[str, float]:
    """For each cheap level, the error that the model would expect if fitted without it, over the one that it does."""
    model = model.only([name])
    features, ratios = model.space.features(_spread_out(model, 256)), {}
    expected = model.outputs[name].gaussian(features).variance.mean() + 1e-300
    for layer in model.outputs[name].layers[:-1]:
        without = model.below(layer.rank)
        for level, runs in list(zip(model.levels, model.runs, strict=True))[layer.rank + 1 :]:
            without = without.with_level(level, runs)
        ratios[model.levels[layer.rank]] = float(
            np.sqrt(without.outputs[name].gaussian(features).variance.mean() / expected)
        )
    return ratios


def _spread_out(model: Model, count: int) -> Array:
    return model.space.at(space_filling(model.space, count, model.seed))
