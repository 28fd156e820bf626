"""The distribution of a sampler's weights, in constant memory."""

import numpy as np

from krigflow.records import Array, record

DROPPED = 44  # of the bits of a float64, which leaves 256 bins an octave
BINS = 24 * 256
REPLICA = 20_000
FEWEST = 20  # effective draws


@record
class Spectrum:
    """A histogram of |w|. `masses[j]` draws lie in bin j, counted down from the one that holds the `largest`.

    The last bin takes all smaller weights, and `zeros` those that are 0. Draws may count in part.
    """

    masses: Array
    zeros: float
    largest: float

    @classmethod
    def of(cls, weights: Array, masses: Array | None = None) -> "Spectrum":
        sizes = np.abs(weights)
        bins = _bin(largest := sizes.max(initial=0)) - _bin(sizes)
        counts = np.bincount(np.minimum(bins, BINS - 1) + (sizes == 0) * BINS, masses, 2 * BINS)
        return cls(counts[:BINS].astype(float), float(counts[BINS:].sum()), float(largest))

    def __add__(self, other: "Spectrum") -> "Spectrum":
        low, high = sorted([self, other], key=lambda spectrum: spectrum.largest)
        bins = (np.arange(BINS) + (_bin(high.largest) - _bin(low.largest))).clip(0, BINS - 1)
        return Spectrum(high.masses + np.bincount(bins, low.masses, BINS), self.zeros + other.zeros, high.largest)

    @property
    def count(self) -> float:
        return float(self.masses.sum() + self.zeros)

    @property
    def tops(self) -> Array:
        """The largest weight that each bin can hold."""
        return np.minimum(((_bin(self.largest) + 1 - np.arange(BINS)).clip(1) << DROPPED).view(float), self.largest)

    @property
    def range(self) -> float:
        return self.largest - (0 if self.zeros else self.tops[np.flatnonzero(self.masses)[-1]])

    @property
    def ceiling(self) -> float:
        """The median of the largest weights of replicas of REPLICA draws, in the limit of many replicas."""
        above = self.count * -np.expm1(-np.log(2) / REPLICA)
        return float(self.tops[np.argmax(self.masses.cumsum() > min(above, self.masses.sum() / 2))])

    @property
    def effective(self) -> float:
        """Kish's effective number of draws."""
        sizes = self.tops / self.largest
        return float((self.masses @ sizes) ** 2 / (self.masses @ sizes**2))

    @property
    def tail(self) -> float:
        """A lower bound on the k for which P(|w| > t) falls as t^(-1/k). Past 0.5, the variance is infinite.

        It is the largest of Hill's estimates from several numbers of the largest weights, each less 2.5 of its errors,
        as far as the very largest bear it out: bounded weights can look heavy further down.
        """
        counts, tops = self.masses.cumsum(), self.tops
        numbers = np.array([number for number in (30, 100, 300, 1000, 3000) if number < counts[-1] / 5])
        if not len(numbers):
            return 0.0
        hills = [
            self.masses[:last] @ np.log(tops[:last] / tops[last]) for last in counts.searchsorted(numbers)
        ] / numbers
        errors = 2.5 * hills / np.sqrt(numbers)
        return float(min(np.max(hills - errors), hills[0] + errors[0]))

    @property
    def doubt(self) -> str:
        """Why an error that is estimated from these weights cannot be trusted, if it cannot."""
        if self.effective < FEWEST:
            return f"a few points carry the estimate (an effective {self.effective:.0f})"
        if self.tail > 0.5:
            return f"the weights have a heavy tail (index {self.tail:.2f}), so their variance may be infinite"
        return ""


def _bin(sizes: Array | float) -> Array:
    return np.asarray(sizes, float).view(np.int64) >> DROPPED
