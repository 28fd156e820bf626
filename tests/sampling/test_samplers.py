"""Every sampler's density is that of its draws."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from krigflow.sampling.cells import Cells
from krigflow.sampling.channel import Channel
from krigflow.sampling.channels import Channels
from krigflow.sampling.flow import Flow
from krigflow.sampling.foam import Foam
from krigflow.sampling.points import Points
from krigflow.sampling.refined import Refined, discrete_axes
from krigflow.sampling.sampler import Scramble

CHOICES = (3,)


def mixture(rng):
    """A ridge that meets the faces, and a bump, on a discrete axis and three others."""
    x = rng.random((4000, 4))
    x[:, 2] = (x[:, 1] + 0.1 * rng.normal(size=4000)).clip(0.01, 0.99)
    ridge = Channel.fit(Points.of(x, CHOICES), x[:, 0] + x[:, 3], CHOICES)
    assert ridge.shear[1, 0] == pytest.approx(-1, abs=0.1) and not ridge.shear[2, :2].any()
    bump = Channel.normal(Points.of(rng.random((1, 4)), CHOICES), np.full(3, 0.5), CHOICES)
    return Channels((Channel.uniform(4, CHOICES), ridge, bump), np.array([0.25, 0.5, 0.25]))


def refined(rng):
    base = mixture(rng)
    flow = Flow.start(base.width, rng, discrete=discrete_axes(base))

    def shaken(part):
        return tuple(map(shaken, part)) if isinstance(part, tuple) else part + 0.02 * rng.normal(size=part.shape)

    return Refined(base, flow.having(shaken(flow.weights)))


def foam(rng):
    x = rng.random((4000, 4))
    return Foam(Cells.grow(x, 1 + 5 * (x[:, 1] > x[:, 2]), 200), Channels.uniform(4, ()))


@pytest.mark.parametrize("make", [mixture, refined, foam])
@settings(max_examples=3, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000))
def test_weighted_draws_integrate_a_polynomial(make, seed):
    sampler = make(rng := np.random.default_rng(seed))
    x, log_density = sampler.push(np.vstack(list(Scramble(sampler.width, rng).next(2**15))))
    assert np.all((x > 0) & (x < 1))
    assert np.mean((3 * x[:, 0] // 1) * x[:, 1] * x[:, 2] ** 2 * np.exp(-log_density)) == pytest.approx(1 / 6, rel=0.02)


def test_a_mixture_gives_the_same_density_both_ways():
    channels = mixture(rng := np.random.default_rng(0))
    x, log_density = channels.push(rng.random((2000, channels.width)))
    inside = np.isfinite(log_density)
    assert 0.9 < inside.mean() < 1
    assert channels.log_density(x[inside]) == pytest.approx(log_density[inside], abs=1e-6)


def test_pull_undoes_push():
    ridge = mixture(rng := np.random.default_rng(0)).parts[1]
    points, log_density = ridge.push(uniform := rng.random((4, 500)))
    inside = np.isfinite(log_density)
    assert ridge.pull(points)[:, inside] == pytest.approx(uniform[1:, inside], abs=1e-8)


@pytest.mark.parametrize("law", [stats.beta(0.4, 3), stats.beta(300, 100), stats.uniform()])
def test_a_grid_learns_a_known_density(law):
    x = law.ppf((np.arange(10**5) + 0.5) / 10**5)[:, None]
    channel = Channel.fit(Points.of(x, ()), np.ones(len(x)), ())
    assert np.std(channel.log_density(Points.of(x, ())) - law.logpdf(x[:, 0])) < 0.04


def test_cells_and_their_strata_tile_the_cube():
    cells = foam(rng := np.random.default_rng(0)).cells
    assert len(cells.low) <= 200 and np.all(cells.sides[:, 1:3].mean(axis=0) < cells.sides[:, [0, 3]].mean(axis=0))
    low, sides, _ = cells.strata(1000)
    assert 800 < len(low) <= 1000
    x = rng.random((300, 1, 4))
    assert np.all(np.all((x >= low) & (x < low + sides), axis=2).sum(axis=1) == 1)
