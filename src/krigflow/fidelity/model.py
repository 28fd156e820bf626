"""The whole surrogate: every output through every level, in the user's own inputs."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from krigflow.errors import KrigflowError
from krigflow.fidelity.coupling import Data, fit_output
from krigflow.fidelity.description import describe
from krigflow.fidelity.objectives import method_for, without_penalties
from krigflow.fidelity.output import Output
from krigflow.latent.space import LatentSpace
from krigflow.records import Array, record
from krigflow.storage.runs import Runs
from krigflow.study.levels import MOST_RUNS
from krigflow.study.space import Column, Space
from krigflow.study.stages import Fitting, Method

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
    method: dict[str, Any]
    seed: int
    top: str
    latents: dict[str, LatentSpace]
    levels: tuple[str, ...]
    runs: tuple[Runs, ...]
    outputs: dict[str, Output]

    @classmethod
    def start(
        cls,
        space: Space,
        columns: Iterable[Column],
        method: Method,
        seed: int,
        top: str,
        latents: Mapping[str, LatentSpace] = {},
    ) -> "Model":
        """A model with no levels yet, of which the last will be called `top`."""
        settings = {name: getattr(method, name) for name in Method.model_fields}
        return cls(space, tuple(columns), settings, seed, top, dict(latents), (), (), {})

    def predict(self, x: ArrayLike, *, output: str | None = None, level: int | str = -1, seed: int = 0) -> Prediction:
        """Predict at points (n, d): one output, or all of them side by side. `seed` has no effect."""
        points, (columns, fitted) = self._points(x), self._chosen(output, level)
        mean, std = np.empty((2, len(points), sum(column.width for column in columns)))
        outside = np.empty(len(points), bool)
        for rows in (slice(start, start + ROWS) for start in range(0, len(points), ROWS)):
            features = self.space.features(points[rows])
            gaussians = [one.gaussian(features) for one in fitted]
            mean[rows] = np.hstack([gaussian.mean for gaussian in gaussians])
            std[rows] = np.sqrt(np.hstack([gaussian.variance for gaussian in gaussians]))
            outside[rows] = self.space.outside(points[rows])
        return Prediction(_shaped(mean, columns), _shaped(std, columns), outside)

    def sample(
        self,
        x: ArrayLike,
        count: int,
        *,
        output: str | None = None,
        level: int | str | Sequence[int | str] = -1,
        seed: int = 0,
    ) -> Array:
        """Joint posterior draws at points (n, d): (count, n) or (count, n, k); for l levels, (count, l, ...)."""
        if not isinstance(count, int | np.integer) or count < 1:
            raise KrigflowError(f"count={count!r}: give a whole number of draws, at least 1.")
        levels = [level] if isinstance(level, int | np.integer | str) else list(level)
        features, chosen = self._jointly(x, len(levels)), [self._chosen(output, one) for one in levels]
        ranks, rng = [fitted[0].rank for _, fitted in chosen], np.random.default_rng(seed)
        columns, highest = chosen[int(np.argmax(ranks))]
        draws = _shaped(np.concatenate([one.sample(features, ranks, count, rng) for one in highest], axis=-1), columns)
        return draws[:, 0] if isinstance(level, int | np.integer | str) else draws

    def covariance(
        self,
        x: ArrayLike,
        *,
        output: str | None = None,
        level: int | str = -1,
        other: int | str | None = None,
        seed: int = 0,
    ) -> Array:
        """Between `level` at each of the points (n, d) and `other` at each: (n, n), or (n, n, k) value by value.

        `other` is by default the same level. `seed` has no effect.
        """
        columns, first = self._chosen(output, level)
        features, second = self._jointly(x, 2), self._chosen(output, level if other is None else other)[1]
        parts = [
            a.covariance(features, b.rank) if a.rank >= b.rank else b.covariance(features, a.rank).swapaxes(0, 1)
            for a, b in zip(first, second, strict=True)
        ]
        return _shaped(np.dstack(parts), columns)

    def describe(self) -> dict[str, dict[str, dict[str, Any]]]:
        """By output and level, what was chosen and on what evidence."""
        return {name: dict(self._described(name)) for name in self.outputs}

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
        method = Fitting.model_validate(self.method)
        runs = without_penalties(runs, method)
        for name in (column.name for column in self.columns):
            if (good := runs.has(name)).sum() >= (1 if level == self.top and name in outputs else 2):
                y = runs.y[name][good]
                data = Data(
                    rank,
                    features[good],
                    y,
                    runs.noise[name][good] ** 2 if name in runs.noise else 0 * y,
                    level != self.top,
                )
                outputs[name] = fit_output(
                    data,
                    outputs.get(name),
                    self.latents.get(name),
                    method_for(name, [*self.runs, runs], method),
                    self.seed,
                )
                if not method.trusting:
                    _warn(level, name, outputs[name], runs.x[good], method)
        return replace(self, levels=(*self.levels, level), runs=(*self.runs, runs), outputs=outputs)

    def with_runs(self, levels: Mapping[str, Runs]) -> "Model":
        """The model of these levels' runs, which include its own. It is refitted from the lowest that gained any."""
        kept = [len(old) == len(new) for old, new in zip(self.runs, levels.values(), strict=False)]
        model = self.below([*kept, False].index(False))
        for level in list(levels)[len(model.levels) :]:
            model = model.with_level(level, levels[level])
        return model

    def trusting(self, signs: Mapping[str, float]) -> "Model":
        """The model whose next fits lean on the cheap levels, as a search's do. Their intervals may not hold."""
        return replace(self, method=self.method | {"trusting": True, "signs": dict(signs)})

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
                mend = "add runs or, for an output that is new, give the simulator an `extract` command."
                raise KrigflowError(f"{place} among its {len(self.runs[-1])}. It needs at least 2: {mend}")

    def _described(self, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
        output = self.outputs[name]
        for one in filter(None, (output.at_rank(layer.rank) for layer in output.layers)):
            runs = self.runs[one.rank].take(self.runs[one.rank].has(name))
            given = float(np.sqrt(np.mean(runs.noise.get(name, 0.0) ** 2)))
            outliers = [self.space.values(np.nan_to_num(runs.x[row])) for row in one.outliers]
            yield self.levels[one.rank], describe(one) | {"given_noise": given, "outliers": outliers}

    def _points(self, x: ArrayLike) -> Array:
        return self.space.checked(as_points(x, self.space.width, "The points"), "Point")

    def _jointly(self, x: ArrayLike, levels: int) -> Array:
        if len(points := self._points(x)) > (most := MOST_JOINT // levels):
            raise KrigflowError(f"At most {most} points can be taken jointly here, not {len(points)}. Use fewer.")
        return self.space.features(points)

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


def as_points(x: Any, width: int | None, what: str, finite: bool = True) -> Array:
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


def _warn(level: str, name: str, output: Output, x: Array, method: Method) -> None:
    place = f'Level "{level}", output "{name}"'
    for row in output.outliers:
        log.warning("%s: the run at %s contradicts its neighbours, and is set aside. Check it.", place, x[row][:8])
    if method.output_warp == "log" and any(m.warp.kind != "log" for chain in output.chains for m in chain.members):
        log.warning("%s: the values are not all of one sign, so no logarithm is taken.", place)


def _shaped(values: Array, columns: list[Column]) -> Array:
    return values[..., 0] if len(columns) == 1 and not columns[0].size else values
