"""An integral, with its error and the efficiency of making events."""

import logging
from collections.abc import Iterator, Sequence

from scipy.special import stdtrit

from krigflow.integrals.events import Events, unweight
from krigflow.integrals.integrand import Integrand
from krigflow.integrals.spectrum import Spectrum
from krigflow.integrals.tally import Tally
from krigflow.integrals.trained import Trained, scale
from krigflow.integrals.training import no_support
from krigflow.records import record

log = logging.getLogger(__name__)


@record
class Integral:
    """`value` has the standard `error`, and lies between `lower` and `upper` with 95% confidence.

    `doubt` says why the error cannot be trusted, if it cannot. `magnitude` is the integral of |f|, and `spectrum` has
    the weights of the sampler that makes events. `calls` are those of the estimate.
    """

    value: float
    error: float
    lower: float
    upper: float
    doubt: str
    magnitude: float
    method: str
    train_calls: int
    calls: int
    spectrum: Spectrum

    @classmethod
    def of(cls, trained: Trained, shards: Sequence[Tally], tolerance: float | None) -> "Integral":
        tally = trained.widened(merged := Tally.merge(shards))
        if not tally.magnitude:
            raise no_support(trained.calls + tally.calls)
        if doubt := trained.unseen.doubt(merged):
            log.warning("The integral's error cannot be trusted: %s.", doubt)
        if tolerance and tally.error > 1.1 * tolerance * scale(tally):
            log.warning(
                "%s calls gave a relative error of only %.2g. Allow more `calls`.",
                f"{tally.calls:,}",
                tally.error / scale(tally),
            )
        value, reach = float(tally.value), float(stdtrit(tally.freedom, 0.975) * tally.error)
        spectrum = trained.spectrum if trained.generator and trained.spectrum else tally.spectrum
        figures = value, tally.error, value - reach, value + reach, doubt, float(tally.magnitude)
        return cls(*figures, trained.method, trained.calls, int(tally.calls), spectrum)

    @property
    def efficiency(self) -> float:
        """The mean weight over the ceiling: about the share of draws that become events."""
        return min(self.magnitude / self.spectrum.ceiling, 1)

    @property
    def cut_efficiency(self) -> float:
        """The share of draws at which the integrand is not zero."""
        return 1 - self.spectrum.zeros / self.spectrum.count

    def unweight(self, f: Integrand, trained: Trained, count: int, seed: int, shard: int = 0) -> Iterator[Events]:
        """Batches of events. Every shard has the same ceiling, so their weights, near 1, are on one scale."""
        sampler = trained.generator or trained.estimator
        return unweight(f, sampler, self.spectrum.ceiling, self.efficiency, count, seed, shard)
