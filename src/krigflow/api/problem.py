"""What a Python caller's search is about, as an artifact can hold it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import LinearConstraint

from krigflow.api.arguments import Bounds, as_seed, as_settings, as_space
from krigflow.errors import KrigflowError, suggest
from krigflow.fidelity.model import Model, as_points
from krigflow.records import Array, record
from krigflow.rounds.design import FEWEST
from krigflow.search.aim import Aim
from krigflow.search.goals import Explore, Extremes, Goal, Match
from krigflow.storage.runs import Runs
from krigflow.study.region import Region, Sums
from krigflow.study.space import Column, Number, Space
from krigflow.study.stages import Effort, Method, Optimize

Limits = Sequence[tuple[float | None, float | None]]


@record
class Problem:
    """A run gives the values of the model's columns, side by side: those of the goal, and then one for each limit.

    `blank` is the model before any level, and `noise` has each level's known standard deviations (levels, values).
    """

    blank: Model
    region: Region
    costs: Array
    settings: dict[str, Any]
    signs: Array
    match: Array | None
    limits: Array
    noise: Array

    @classmethod
    def of(
        cls,
        bounds: Bounds | None,
        *,
        budget: float,
        costs: Sequence[float] | None = None,
        maximize: bool | Sequence[bool] = False,
        objectives: int | None = None,
        match: ArrayLike | None = None,
        limits: Limits = (),
        constraints: LinearConstraint | Sequence[LinearConstraint] = (),
        candidates: ArrayLike | None = None,
        noise: str | ArrayLike = "auto",
        batch: int = 1,
        tolerance: float = 1e-7,
        target: float | None = None,
        acquisition: str = "auto",
        link: str = "auto",
        kernel: str = "auto",
        seed: int = 0,
    ) -> "Problem":
        signs, wanted, ends = _signs(maximize, objectives), _target(match, maximize, objectives), _limits(limits)
        names = ["y"] if len(signs) == 1 else [f"y{index}" for index in range(len(signs))]
        settings = {"budget": budget, "batch": batch, "tolerance": tolerance, "target": target}
        search = as_settings(Optimize, minimize=names, acquisition=acquisition, **settings)
        columns = [Column(name, np.size(wanted) if np.ndim(match) else 0) for name in names]  # type: ignore[arg-type]
        columns += [Column(f"c{index}") for index in range(len(ends))]
        prices, region = _costs(costs, search.budget), _region(bounds, constraints, candidates)
        method = as_settings(Method, link=link, kernel=kernel, noise=noise if isinstance(noise, str) else "auto")
        blank = Model.start(region.space, columns, method, as_seed(seed), str(len(prices) - 1))
        known = _noise(0.0 if isinstance(noise, str) else noise, len(prices), sum(c.width for c in columns))
        return cls(blank, region, prices, search.model_dump(include={*Effort.model_fields}), signs, wanted, ends, known)

    def explored(self, size: int) -> "Problem":
        """The search for the best surrogate of that many values, or of one number."""
        blank = replace(self.blank, columns=(Column("y", size),))
        return replace(self, blank=blank, signs=np.empty(0), noise=np.repeat(self.noise, size or 1, axis=1))

    @cached_property
    def effort(self) -> Effort:
        return Effort(**self.settings)

    @cached_property
    def aim(self) -> Aim:
        names = [column.name for column in self.blank.columns]
        goal: Goal = Extremes(dict(zip(names, self.signs, strict=False))) if len(self.signs) else Explore("y")
        limits = {f"c{index}": (low, high) for index, (low, high) in enumerate(self.limits)}
        learned = self.blank.method["noise"] == "learned"
        noisy = frozenset(name for name, known in self._split(self.noise[-1:]).items() if learned or known.any())
        return Aim(goal if self.match is None else Match({"y": self.match}), limits, noisy)

    @property
    def width(self) -> int:
        return self.noise.shape[1]

    def runs(self, rank: int, x: Array, y: Array) -> Runs:
        """Of one level, from inputs (n, columns) and values (n, width)."""
        noise = self._split(np.broadcast_to(self.noise[rank], y.shape).copy()) if self.noise.any() else {}
        return Runs(x, self._split(y), np.full(len(x), ""), noise)

    def _split(self, values: Array) -> dict[str, Array]:
        parts = np.split(values, np.cumsum([column.width for column in self.blank.columns])[:-1], axis=1)
        return {column.name: part for column, part in zip(self.blank.columns, parts, strict=True)}


def problem_of(bounds: Bounds | None, options: Mapping[str, Any]) -> Problem:
    """From a call's keywords."""
    known = list(signature(Problem.of).parameters)[1:]
    for name in options.keys() - set(known):
        raise KrigflowError(f"A search has no option {name}=. {suggest(name, known)}")
    if "budget" not in options:
        raise KrigflowError("Give a budget=, the total cost of the runs.")
    return Problem.of(bounds, **options)


