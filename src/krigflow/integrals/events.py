"""Unweighting: draws are kept with a chance |w| / ceiling, and those above the ceiling keep their excess weight."""

from collections.abc import Iterator, Sequence

import numpy as np

from krigflow.integrals.integrand import Integrand, details
from krigflow.records import Array, record
from krigflow.sampling.sampler import CHUNK, Sampler


@record
class Events:
    """Points x (n, d) with their `weights` (n,), and the integrand's `details` of each, from `calls` draws."""

    x: Array
    weights: Array
    details: dict[str, Array]
    calls: int

    @classmethod
    def join(cls, parts: Sequence["Events"]) -> "Events":
        rest = {name: np.concatenate([part.details[name] for part in parts]) for name in parts[0].details}
        x, weights = np.vstack([part.x for part in parts]), np.concatenate([part.weights for part in parts])
        return cls(x, weights, rest, sum(part.calls for part in parts))

    def __len__(self) -> int:
        return len(self.weights)


def unweight(
    f: Integrand, sampler: Sampler, ceiling: float, efficiency: float, count: int, seed: int, shard: int = 0
) -> Iterator[Events]:
    """Batches of independent events, `count` in all. Their weights are 1 or -1, and larger if overweight.

    The weights' sum, times the ceiling, over the calls, estimates the integral. Shards are independent.
    """
    rng = np.random.default_rng([seed, 2, shard])
    while count:
        cube, log_density = sampler.push(rng.random((int(min(count / efficiency + 8, CHUNK)), sampler.width)))
        values, rest = f.answer(cube)
        ratios = values * np.exp(-log_density) / ceiling
        kept = np.flatnonzero(np.abs(ratios) > rng.random(len(ratios)))[:count]
        count -= len(kept)
        weights = np.sign(ratios[kept]) * np.maximum(np.abs(ratios[kept]), 1)
        own = {name: part[kept] for name, part in details(rest, len(cube)).items()}
        yield Events(f.domain.at(cube[kept])[0], weights, own, len(cube) if count else int(kept[-1]) + 1)
