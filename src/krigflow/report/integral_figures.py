"""Figures of an integral: its training, its weights, and what its sampler has learned."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from krigflow.integrals.domain import Domain
from krigflow.integrals.integral import Integral
from krigflow.integrals.pool import Round
from krigflow.integrals.ranking import Ranking
from krigflow.integrals.trained import History
from krigflow.records import Array
from krigflow.report.canvas import ACCENT, INK, MUTED, panels
from krigflow.report.integral_findings import IntegralFindings
from krigflow.study.space import Choice, Number

MOST_AXES, COLUMNS, BINS = 12, 4, 40


def integral_figures(findings: IntegralFindings) -> dict[str, Figure]:
    trained = findings.trained
    figures = {"weights": _weights(findings.estimate.integral)}
    if np.isfinite(trained.history.variances).any():
        figures["training"] = _training(trained.history)
    if trained.trial and (trial := trained.trial[np.isfinite(trained.trial.log_drawn)]).values.any():
        figures["projections"] = _projections(trained.domain, trial)
        if trained.domain.dimension > 1:
            figures["plane"] = _plane(trained.domain, trial)
    if findings.ranking:
        figures["scan"] = _scan(findings.ranking)
    return figures


def _training(history: History) -> Figure:
    """The relative variance of each round's weights, and beside it a flow's loss."""
    figure, (axes,) = panels(2, size=(4.2, 3)) if len(history.losses) else panels(1, size=(7, 3))
    for kind in dict.fromkeys(history.kinds):
        rounds = history.kinds == kind
        axes[0].plot(history.calls[rounds], history.variances[rounds].clip(1e-12), "o", markersize=4, label=kind)
    axes[0].set(xlabel="calls so far", ylabel="relative variance of the weights", xlim=0)
    _logarithmic(axes[0].set_yscale, axes[0].yaxis)
    axes[0].legend()
    if len(history.losses):
        parts = np.array_split(np.arange(len(history.losses)), min(len(history.losses), 200))
        axes[1].plot([part.mean() for part in parts], [history.losses[part].mean() for part in parts], color=INK)
        axes[1].set(xlabel="step", ylabel="the flow's loss")
    return figure


def _weights(integral: Integral) -> Figure:
    figure, ((axis,),) = panels(1, size=(7, 3))
    spectrum = integral.spectrum
    sizes, shares = spectrum.tops / integral.magnitude, spectrum.masses / spectrum.count
    edges = np.geomspace(min(max(sizes[shares > 0].min(), 1e-3), 0.5), max(1.05 * sizes[0], 2), 80)
    axis.hist(sizes.clip(edges[0]), edges, weights=shares, color=INK, histtype="stepfilled")
    axis.axvline(spectrum.ceiling / integral.magnitude, color=ACCENT, label="ceiling")
    axis.set(xlabel="weight, over the mean", ylabel="share of draws")
    _logarithmic(axis.set_xscale, axis.xaxis)
    _logarithmic(axis.set_yscale, axis.yaxis)
    figure.legend(loc="outside right upper")
    return figure


def _projections(domain: Domain, trial: Round) -> Figure:
    """On each axis, the sampler's draws as they are, and weighted so that they follow |f|."""
    x, count = domain.at(trial.x)[0], min(domain.dimension, MOST_AXES)
    figure, grid = panels(min(count, COLUMNS), -(-count // COLUMNS), (2.3, 2) if count > 2 else (3.5, 2.6))
    for panel, axis, values in zip(grid.flat[:count], domain.axes, x.T, strict=False):
        edges = _edges(axis)
        panel.hist(values, edges, weights=_shares(np.abs(trial.weights)), color=INK, alpha=0.35, histtype="stepfilled")
        panel.hist(values, edges, weights=_shares(np.ones(len(x))), color=ACCENT, histtype="step")
        _label(panel.set_xscale, panel.xaxis, axis)
        panel.set_yticks([])
        panel.spines["left"].set_visible(False)
    for panel in grid.flat[count:]:
        panel.remove()
    figure.legend(grid[0, 0].patches, ["target", "learned"], loc="outside upper right", ncols=2)
    return figure


def _plane(domain: Domain, trial: Round) -> Figure:
    """The same in the plane of the first two axes, continuous ones by preference."""
    pair = np.argsort([isinstance(axis, Choice) for axis in domain.axes], kind="stable")[:2]
    (across, up), x = (domain.axes[index] for index in pair), domain.at(trial.x)[0][:, pair]
    figure, (axes,) = panels(2, size=(3.5, 3.4), sharey=True)
    edges = [_edges(across), _edges(up)]
    for panel, title, weights in zip(axes, ["target", "learned"], [np.abs(trial.weights), None], strict=True):
        panel.hist2d(*x.T, edges, weights=weights, cmap="Blues")
        panel.set_title(title)
        _label(panel.set_xscale, panel.xaxis, across)
    _label(axes[0].set_yscale, axes[0].yaxis, up)
    return figure


def _scan(ranking: Ranking) -> Figure:
    """Each candidate's error against each setting that was scanned."""
    names = list(ranking.settings[0])
    figure, grid = panels(min(len(names), 3), -(-len(names) // 3), (2.9, 2.2), sharey=True)
    colours = [ACCENT if index == ranking.best else MUTED for index in range(len(ranking.errors))]
    for panel, name in zip(grid.flat, names, strict=False):
        values = [flow[name] for flow in ranking.settings]
        numeric = all(type(value) in (int, float) for value in values)
        panel.scatter(values if numeric else list(map(str, values)), ranking.errors, c=colours, s=22)
        if numeric:
            panel.xaxis.set_major_locator(MaxNLocator(4, integer=not isinstance(values[0], float), min_n_ticks=1))
        panel.set(xlabel=name, xmargin=0.15)
    for panel in grid.flat[len(names) :]:
        panel.remove()
    figure.supylabel("relative error", fontsize="medium")
    return figure


def _shares(weights: Array) -> Array:
    return weights / weights.sum()


def _edges(axis: Number | Choice) -> Array:
    if isinstance(axis, Choice):
        return np.arange(len(axis.column.choices) + 1) - 0.5
    if axis.step and axis.high - axis.low < BINS * axis.step:
        return np.arange(axis.low - axis.step / 2, axis.high + axis.step, axis.step)
    return (np.geomspace if axis.log else np.linspace)(axis.low, axis.high, BINS + 1)


def _label(set_scale: Any, ticks: Any, axis: Number | Choice) -> None:
    ticks.set_label_text(axis.column.name)
    if isinstance(axis, Choice):
        if len(axis.column.choices) <= 8:
            ticks.set_ticks(range(len(axis.column.choices)), map(str, axis.column.choices))
    elif axis.log:
        _logarithmic(set_scale, ticks)
    else:
        ticks.set_major_locator(MaxNLocator(4))


def _logarithmic(set_scale: Any, ticks: Any) -> None:
    """With plain numbers as labels, since the style reads no mathematics. A short range has more than its decades."""
    set_scale("log")
    low, high = ticks.get_view_interval()
    if high < 20 * low:
        ticks.set_major_locator(MaxNLocator(5))
    ticks.set(major_formatter=FuncFormatter(lambda value, _: f"{value:g}"), minor_formatter=NullFormatter())
