"""Channels for peaks that a mixture lacks: those that a stored point betrays, and those that the user hints at."""

import numpy as np

from krigflow.integrals.pool import Round
from krigflow.integrals.structure import MOST
from krigflow.integrals.tally import OnCube
from krigflow.records import Array, record
from krigflow.sampling.channel import Channel
from krigflow.sampling.channels import Channels
from krigflow.sampling.points import Points

MOST_BIRTHS = 6
DENSEST = 600  # a log density whose exponential does not overflow
LONE = 100  # the integrand over what the channels give
STEPS = np.geomspace(1e-5, 2, 12)  # in y, from a point that was found by chance


@record
class Patched:
    """A mixture, and the calls that probing its new channels took."""

    channels: Channels
    calls: int


def patch(f: OnCube, channels: Channels, suspects: Round, usual: float, variance: float, allowed: int) -> Patched:
    """Add a channel about each of the `suspects` whose weight would be above the `usual`, in `allowed` calls.

    It is added if no channel comes near the point, which may be the foot of a peak, or if such points add as much as
    `variance`. The suspects' values are in units of the integral of |f|.
    """
    suspects = suspects[np.abs(suspects.values) > usual * channels.shares[0]]
    densities, each = np.exp(channels.log_density(suspects.x).clip(max=DENSEST)), cost(channels, len(STEPS))
    calls = 0
    for _ in range(min(MOST_BIRTHS, MOST + 1 - len(channels.parts), allowed // max(each, 1))):
        sizes = np.abs(suspects.values)
        lone = sizes > LONE * (densities - channels.shares[0])
        unusual = sizes > usual * densities
        weighty = np.abs(suspects.weights) @ (unusual * sizes / densities) > variance * suspects.calls
        if not (odd := unusual & (lone | weighty)).any():
            break
        suspects, sizes, densities = suspects[odd], sizes[odd], densities[odd]
        worst = np.argmax(sizes / densities)
        part = probe(f, suspects.x[worst], channels.choices, STEPS)
        density = np.exp(part.log_density(Points.of(suspects.x, channels.choices)).clip(-DENSEST, DENSEST))
        channels = channels.adding(part, float(np.clip(sizes[worst] / density[worst], 1e-12, 0.2)))
        densities, calls = densities + density, calls + each
        densities[worst] = np.exp(DENSEST)
    return Patched(channels, calls)


def cost(channels: Channels, steps: int) -> int:
    """The calls of one probe."""
    return 2 * steps * len(channels.parts[0].shear)


def probe(f: OnCube, point: Array, choices: tuple[int, ...], steps: Array) -> Channel:
    """The channel about a point (d,), as wide on each axis as the integrand stays high along it.

    It is called these steps in y to each side, but not at the point itself, which may be a singularity.
    """
    centre = Points.of(point[None], choices)
    if not (count := len(centre.y)):
        return Channel.normal(centre, np.empty(0), choices)
    y = centre.y + steps[0] / np.arange(3, count + 3)[:, None] + np.kron(np.eye(count), np.append(steps, -steps))
    values = np.abs(f(Points.at(centre.picks.repeat(y.shape[1], axis=1), y).cube(choices))).reshape(count, 2, -1)
    low = values < 0.6 * np.maximum.accumulate(values.max(axis=1), axis=1)[:, None]
    widths = np.where(low.all(axis=1), steps / np.sqrt(steps[1] / steps[0]), 1).min(axis=1)
    level = (low.sum(axis=(1, 2))[:, None] == 0) & values.any()
    return Channel.normal(Points.at(centre.picks, np.where(level, 0, centre.y)), widths, choices)
