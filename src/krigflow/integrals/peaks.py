"""Channels for peaks that a mixture lacks: those that a stored point betrays, and those that the user hints at."""

from collections.abc import Sequence

import numpy as np

from krigflow.integrals.pool import Round, largest
from krigflow.integrals.structure import MOST
from krigflow.integrals.tally import OnCube
from krigflow.records import Array
from krigflow.sampling.channel import Channel
from krigflow.sampling.channels import Channels
from krigflow.sampling.points import Points

MOST_BIRTHS = 6
DENSEST = 600  # a log density whose exponential does not overflow
LONE = 100  # the integrand over what the channels give
WIDTHS = 10.0 ** -np.arange(1, 10)


def patch(
    channels: Channels, rounds: Sequence[Round], suspects: Round, magnitude: float, usual: float, variance: float
) -> Channels:
    """Add a channel about each of the `suspects` whose weight would be above the `usual`, if it matters.

    It matters if no channel comes near it, since it may be the foot of a peak; or if it adds much to the `variance`.
    """
    sizes = np.abs(suspects.values) / magnitude
    suspects, sizes = suspects[kept := sizes > usual * channels.shares[0]], sizes[kept]
    densities = np.exp(channels.log_density(suspects.x).clip(max=DENSEST))
    volumes = np.exp(-suspects.log_drawn) / sum(one.calls for one in rounds)
    for _ in range(min(MOST_BIRTHS, MOST + 1 - len(channels.parts))):
        lone = sizes > LONE * (densities - channels.shares[0])
        odd = (sizes > usual * densities) & (lone | (volumes * sizes**2 / densities > variance))
        if not odd.any():
            break
        suspects, sizes, densities, volumes = suspects[odd], sizes[odd], densities[odd], volumes[odd]
        worst = int(np.argmax(sizes / densities))
        part = Channel.about(suspects.x[worst], _width(suspects[[worst]], rounds), channels.choices)
        density = np.exp(part.log_density(Points.of(suspects.x, channels.choices)).clip(max=DENSEST))
        channels = channels.adding(part, float(np.clip(sizes[worst] / density[worst], 1e-12, 0.2)))
        densities = densities + density
    return channels


def hinted(f: OnCube, hint: Array, choices: tuple[int, ...], calls: int, rng: np.random.Generator) -> Channel:
    """The channel about a hint (d,), of the width at which most of its draws have most weight."""
    parts = [Channel.about(hint, width, choices) for width in WIDTHS]
    draws = [part.push(rng.random((len(hint), calls // len(WIDTHS)))) for part in parts]
    values = np.abs(f(Points.join([points for points, _ in draws]).cube(choices))).reshape(len(WIDTHS), -1)
    typical, log_densities = np.median(values, axis=1), np.median([density for _, density in draws], axis=1)
    above = np.maximum(typical - typical[0] * (typical.max() > 2 * typical[0]), np.finfo(float).tiny)
    return parts[np.argmax(np.log(above) - log_densities)]


def _width(point: Round, rounds: Sequence[Round]) -> float:
    """A peak's width on each axis, from how near to its point the integrand is known to be much lower."""
    squares = []
    for one in rounds:
        offsets = one.x - point.x
        squares.append(np.einsum("ij,ij->i", offsets, offsets)[np.abs(one.values) < np.abs(point.values) / 3])
    dimension, found = point.x.shape[1], np.concatenate(squares)
    return float(np.sqrt(found[largest(-found, 2 * dimension)].max() / dimension)) if len(found) else 0.3
