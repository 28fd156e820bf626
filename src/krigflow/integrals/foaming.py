"""Growing cells on an integrand, in rounds that draw where the last cells were least sure."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from krigflow.integrals.candidate import Candidate, Witnesses
from krigflow.integrals.journal import Journal
from krigflow.integrals.pool import Round, joined
from krigflow.integrals.strata import POINTS, one_pass
from krigflow.integrals.survey import Survey
from krigflow.integrals.tally import through
from krigflow.records import Array
from krigflow.sampling.cells import Cells
from krigflow.sampling.channels import Channels
from krigflow.sampling.foam import Foam

SHARES = (0.2, 0.5, 0.85)  # of the calls, spent by the end of each round
CORNERED = 3  # axes
CROWDING = 0.8
MOST_CELLS = 2**15
LARGEST_PILOT = 2**21


@dataclass(frozen=True)
class _Searching:
    """Draws that, in a few dimensions, crowd into the corners of the cells: where a cut would go unnoticed."""

    cells: Cells

    @property
    def width(self) -> int:
        return self.cells.width

    def push(self, uniform: Array) -> tuple[Array, Array]:
        if self.width > CORNERED + 1:
            return self.cells.push(uniform)
        angles = 2 * np.pi * uniform[:, 1:]
        crowded = (angles - CROWDING * np.sin(angles)) / (2 * np.pi)
        x, log_density = self.cells.push(np.column_stack([uniform[:, 0], crowded]))
        return x, log_density - np.log1p(-CROWDING * np.cos(angles)).sum(axis=1)


def foam(survey: Survey, base: Channels, until: int, calls: int) -> Candidate:
    """Cells for an estimate of about `calls` calls, on the uniform numbers of `base`, which may be the cube."""
    journal, start = survey.journal, survey.journal.calls
    most = int(np.clip(calls // POINTS // 4, 1, MOST_CELLS))
    inner = through(survey.f, base.push)
    pool = survey.pool if base.plain else []
    cells = _grown(journal, pool, most) if pool else Cells.whole(base.width)
    for share in SHARES:
        searching = _Searching(replace(cells, heights=cells.needs / cells.volumes))
        journal.draw("foam", inner, searching, max(start + int(share * (until - start)) - journal.calls, 1), pool)
        cells = _grown(journal, pool, most)
    sampler, left = Foam(cells, base), max(until - journal.calls, 4 * POINTS)
    planned = max(min(calls, LARGEST_PILOT), POINTS * len(cells.low))
    pilot = journal.step("pilot", partial(one_pass, survey.f, sampler, planned, every=-(-planned // (left // 2))))
    journal.calls += pilot.calls
    trial = journal.draw("trial", survey.f, sampler, left - pilot.calls, [])
    rate = (1 + 1 / survey.dimension) / 2
    overhead = 3e-8 * survey.dimension * len(base.parts)
    return Candidate(
        sampler,
        trial,
        Witnesses.none(),
        overhead,
        lambda n: pilot.error * (planned / n) ** rate,
        POINTS * len(cells.low),
        cells.unresolved,
    )


def _grown(journal: Journal, pool: list[Round], most: int) -> Cells:
    def grow(_: np.random.Generator) -> Cells:
        points = joined(pool)
        return Cells.grow(points.x, points.values, most)

    return journal.step("cells", grow)
