"""kf.fit and kf.load."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from krigflow.api.arguments import as_settings, as_space, threads_for
from krigflow.errors import KrigflowError
from krigflow.fidelity.model import Model, as_points
from krigflow.latent.space import LatentSpace
from krigflow.records import Array
from krigflow.storage.runs import Runs
from krigflow.study.space import Column, Space
from krigflow.study.stages import Method

log = logging.getLogger(__name__)


def fit(
    levels: Sequence[tuple[ArrayLike, ArrayLike]],
    *,
    link: str = "auto",
    kernel: str = "auto",
    method: str = "auto",
    noise: str = "auto",
    bounds: ArrayLike | LatentSpace | None = None,
    seed: int = 0,
) -> Model:
    """Fit a surrogate of the last level. Each level, cheapest first, is inputs (n, d) and outputs (n,) or (n, k).

    A run whose output is not finite has failed, and is left out. An input that a cheap level lacks is a column of NaN.
    Without `bounds`, a (lower, upper) pair an input, they are the runs' own.
    """
    settings = as_settings(Method, link=link, kernel=kernel, method=method, noise=noise)
    if not len(levels) or not all(isinstance(level, tuple | list) and len(level) == 2 for level in levels):
        raise KrigflowError("Give a list of levels, cheapest first: [(x_low, y_low), (x_high, y_high)].")
    runs = [_runs(x, y, rank, rank == len(levels) - 1) for rank, (x, y) in enumerate(levels)]
    shapes = [(one.x.shape[1], one.y["y"].shape[1]) for one in runs]
    if len(set(shapes)) > 1:
        raise KrigflowError(f"The levels have (inputs, outputs) = {shapes}. Give them all the same columns.")
    space = _around(np.vstack([one.x for one in runs])) if bounds is None else as_space(bounds)
    if (width := sum(column.width for column in space.columns)) != shapes[0][0]:
        raise KrigflowError(f"The bounds are for {width} inputs, but the runs have {shapes[0][0]}. Make them agree.")
    model = Model.start(space, [Column("y", shapes[0][1] if np.ndim(levels[-1][1]) == 2 else 0)], settings, seed)
    for rank, one in enumerate(runs):
        if failed := int(one.failed.sum()):
            log.warning("Level %d: %d of %d runs have no finite output, and are left out.", rank, failed, len(one))
        with threads_for(len(one)):
            model = model.with_level(str(rank), one)
    model.check_complete()
    return model


def load(path: Path | str, *, seed: int = 0) -> Model:
    """Read a model that `Model.save` or the workflow wrote. `seed` has no effect."""
    from krigflow.storage import artifacts

    return artifacts.load(path, Model)


def _runs(x: ArrayLike, y: ArrayLike, rank: int, top: bool) -> Runs:
    inputs = as_points(x, None, f"The inputs of level {rank}", finite=False)
    lacked = np.isnan(inputs).all(axis=0) & (not top) & (not np.isnan(inputs).all())
    as_points(np.where(lacked, 0, inputs), None, f"The inputs of level {rank}")
    outputs = as_points(y, None, f"The outputs of level {rank}", finite=False)
    if len(inputs) != len(outputs):
        raise KrigflowError(f"Level {rank} has {len(inputs)} inputs and {len(outputs)} outputs. Give a row a run.")
    return Runs(inputs.copy(), {"y": outputs.copy()}, np.full(len(inputs), ""))


def _around(x: Array) -> Space:
    """The smallest box around the runs. An input that never varies gets a range of its own size."""
    if not len(x):
        raise KrigflowError("There are no runs. Give the top level at least 2.")
    low, high = np.nanmin(x, axis=0), np.nanmax(x, axis=0)
    margin = np.where(low == high, np.where(low, np.abs(low), 1) / 2, 0)
    return Space.box(low - margin, high + margin)
