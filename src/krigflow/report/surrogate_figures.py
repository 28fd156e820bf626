"""Figures of the surrogate and its latent spaces."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from krigflow.fidelity.model import Z95, Model
from krigflow.fidelity.validation import Check
from krigflow.latent.space import LatentSpace
from krigflow.report.canvas import ACCENT, INK, MUTED, panels
from krigflow.report.findings import Findings

MOST_POINTS = 400


def output_figure(findings: Findings, name: str) -> Figure:
    """Predicted against true; for a field, its errors along it; and the cheaper levels against the top."""
    kind, check = findings.check(name)
    field, cheap = check.truth.shape[1] > 1, len(findings.model.outputs[name].layers) > 1
    figure, (axes,) = panels(1 + field + cheap)
    _predicted(axes[0], check, kind)
    if field:
        _errors_along(axes[1], check, name)
    if cheap:
        _levels(axes[-1], findings.model, name)
    return figure


def latent_figure(latent: LatentSpace, logarithms: bool) -> Figure:
    """The examples' codes, and what each of the first coordinates does to the vector."""
    shown = min(latent.size, 2)
    figure, (axes,) = panels(1 + shown)
    if shown == 1:
        axes[0].hist(latent.codes[:, 0], 30, color=INK)
    else:
        axes[0].scatter(*latent.codes[:, :2].T, s=6, color=INK, alpha=0.6, linewidths=0)
    axes[0].set(title="The examples", xlabel="code 1", ylabel="code 2" if shown == 2 else "examples")
    for index, axis in enumerate(axes[1:]):
        ordered = latent.codes[np.argsort(latent.codes[:, index])]
        vectors = latent.decode(ordered[np.linspace(0.05 * len(ordered), 0.95 * len(ordered), 5).astype(int)])
        for share, vector in zip(np.linspace(0, 1, 5), np.exp(vectors) if logarithms else vectors, strict=True):
            axis.plot(vector, color=(0.12 + 0.7 * share, 0.36 - 0.07 * share, 0.6 - 0.24 * share))
        axis.set(title=f"Decoded, from low (blue) to high code {index + 1}", xlabel="index")
        axis.title.set_size(9)
    return figure


def _predicted(axis: Any, check: Check, kind: str) -> None:
    rows = _some(check.truth.size)
    truth, mean, std = (values.ravel()[rows] for values in (check.truth, check.mean, check.std))
    axis.errorbar(truth, mean, Z95 * std, fmt="o", ms=3, color=INK, elinewidth=0.8)
    _diagonal(axis, truth)
    axis.set(title=f"Predicted against true, {kind}", xlabel="true", ylabel="predicted, with 95% interval")


def _errors_along(axis: Any, check: Check, name: str) -> None:
    band = Z95 * np.sqrt((check.std**2).mean(axis=0))
    axis.fill_between(range(len(band)), -band, band, color=MUTED, alpha=0.25, linewidth=0, label="typical 95% interval")
    axis.plot((check.mean - check.truth)[:30].T, color=INK, linewidth=0.7)
    axis.set(title="Error along the field, a line a run", xlabel=f"index of {name}", ylabel="predicted - true")
    axis.legend()


def _levels(axis: Any, model: Model, name: str) -> None:
    runs = model.runs[-1].take(model.runs[-1].has(name))
    runs = runs.take(_some(len(runs)))
    rows, levels = _some(runs.y[name].size), [layer.rank for layer in model.outputs[name].layers[:-1]]
    truth = runs.y[name].ravel()[rows]
    cheap = [model.predict(runs.x, output=name, level=rank).mean.ravel()[rows] for rank in levels]
    axis.legend([axis.scatter(truth, y, s=10, linewidths=0) for y in cheap], [model.levels[rank] for rank in levels])
    _diagonal(axis, truth, MUTED)
    axis.set(title="The levels against each other", xlabel=model.levels[-1], ylabel="cheaper level, at the same inputs")


def _diagonal(axis: Any, values: np.ndarray, colour: str = ACCENT) -> None:
    axis.plot(*[[values.min(), values.max()]] * 2, color=colour, linewidth=0.8, zorder=0)


def _some(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:MOST_POINTS]
