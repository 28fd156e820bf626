import numpy as np
import pytest

from krigflow.sampling.weights import effective, log_mean, power, resample


def test_the_effective_number_and_the_mean_survive_weights_that_would_overflow():
    log_weights = np.append(np.log([1, 2, 3]), -np.inf) + 1000
    assert effective(log_weights) == pytest.approx(36 / 14)
    assert log_mean(log_weights) == pytest.approx(1000 + np.log(1.5), abs=1e-9)


def test_weights_that_are_all_zero_are_worth_nothing():
    assert effective(np.full(3, -np.inf)) == 0


@pytest.mark.parametrize("spread", [10, 1e12])
def test_the_power_leaves_the_effective_number_asked_for(spread):
    log_weights = spread * np.random.default_rng(0).normal(size=1000)
    assert effective(power(log_weights, 300) * log_weights) == pytest.approx(300, rel=0.01)


def test_even_weights_take_the_largest_power_allowed():
    assert power(np.zeros(10), 5, most=0.4) == 0.4


def test_resampling_gives_each_point_its_share_to_within_one():
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.ones(50))
    counts = np.bincount(resample(np.r_[-np.inf, np.log(shares), -np.inf], 1000, rng), minlength=52)
    assert counts[0] == counts[-1] == 0
    assert np.abs(counts[1:-1] - 1000 * shares).max() < 1
