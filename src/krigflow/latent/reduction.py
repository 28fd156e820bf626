"""Choosing a latent space, its method and its size, on held-out examples."""

import logging
from collections.abc import Callable
from functools import cache

import numpy as np

from krigflow.errors import KrigflowError, suggest
from krigflow.latent.linear import Components
from krigflow.latent.space import Coder, LatentSpace
from krigflow.records import Array

log = logging.getLogger(__name__)

METHODS = ("auto", "pca", "autoencoder")
MOST_ROWS = 20_000
MOST_CODES = 5_000
LARGEST_SCANNED = 10
FAIR = 0.05
EXACT = 1e-3

# For each method that trains: the fewest examples, the least error of PCA's that is worth training to remove, and the
# share of that error which the autoencoder must get below to be kept.
FEWEST_ROWS = {"auto": 30, "autoencoder": 10}
LEAST_ERROR = {"auto": EXACT, "autoencoder": 1e-6}
SHARE = {"auto": 0.8, "autoencoder": 0.95}


def reduce(samples: Array, *, method: str = "auto", size: int | None = None, seed: int = 0) -> LatentSpace:
    """Find a latent space for the examples (n, k). TensorFlow is imported only if an autoencoder is trained.

    A fifth of the examples are held out, to choose the size and to decide whether an autoencoder beats PCA. If it does
    not, the space is PCA of all the examples, whatever the method asked for. The size is at most the examples' rank.
    """
    samples = _checked(samples, method, size)
    order = np.random.default_rng(seed).permutation(len(samples))
    x = samples[order[:MOST_ROWS]]
    whole = Components.of(x)
    if not whole.axes.any():
        codes = np.zeros((min(len(x), MOST_CODES), 1))
        return LatentSpace(whole.coder(1), codes, 0.0, 0.0, "The examples are all alike, so their code is a constant.")

    trials = _Trials(x, whole, method, seed)
    if size is None:
        size = _smallest(trials.scanned_error, trials.signal, trials.floor)
        good = trials.error(size) <= FAIR
        why = "the smallest that reconstructs held-out examples well" if good else "since more would add little"
    else:
        why = "as asked" if size <= whole.rank else f"since the examples span no more, though {size} was asked for"
        size = min(size, whole.rank)

    coder, verdict = trials.best(size)
    coder = coder.standardised(x)
    reason = f"Size {size}, {why}; {verdict}."
    log.info("%s", reason)
    codes = coder.encode(samples[np.sort(order[:MOST_CODES])])
    return LatentSpace(coder, codes, trials.error(size), trials.pca_error(size), reason)


class _Trials:
    """Spaces of any size, fitted on four fifths of the shuffled rows and judged on the rest. Errors are relative."""

    def __init__(self, x: Array, whole: Components, method: str, seed: int) -> None:
        self.whole, self.method, self.seed, self.rows = whole, method, seed, len(x)
        self.held, self.fitted = np.split(x, [max(len(x) // 5, 1)])
        self.components = Components.of(self.fitted)
        self.spread = float(np.linalg.norm(whole.spreads))
        self.pca_errors = self.components.errors(self.held) / self.spread
        self.signal = whole.signal(len(x))
        self.floor = self.pca_error(self.signal) if self.signal < whole.rank else 0.0
        self.best = cache(self._best)

    def pca_error(self, size: int) -> float:
        return float(self.pca_errors[min(size, self.components.rank)])

    def error(self, size: int) -> float:
        coder, _ = self.best(size)
        return self.pca_error(size) if coder.linear else coder.error(self.held) / self.spread

    def scanned_error(self, size: int) -> float:
        return self.error(size) if size <= LARGEST_SCANNED else self.pca_error(size)

    def _best(self, size: int) -> tuple[Coder, str]:
        """The coder to keep at this size, and why."""
        pca, pca_error = self.whole.coder(size), self.pca_error(size)
        if self.method == "pca":
            return pca, f"PCA, as asked, with an error of {_percent(pca_error)}"
        if self.rows < FEWEST_ROWS[self.method] or self.components.rank <= size < self.whole.rank:
            return pca, f"PCA, since {self.rows} examples are too few to train and test an autoencoder"
        if pca_error < LEAST_ERROR[self.method] or size >= self.components.rank:
            return pca, f"PCA, since its error of {_percent(pca_error)} leaves an autoencoder nothing to learn"

        from krigflow.latent.autoencoder import fit_autoencoder

        coder = fit_autoencoder(self.components, size, self.fitted, self.held, np.random.default_rng([self.seed, size]))
        error = coder.error(self.held) / self.spread
        log.info("Latent size %d: held-out error %s, against PCA's %s", size, _percent(error), _percent(pca_error))
        if error > SHARE[self.method] * pca_error:
            return pca, f"PCA, since an autoencoder did not clearly improve on its error of {_percent(pca_error)}"
        return coder, f"an autoencoder, since its error is {_percent(error)} against PCA's {_percent(pca_error)}"


def _smallest(error: Callable[[int], float], largest: int, floor: float) -> int:
    """The first size whose error above the noise floor, e, is at most FAIR, and where one more would add little.

    The smaller e is, the more a further coordinate must do: it has to multiply the error by less than sqrt(e / FAIR).
    """
    for size in range(1, largest):
        excess = np.sqrt(max(error(size) ** 2 - floor**2, 0))
        if excess <= EXACT or (excess <= FAIR and error(size + 1) >= error(size) * np.sqrt(excess / FAIR)):
            return size
    return largest


def _checked(samples: Array, method: str, size: int | None) -> Array:
    if method not in METHODS:
        raise KrigflowError(f'"{method}" is not a method of reduction. {suggest(method, METHODS)}')
    if size is not None and not (isinstance(size, int | np.integer) and size >= 1):
        raise KrigflowError(f"The latent size is {size!r}. Give a whole number from 1 up, or leave it to be found.")
    try:
        samples = np.asarray(samples, float)
    except (TypeError, ValueError) as error:
        raise KrigflowError("The examples are not a table of numbers. Give an (n, k) array, one to a row.") from error
    if samples.ndim != 2 or samples.size == 0:
        raise KrigflowError(f"The examples have shape {samples.shape}. Give an (n, k) array, one to a row.")
    if not np.isfinite(samples).all():
        row, column = np.argwhere(~np.isfinite(samples))[0]
        raise KrigflowError(
            f"Example {row + 1}, value {column + 1}, is {samples[row, column]}. Fill it in, or remove that example."
        )
    return samples


def _percent(error: float) -> str:
    return np.format_float_positional(round(100 * error, 6), precision=2, fractional=False, trim="-") + "%"