def _signs(maximize: bool | Sequence[bool], objectives: int | None) -> Array:
    if (
        objectives not in (None, 1, 2, 3)
        or np.ndim(maximize) > 1
        or np.asarray(maximize).dtype.kind not in "bi"
        or np.size(maximize) not in (1, objectives or np.size(maximize))
    ):
        raise KrigflowError("Give 1, 2 or 3 `objectives`, and `maximize` as one truth value, or one for each.")
    return np.where(maximize, -1.0, 1.0) * np.ones(objectives or 1)


def _target(match: ArrayLike | None, maximize: bool | Sequence[bool], objectives: int | None) -> Array | None:
    if match is None:
        return None
    target = np.asarray(match, float).ravel()
    if maximize or objectives or not target.size or not np.isfinite(target).all():
        raise KrigflowError("Give `match` finite numbers, and do not give `maximize` or `objectives` with it.")
    return target


def _limits(limits: Limits) -> Array:
    given = as_points(limits, 2, "The limits", finite=False) if len(limits) else np.empty((0, 2))
    ends = np.where(np.isnan(given), [-np.inf, np.inf], given)
    if (ends[:, 0] >= ends[:, 1]).any():
        raise KrigflowError(f"limits={limits}: give each a (lower, upper) pair, lower first, with None for no limit.")
    return ends


def _costs(costs: Sequence[float] | None, budget: float) -> Array:
    found = as_points([1.0] if costs is None else costs, 1, "The costs")[:, 0]
    if not len(found) or found.min() <= 0 or (np.diff(found) < 0).any():
        raise KrigflowError(f"costs={costs}: give a positive cost for each level, cheapest first.")
    if budget < FEWEST * found[-1]:
        raise KrigflowError(f"budget={budget}: a search needs {FEWEST} top-level runs to start. Raise it.")
    return found


def _noise(noise: ArrayLike, levels: int, width: int) -> Array:
    known = np.reshape(noise, (-1, 1)) if np.ndim(noise) < 2 else np.asarray(noise)
    if (
        len(known) not in (1, levels)
        or known.shape[1] not in (1, width)
        or not (as_points(known, None, "The noises") >= 0).all()
    ):
        raise KrigflowError(f"noise={noise!r}: give a standard deviation, one a level, or ({levels}, {width}) of them.")
    return known * np.ones((levels, width))


def _region(
    bounds: Bounds | None, constraints: LinearConstraint | Sequence[LinearConstraint], candidates: ArrayLike | None
) -> Region:
    pool = None if candidates is None else as_points(candidates, None, "The candidates")
    space = Space.around(pool) if bounds is None and pool is not None and len(pool) else as_space(bounds)
    parts = constraints if isinstance(constraints, list | tuple) else [constraints]
    numbers = np.repeat([isinstance(axis, Number) for axis in space.axes], [c.width for c in space.columns])
    if not all(
        isinstance(one, LinearConstraint) and one.A.shape[1] == len(numbers) and not one.A[:, ~numbers].any()
        for one in parts
    ):
        raise KrigflowError(
            f"Give `constraints` as scipy.optimize.LinearConstraint, with a column for each of the {len(numbers)}"
            " inputs, and terms only for numbers. Limits on outputs go in `limits`."
        )
    sums = Sums(*(np.concatenate([getattr(one, key) for one in parts]) for key in ("A", "lb", "ub"))) if parts else None
    region = Region(space, sums, None if pool is None else space.checked(pool, "Candidate"))
    if region.pool is not None and not len(region.pool):
        raise KrigflowError("None of the candidates keeps to the bounds and the constraints. Widen them.")
    return region
