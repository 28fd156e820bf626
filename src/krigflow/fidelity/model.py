"""The whole surrogate: every output through every level, in the user's own inputs."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from krigflow.errors import KrigflowError
from krigflow.fidelity.output import Output, fit_output
from krigflow.latent.space import LatentSpace
from krigflow.records import Array, record
from krigflow.storage.runs import Runs
from krigflow.study.levels import MOST_RUNS
from krigflow.study.space import Column, Space
from krigflow.study.stages import Method

log = logging.getLogger(__name__)

Z95 = 1.959963984540054
MOST_JOINT = 5_000  # points in one joint draw
ROWS = 4096  # points predicted at once


class Prediction(NamedTuple):
    """Means and standard deviations, (n,) or (n, k), and which points lie outside the model's bounds, (n,)."""

    mean: Array
    std: Array
    outside: Array

    @property
    def lower(self) -> Array:
        """The lower end of the 95% interval."""
        return self.mean - Z95 * self.std

    @property
    def upper(self) -> Array:
        """The upper end of the 95% interval."""
        return self.mean + Z95 * self.std


@record
class Model:
    """A surrogate of the last of `levels`. An output that no level has had yet is not in `outputs`."""

    space: Space
    columns: tuple[Column, ...]
    method: dict[str, str]
    seed: int
    latents: dict[str, LatentSpace]
    levels: tuple[str, ...]
    runs: tuple[Runs, ...]
    outputs: dict[str, Output]

    @classmethod
    def start(
        cls, space: Space, columns: Iterable[Column], method: Method, seed: int, latents: Mapping[str, LatentSpace] = {}
    ) -> "Model":
        """A model with no levels yet."""
        settings = {name: getattr(method, name) for name in Method.model_fields}
        return cls(space, tuple(columns), settings, seed, dict(latents), (), (), {})

    def predict(self, x: ArrayLike, *, output: str | None = None, level: int | str = -1, seed: int = 0) -> Prediction:
        """Predict at points (n, d): one output, or all of them side by side. `seed` has no effect."""
        points, (columns, fitted) = self._points(x), self._chosen(output, level)
        mean, std = np.empty((2, len(points), sum(column.width for column in columns)))
        outside = np.empty(len(points), bool)
        for rows in (slice(start, start + ROWS) for start in range(0, len(points), ROWS)):
            gaussians = [one.gaussian(self.space.features(points[rows])) for one in fitted]
            mean[rows] = np.hstack([gaussian.mean for gaussian in gaussians])
            std[rows] = np.sqrt(np.hstack([gaussian.variance for gaussian in gaussians]))
            outside[rows] = self.space.outside(points[rows])
        return Prediction(_shaped(mean, columns), _shaped(std, columns), outside)

    def sample(
        self, x: ArrayLike, count: int, *, output: str | None = None, level: int | str = -1, seed: int = 0
    ) -> Array:
        """Joint posterior draws at points (n, d): (count, n) or (count, n, k)."""
        points, (columns, fitted) = self._points(x), self._chosen(output, level)
        if len(points) > MOST_JOINT:
            raise KrigflowError(f"A joint draw takes at most {MOST_JOINT} points, not {len(points)}. Use fewer.")
        rng = np.random.default_rng(seed)
        return _shaped(np.dstack([one.sample(self.space.features(points), count, rng) for one in fitted]), columns)

    def save(self, path: Path | str) -> None:
        """Write the model to one HDF5 file, which `krigflow.load` reads."""
        from krigflow.storage.artifacts import save

        save(path, self, seed=self.seed)

    def with_level(self, level: str, runs: Runs) -> "Model":
        """The model with one more level on top. Runs that did not give an output are left out of its fit."""
        if len(runs) > MOST_RUNS:
            raise KrigflowError(
                f'Level "{level}" has {len(runs)} runs, and at most {MOST_RUNS} can be fitted. Use fewer.'
            )
        rank, outputs, features = len(self.levels), dict(self.outputs), self.space.features(runs.x)
        for name in (column.name for column in self.columns):
            if (good := runs.has(name)).sum() >= 2:
                x, y, latent = features[good], runs.y[name][good], self.latents.get(name)
                outputs[name] = fit_output(
                    rank, x, y, outputs.get(name), latent, Method.model_validate(self.method), self.seed
                )
        return replace(self, levels=(*self.levels, level), runs=(*self.runs, runs), outputs=outputs)

    def with_runs(self, more: Sequence[Runs]) -> "Model":
        """The model with more runs at each level, refitted from the lowest level that gained any."""
        first = next((rank for rank, runs in enumerate(more) if len(runs)), len(more))
        model = self.below(first)
        for rank in range(first, len(more)):
            model = model.with_level(self.levels[rank], self.runs[rank] + more[rank])
        return model

    def below(self, rank: int) -> "Model":
        """The model as it was before the level of that rank was added."""
        kept = {name: lower for name, output in self.outputs.items() if (lower := output.at_rank(rank - 1))}
        return replace(self, levels=self.levels[:rank], runs=self.runs[:rank], outputs=kept)

    def only(self, names: Collection[str]) -> "Model":
        """The model of some of its outputs."""
        columns = tuple(column for column in self.columns if column.name in names)
        return replace(
            self, columns=columns, outputs={name: one for name, one in self.outputs.items() if name in names}
        )

    def believing(self, rank: int, x: Array) -> "Model":
        """The model as it would be if runs at x, at that level, came out as it expects."""
        features = self.space.features(x)
        return replace(self, outputs={name: output.believing(rank, features) for name, output in self.outputs.items()})

    def check_complete(self) -> None:
        """Refuse a model whose top level has too few runs of some output."""
        for column in self.columns:
            if (count := int(self.runs[-1].has(column.name).sum())) < 2:
                place = f'The top level, "{self.levels[-1]}", has {count} usable runs of "{column.name}"'
                raise KrigflowError(f"{place} among its {len(self.runs[-1])}. It needs at least 2: add runs.")

    def _points(self, x: ArrayLike) -> Array:
        points = as_points(x, sum(column.width for column in self.space.columns), "The points")
        for axis, values in self.space.split(points):
            for message, wrong in axis.column.faults(values).items():
                if wrong.any():
                    raise KrigflowError(f'Point {wrong.any(axis=1).argmax()}: "{axis.column.name}" {message}')
        return points

    def _chosen(self, output: str | None, level: int | str) -> tuple[list[Column], list[Output]]:
        columns = [column for column in self.columns if output in (None, column.name)]
        if not columns:
            raise KrigflowError(f'There is no output "{output}". Choose from: {", ".join(self.outputs)}.')
        if level not in (*self.levels, *range(-len(self.levels), len(self.levels))):
            raise KrigflowError(f"There is no level {level!r}. Give its index, or one of: {', '.join(self.levels)}.")
        rank = self.levels.index(level) if isinstance(level, str) else level % len(self.levels)
        fitted = [self.outputs[c.name].at_rank(rank) if c.name in self.outputs else None for c in columns]
        for column, one in zip(columns, fitted, strict=True):
            if not one or one.rank != rank:
                raise KrigflowError(f'Level "{self.levels[rank]}" has no runs of "{column.name}". Choose another.')
        return columns, list(filter(None, fitted))

    def __repr__(self) -> str:
        levels = ", ".join(f"{name} ({len(runs)} runs)" for name, runs in zip(self.levels, self.runs, strict=True))
        return f"<krigflow model of {', '.join(self.outputs)} in {len(self.space.axes)} inputs; levels: {levels}>"


def as_points(x: ArrayLike, width: int | None, what: str, finite: bool = True) -> Array:
    """An (n, width) array. A flat one is n points of one input, or else one point."""
    try:
        points = np.asarray(x, float)
    except (TypeError, ValueError):
        raise KrigflowError(f"{what} are not an array of numbers. Give an (n, d) array.") from None
    if points.ndim < 2:
        points = points.reshape((-1, 1) if width in (None, 1) else (1, -1))
    if points.ndim != 2 or width not in (None, points.shape[1]):
        raise KrigflowError(f"{what} have shape {np.shape(x)}. Give an (n, {width or 'd'}) array.")
    if finite and not np.isfinite(points).all():
        row, column = np.argwhere(~np.isfinite(points))[0]
        raise KrigflowError(f"{what} hold {points[row, column]} at [{row}, {column}]. Fill it in, or remove the row.")
    return points


def _shaped(values: Array, columns: list[Column]) -> Array:
    return values[..., 0] if len(columns) == 1 and not columns[0].size else values
