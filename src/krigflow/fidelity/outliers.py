"""Setting aside a cheap run that its neighbours flatly contradict, as one whose solver diverged is.

A process would put a spike there, and the levels above, with no run nearby, would inherit it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from krigflow.fidelity.level import Level
from krigflow.fidelity.member import Member
from krigflow.gp.profiles import neighbours
from krigflow.records import Array

FEWEST = 15  # runs that can outvote one
MOST, NEIGHBOURS = 3, 12
SUSPECT, PROVEN = 2.5, 12.0  # standard deviations from what the other runs predict: with it in the fit, and without
LARGE, HUGE = 0.5, 8.0  # gaps: one that is worth looking into, and one that is however unsure the fit


def without_outliers(
    bare: Level, fit: Callable[[Sequence[Level]], list[Level]], least: float, most: int = MOST
) -> Level:
    """Fit a level. An outlier keeps its place, with the others' prediction for its value and no weight.

    Only a gap of `least` or more is looked into.
    """
    (level,) = fit([bare])
    if len(bare.y) < FEWEST or not most or (gaps := _gaps(bare)).max() < least:
        return level
    mean, variance = level.leave_one_out()
    misses = np.abs(bare.y - mean)
    huge = (gaps > HUGE) & (misses > np.abs(bare.y - np.median(bare.y)) / 2)  # a logarithm can make one look mild
    gaps *= huge | (misses > SUSPECT * np.sqrt(variance))
    suspects = np.argsort(-gaps)[: min(most, np.sum(gaps >= least))]
    while len(suspects):
        kept = np.delete(np.arange(len(bare.y)), suspects)
        others = without_outliers(bare.only(kept), fit, least, most - len(suspects))  # a large one can hide a smaller
        found = others.predict(bare.x[suspects])
        deviations = np.sqrt(found.variance + found.noise + bare.noise[suspects])
        proven = np.abs(bare.y[suspects] - found.mean) > PROVEN * deviations
        if proven.all():
            y, noise = np.empty((2, len(bare.y)))
            y[kept], noise[kept] = others.y, others.noise
            y[suspects], noise[suspects] = found.mean, 1e6 * others.y.var()
            members = tuple(_among(member, kept, len(y)) for member in others.members)
            outliers = (*suspects.tolist(), *kept[list(others.outliers)].tolist())
            return replace(others, x=bare.x, y=y, noise=noise, members=members, outliers=outliers)
        suspects = suspects[proven]
    return level


def _among(member: Member, kept: Array, runs: int) -> Member:
    """A member that was fitted to the kept runs, for use with all of them."""
    if not (narrowing := member.view.narrowing):
        return member
    whitening = np.zeros((runs, len(narrowing.shift)))
    whitening[kept] = narrowing.whitening
    return replace(member, view=replace(member.view, narrowing=replace(narrowing, whitening=whitening)))


def _gaps(bare: Level) -> Array:
    """How far each run lies outside its neighbours' range, less one of them, in spreads. Beside a jump, not at all."""
    around = np.sort(bare.y[neighbours(bare.x[:, bare.used], NEIGHBOURS)], axis=1)
    spread = np.sort(bare.y)[MOST:-MOST].std() or bare.y.std() or 1.0
    return np.maximum(around[:, 1] - bare.y, bare.y - around[:, -2]) / spread
