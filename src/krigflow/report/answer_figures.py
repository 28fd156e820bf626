"""Figures of a search and of a posterior."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from krigflow.records import Array
from krigflow.report.canvas import ACCENT, INK, panels
from krigflow.rounds.ledger import Ledger
from krigflow.search.progress import Progress
from krigflow.study.space import Number, Space, Vector

MOST_AXES = 7


def search_figure(progress: Progress) -> Figure:
    """Each run's value, and the best so far, against the cost spent. The user's own rows stand at zero."""
    if progress.goal == "pareto":
        return _front_figure(progress)
    figure, ((axis,),) = panels(1, size=(7, 3.2))
    ledger, leaders = progress.ledger, progress.leaders
    spent = np.cumsum(np.where(ledger.statuses == "pending", 0, ledger.costs))
    logarithmic = progress.goal == "match"
    values = np.log10(progress.values[:, 0].clip(1e-16)) if logarithmic else progress.values[:, 0]
    marks = _by_level(axis, ledger, spent, values)
    marks += axis.step(spent[leaders >= 0], values[leaders[leaders >= 0]], where="post", color=ACCENT)
    figure.legend(marks, [*ledger.levels, "best so far"], loc="outside right upper")
    if logarithmic:
        axis.yaxis.set(major_locator=MaxNLocator(6, integer=True), major_formatter=_powers())
    axis.set(
        xlabel="cost spent",
        ylabel=progress.measure,
        xlim=(-0.02 * progress.budget, 1.02 * max(progress.budget, spent[-1], 1e-9)),
    )
    return figure


def _front_figure(progress: Progress) -> Figure:
    """Each pair of objectives, with the front ringed."""
    pairs = list(combinations(range(len(progress.outputs)), 2))
    figure, (axes,) = panels(len(pairs), size=(7, 4) if len(pairs) == 1 else (3.3, 3))
    for axis, (across, up) in zip(axes, pairs, strict=True):
        values = progress.values[:, [across, up]]
        marks = _by_level(axis, progress.ledger, *values.T)
        marks.append(axis.scatter(*values[progress.front].T, s=70, facecolors="none", edgecolors=ACCENT))
        axis.set(xlabel=progress.outputs[across], ylabel=progress.outputs[up])
    figure.legend(marks, [*progress.ledger.levels, "front"], loc="outside right upper")
    return figure


def _by_level(axis: Any, ledger: Ledger, x: Array, y: Array) -> list[Any]:
    styles = [{"s": 8, "alpha": 0.7}] * (len(ledger.levels) - 1) + [{"s": 22, "color": INK}]
    return [
        axis.scatter(x[ledger.ranks == rank], y[ledger.ranks == rank], linewidths=0, **style)
        for rank, style in enumerate(styles)
    ]


class _Axis(NamedTuple):
    label: str
    values: Array
    logarithmic: bool = False


def corner_figure(space: Space, x: Array) -> Figure:
    """The draws' marginals, and each pair's. A vector shows through its codes."""
    shown = _axes(space, x)[:MOST_AXES]
    side = 3.0 if len(shown) == 1 else max(1.3, 5 / len(shown))
    figure, grid = panels(len(shown), len(shown), (side, side), sharex="col")
    for row, column in np.ndindex(grid.shape):
        axis, across, up = grid[row, column], shown[column], shown[row]
        if column > row:
            axis.remove()
        elif column == row:
            axis.hist(across.values, 30, color=INK, histtype="stepfilled")
            axis.set_yticks([])
            axis.spines["left"].set_visible(False)
        else:
            axis.hist2d(across.values, up.values, 30, cmap="Blues")
            _labelled(axis.yaxis, up, column == 0)
        _labelled(axis.xaxis, across, row == len(shown) - 1)
    return figure


def _axes(space: Space, x: Array) -> list[_Axis]:
    singles, codes = [], []
    for axis, part in space.split(x):
        if isinstance(axis, Vector):
            codes += [_Axis(f"{axis.column.name} code {i}", code) for i, code in enumerate(axis.codes(part).T, 1)]
        else:
            logarithmic = isinstance(axis, Number) and axis.log and part.max() > 3 * part.min()
            singles.append(_Axis(axis.column.name, np.log10(part[:, 0]) if logarithmic else part[:, 0], logarithmic))
    return singles + codes


def _labelled(ticks: Any, axis: _Axis, visible: bool) -> None:
    ticks.set_major_locator(MaxNLocator(3))
    ticks.set_major_formatter(_powers() if axis.logarithmic else FuncFormatter(lambda value, _: f"{value:.4g}"))
    ticks.set_tick_params(label1On=visible, labelsize=7, labelrotation=45 if ticks.axis_name == "x" else 0)
    ticks.set_label_text(axis.label if visible else "")


def _powers() -> FuncFormatter:
    return FuncFormatter(lambda power, _: f"{10.0**power:.2g}")
