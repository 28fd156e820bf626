import numpy as np
import pytest
from scipy import stats

from krigflow.neural.conditioners import Conditioner, UConditioner
from krigflow.neural.encodings import encode
from krigflow.neural.schedules import SCHEDULES
from krigflow.study.flows import FlowSettings


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_stack_is_its_networks_side_by_side(rng):
    stack, x = Conditioner.stack(3, 4, 2, rng, FlowSettings(width=8)), rng.normal(size=(4, 7))
    (first, _), (second, _), _ = stack.layers
    np.testing.assert_allclose(stack.features(x)[1], np.maximum(second[1] @ np.maximum(first[1] @ x, 0), 0))


def test_a_u_shaped_network_skips_its_narrow_middle(rng):
    network, x = UConditioner.stack(1, 4, 2, rng, FlowSettings(width=8)), rng.normal(size=(4, 7))
    assert [matrix.shape[1] for matrix, _ in network.layers] == [8, 4, 2, 4, 8, 2]
    network.layers[-2][0][:] = 0
    np.testing.assert_allclose(network.features(x), np.maximum(network.layers[0][0] @ x, 0))


def test_one_hot_marks_a_numbers_bin_and_one_blob_is_a_bell_around_it(rng):
    points = rng.random((2, 30))
    hot, blob = (encode(points, kind, 5).reshape(5, 2, 30) for kind in ("one-hot", "one-blob"))
    np.testing.assert_array_equal(hot, np.arange(5)[:, None, None] == np.floor(5 * points))
    bell = stats.norm(points, 0.2)
    np.testing.assert_allclose(blob, bell.pdf(np.linspace(0.1, 0.9, 5)[:, None, None]) / bell.pdf(points))


@pytest.mark.parametrize(("name", "last"), [("cosine", 0), ("constant", 1), ("exponential", 0.01), ("step", 1 / 64)])
def test_a_schedule_falls_from_the_full_rate(name, last):
    shares = SCHEDULES[name](np.linspace(0, 1, 50))
    assert np.all(np.diff(shares) <= 0)
    np.testing.assert_allclose(shares[[0, -1]], [1, last])
