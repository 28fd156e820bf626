"""kf.fit and kf.load."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from krigflow.api.arguments import Bounds, as_seed, as_settings, as_space, threads_for
from krigflow.errors import KrigflowError
from krigflow.fidelity.model import Model, as_points
from krigflow.records import Array
from krigflow.storage.runs import Runs
from krigflow.study.meshes import carried, interpolation
from krigflow.study.space import Choice, Column, Space
from krigflow.study.stages import Method

log = logging.getLogger(__name__)

MOST_CHOICES = 100


def fit(
    levels: Sequence[tuple[ArrayLike, ArrayLike]],
    *,
    link: str = "auto",
    kernel: str = "auto",
    method: str = "auto",
    noise: str | float | Sequence[ArrayLike | None] = "auto",
    output_warp: str = "auto",
    input_warp: str = "auto",
    hyperparameters: str = "auto",
    coupling: str = "auto",
    bounds: Bounds | None = None,
    categorical: Sequence[int] = (),
    coordinates: Sequence[ArrayLike] | None = None,
    seed: int = 0,
) -> Model:
    """Fit a surrogate of the last level. Each level, cheapest first, is inputs (n, d) and outputs (n,) or (n, k).

    A run whose output is not finite has failed, and is left out. An input that a cheap level lacks is a column of NaN.
    Without `bounds`, a (lower, upper) pair an input, they are the runs' own. `categorical` lists the inputs that number
    a choice from 0. `noise` may be a standard deviation, or for each level None, one, or one a run. `coordinates` has
    each level's (k,) or (k, dimensions) for a field, which is modelled at the last level's.
    """
    named = {"link": link, "kernel": kernel, "method": method, "output_warp": output_warp, "input_warp": input_warp}
    named |= {
        "hyperparameters": hyperparameters,
        "coupling": coupling,
        "noise": noise if isinstance(noise, str) else "auto",
    }
    settings = as_settings(Method, **named)
    if not len(levels) or not all(isinstance(level, tuple | list) and len(level) == 2 for level in levels):
        raise KrigflowError("Give a list of levels, cheapest first: [(x_low, y_low), (x_high, y_high)].")
    noises = _each_level(None if isinstance(noise, str) else noise, len(levels), "noise")
    runs = [_runs(*level, noises[rank], rank, rank == len(levels) - 1) for rank, level in enumerate(levels)]
    if coordinates is not None:
        meshes = [
            as_points(mesh, None, "The coordinates") for mesh in _each_level(coordinates, len(levels), "coordinates")
        ]
        runs = [_carried(one, meshes[rank], meshes[-1], rank) for rank, one in enumerate(runs)]
    shapes = [(one.x.shape[1], one.y["y"].shape[1]) for one in runs]
    if len(set(shapes)) > 1:
        mend = "Give an input that a cheap level lacks as a column of NaN, and a field on two meshes its `coordinates`."
        raise KrigflowError(f"The levels have (inputs, outputs) = {shapes}. {mend}")
    x = np.vstack([one.x for one in runs])
    if not len(x):
        raise KrigflowError("There are no runs. Give the top level at least 2.")
    space = Space.around(x) if bounds is None else as_space(bounds)
    if space.width != shapes[0][0]:
        raise KrigflowError(
            f"The bounds are for {space.width} inputs, but the runs have {shapes[0][0]}. Make them agree."
        )
    for index in np.atleast_1d(categorical).tolist():
        space = _with_choice(space, index, x)
    model = Model.start(
        space,
        [Column("y", shapes[0][1] if np.ndim(levels[-1][1]) == 2 else 0)],
        settings,
        as_seed(seed),
        str(len(runs) - 1),
    )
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


def _each_level(values: Any, count: int, name: str) -> list[Any]:
    if values is None or np.isscalar(values):
        return [values] * count
    if len(values) != count:
        raise KrigflowError(f"{name}= has {len(values)} entries, for {count} levels. Give a list with one for each.")
    return list(values)


def _runs(x: ArrayLike, y: ArrayLike, noise: ArrayLike | None, rank: int, top: bool) -> Runs:
    inputs = as_points(x, None, f"The inputs of level {rank}", finite=False)
    lacked = np.isnan(inputs).all(axis=0) & (not top) & (not np.isnan(inputs).all())
    as_points(np.where(lacked, 0, inputs), None, f"The inputs of level {rank}")
    outputs = as_points(y, None, f"The outputs of level {rank}", finite=False)
    if len(inputs) != len(outputs):
        raise KrigflowError(f"Level {rank} has {len(inputs)} inputs and {len(outputs)} outputs. Give a row a run.")
    runs = Runs(inputs.copy(), {"y": outputs.copy()}, np.full(len(inputs), ""))
    if noise is None:
        return runs
    if isinstance(noise, bool | str):
        raise KrigflowError(f'noise={noise!r}: give one of "auto", "learned" and "none" for all levels, or numbers.')
    deviations = as_points(noise, None, f"The noises of level {rank}", finite=False)
    if any(size not in (1, wanted) for size, wanted in zip(deviations.shape, outputs.shape, strict=True)):
        mend = f"Give one number, one a run ({len(outputs)}), or one a value."
        raise KrigflowError(f"The noise of level {rank} has shape {np.shape(noise)}. {mend}")
    for row, _ in np.argwhere(np.isfinite(outputs) & ~((deviations >= 0) & (deviations < np.inf)))[:1]:
        raise KrigflowError(f"The noise of level {rank}, run {row}: a standard deviation is finite and not negative.")
    return replace(runs, noise={"y": np.broadcast_to(deviations, outputs.shape).copy()})


def _carried(runs: Runs, source: Array, target: Array, rank: int) -> Runs:
    if len(source) != (width := runs.y["y"].shape[1]):
        raise KrigflowError(f"Level {rank} has {width} values a run and {len(source)} coordinates. Make them agree.")
    matrix = interpolation(source, target, f"The coordinates of level {rank}")
    y, noise = ({name: carried(matrix, values) for name, values in part.items()} for part in (runs.y, runs.noise))
    return replace(runs, y=y, noise=noise)


def _with_choice(space: Space, index: int, x: Array) -> Space:
    if index not in range(len(space.axes)) or space.axes[index].column.size:
        raise KrigflowError(f"categorical= names input {index!r}. Count the {len(space.axes)} inputs from 0.")
    values = x[~np.isnan(x[:, index]), index]
    if not np.isin(values, range(MOST_CHOICES)).all():
        raise KrigflowError(f"Input {index} is categorical. Number its choices from 0 to at most {MOST_CHOICES - 1}.")
    axis = Choice(Column.of(f"x{index}", None, list(range(int(values.max()) + 1))))
    return Space((*space.axes[:index], axis, *space.axes[index + 1 :]))
