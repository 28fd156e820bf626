"""What training leaves: a frozen sampler, and how it came to be chosen."""

from collections.abc import Iterator
from dataclasses import replace
from math import hypot

import numpy as np

from krigflow.integrals.domain import Domain
from krigflow.integrals.pool import Round
from krigflow.integrals.spectrum import Spectrum
from krigflow.integrals.strata import stratified
from krigflow.integrals.tally import OnCube, Tally, scrambled
from krigflow.integrals.unseen import Unseen
from krigflow.records import Array, record
from krigflow.sampling.channels import Channels
from krigflow.sampling.foam import Foam
from krigflow.sampling.refined import Refined

FIRST = 2**10  # calls, before a tolerance can be met
HOPELESS = 10**6  # calls that were all zero


@record
class History:
    """For each round: its kind, the calls so far, and the relative variance of its weights. `losses` are a flow's.

    `foretold` has the relative error that each method on trial promised, at equal calls.
    """

    kinds: Array
    calls: Array
    variances: Array
    losses: Array
    foretold: dict[str, float]


@record
class Trained:
    """The `estimator`, by `method`, gives the integral. Events come from a `generator` if another is more efficient.

    The estimator integrates f + `offset`, which makes use of its uniform draws. `trial` has some weighted draws of
    whichever makes events, and `spectrum` the weights of more. `needed` is the calls that the tolerance should take.
    """

    domain: Domain
    method: str
    estimator: Channels | Foam | Refined
    generator: Channels | Foam | Refined | None
    offset: float
    unseen: Unseen
    trial: Round | None
    spectrum: Spectrum | None
    calls: int
    needed: int
    history: History

    def estimate(self, f: OnCube, calls: int, tolerance: float | None, seed: int, shard: int = 0) -> Tally:
        """From at most `calls` fresh calls, or fewer once the tolerance is met. Shards are independent."""
        rng = np.random.default_rng([seed, 1, shard])
        first = min(self.needed // 2, max(self.needed // 16, self.calls), calls - 1) if tolerance else calls
        for tally in self._tallies(f, max(first, min(FIRST, calls)), calls, rng):
            if tolerance and self._is_done(tally, tolerance):
                break
        return tally

    def widened(self, tally: Tally) -> Tally:
        """With the error that its scatter cannot show: of weights seen only in training, of one point, of rounding."""
        step = 0 if isinstance(self.estimator, Foam) else tally.spectrum.range / tally.calls / 2
        error = hypot(max(tally.error, step), self.unseen.error(tally))
        return replace(tally, error=max(error, 4 * np.finfo(float).eps * tally.magnitude))

    def _is_done(self, tally: Tally, tolerance: float) -> bool:
        """Or hopeless: all that is left of the error is a singularity's, or nothing has been found."""
        if not tally.magnitude:
            return tally.calls > HOPELESS
        stuck = hypot(self.unseen.unresolved, self.unseen.blurred)
        return self.widened(tally).error < max(tolerance * scale(tally), 1.1 * stuck)

    def _tallies(self, f: OnCube, first: int, most: int, rng: np.random.Generator) -> Iterator[Tally]:
        if isinstance(self.estimator, Foam):
            return stratified(f, self.estimator, first, most, rng)
        return scrambled(f, self.estimator, self.offset, first, most, rng)


def scale(tally: Tally) -> float:
    """What a tolerance is a share of: the integral, or where that cannot be told from 0, a hundredth of that of |f|."""
    return abs(tally.value) if abs(tally.value) > 4 * tally.error else tally.magnitude / 100
