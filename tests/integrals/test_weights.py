"""What is read from weights: the efficiency, heavy tails, overweight events and dropped peaks."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import krigflow as kf
from krigflow.integrals.candidate import Witnesses
from krigflow.integrals.events import Events, unweight
from krigflow.integrals.pool import Round
from krigflow.integrals.spectrum import Spectrum
from krigflow.integrals.unseen import Unseen
from krigflow.sampling.channel import Channel
from krigflow.sampling.channels import Channels
from krigflow.sampling.points import Points


def test_the_ceiling_is_the_median_of_replicas_maxima():
    rng = np.random.default_rng(0)
    weights = rng.lognormal(size=10**6) * (rng.random(10**6) < 0.7)
    spectrum = Spectrum.of(weights[:1000]) + Spectrum.of(-weights[1000:])
    assert spectrum.ceiling == pytest.approx(
        np.median([rng.choice(weights, 20_000).max() for _ in range(500)]), rel=0.04
    )
    assert spectrum.zeros == np.sum(weights == 0) and spectrum.count == 10**6
    assert spectrum.effective == pytest.approx(weights.sum() ** 2 / (weights @ weights), rel=1e-3)


@pytest.mark.parametrize("index", [0.2, 0.45, 0.65, 1])
def test_only_a_tail_of_infinite_variance_is_doubted(index):
    spectrum = Spectrum.of(stats.pareto(1 / index).rvs(10**5, random_state=0))
    assert spectrum.tail == pytest.approx(index, rel=0.15)
    assert bool(spectrum.doubt) == (index > 0.5)


def test_overweight_events_keep_the_sample_unbiased():
    r = kf.integrate(lambda x: 3 * x[:, 0] ** 2, [(0, 1)], calls=1000, method="sobol")
    events = Events.join(list(unweight(r.integrand, r.trained.estimator, 1.0, 0.6, 50_000, 0)))
    assert events.weights.min() == 1 and events.weights.max() == pytest.approx(3, rel=1e-3)
    assert events.weights.sum() / events.calls == pytest.approx(1, rel=0.015)
    assert np.average(events.x[:, 0], weights=events.weights) == pytest.approx(0.75, abs=0.004)


def test_a_peak_that_the_sampler_dropped_widens_the_error():
    def f(x):
        return stats.norm(0.3, 0.02).pdf(x).prod(axis=1) + stats.norm(0.7, 0.002).pdf(x).prod(axis=1)

    r, plain = kf.integrate(f, [(0, 1)] * 2, calls=1000, method="sobol"), Channels.uniform(2, ())
    blind = plain.adding(Channel.normal(Points.of(np.full((1, 2), 0.3), ()), np.full(2, 0.06), ()), 1).frozen()
    scouts = Round.draw(f, plain, 400_000, np.random.default_rng(0))
    trained = replace(r.trained, estimator=blind, unseen=Unseen(Witnesses.of(blind.log_density, [scouts])))
    tally = trained.estimate(f, 8192, None, 0)
    assert 2 - tally.value > 50 * tally.error
    assert 2 - tally.value < 2 * trained.widened(tally).error
