from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from krigflow.neural.device import tf
from krigflow.neural.network import Network
from krigflow.sampling.coupling import SplineCoupling
from krigflow.sampling.flow import Flow
from krigflow.sampling.transport import CHUNK, FlowProposal, fit_flow


def bent(dimension):
    rng = np.random.default_rng(0)
    flow = Flow.start(dimension, rng)

    def shake(array):
        return array + 0.1 * rng.normal(size=array.shape)

    networks = (Network(tf.nest.map_structure(shake, network.layers)) for network in flow.networks)
    return replace(flow, networks=tuple(networks))


def grid(side):
    ticks = (np.arange(side) + 0.5) / side
    return np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)


def test_every_axis_is_moved_in_view_of_every_other():
    for dimension in range(1, 17):
        masks = Flow.start(dimension, np.random.default_rng(0)).masks
        assert masks.any(axis=0).all()
        np.testing.assert_array_equal(masks.T @ ~masks, ~np.eye(dimension, dtype=bool))


@pytest.mark.parametrize("dimension", [1, 3, 8])
@pytest.mark.parametrize("way", ["forward", "inverse"])
def test_a_couplings_log_jacobian_matches_automatic_differentiation(dimension, way):
    flow = bent(dimension)
    layers = tf.nest.map_structure(lambda array: tf.constant(array, tf.float32), flow.networks[0].layers)
    coupling = SplineCoupling(flow.masks[0], Network(layers))
    x = tf.constant(np.random.default_rng(1).random((20, dimension)), tf.float32)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        columns = tf.unstack(getattr(coupling, way)(x), axis=1)
    jacobian = np.stack([tape.gradient(column, x) for column in columns], axis=1)
    found = getattr(coupling, f"{way}_log_det_jacobian")(x, 1)
    assert np.abs(found).max() > 0.05
    np.testing.assert_allclose(found, np.linalg.slogdet(jacobian)[1], atol=1e-3)


def test_an_untrained_flow_is_uniform():
    proposal = FlowProposal(Flow.start(2, np.random.default_rng(0)))
    np.testing.assert_allclose(proposal.log_density(grid(10)), 0, atol=1e-4)


@pytest.mark.parametrize("count", [0, 1, CHUNK, CHUNK + 1])
def test_pull_undoes_push_for_any_number_of_points(count):
    proposal = FlowProposal(bent(2))
    uniform = np.random.default_rng(1).random((count, 2))
    x, log_density = proposal.push(uniform)
    back, log_density_back = proposal.pull(x)
    assert x.shape == (count, 2)
    np.testing.assert_allclose(back, uniform, atol=1e-4)
    np.testing.assert_allclose(log_density_back, log_density, atol=5e-3)


def test_the_density_integrates_to_one():
    density = np.exp(FlowProposal(bent(2)).log_density(grid(400)))
    assert density.std() > 0.3
    assert density.mean() == pytest.approx(1, abs=2e-3)


def test_training_learns_the_distribution_that_the_weights_describe():
    rng = np.random.default_rng(0)
    truth, x = stats.beta([2, 8], [6, 3]), rng.random((20_000, 2))
    flow = fit_flow(Flow.start(2, rng), x, truth.logpdf(x).sum(axis=1), rng, steps=500)
    draws, log_density = FlowProposal(flow).push(rng.random((5000, 2)))
    np.testing.assert_allclose(draws.mean(axis=0), truth.mean(), atol=0.015)
    assert abs(np.mean(log_density - truth.logpdf(draws).sum(axis=1))) < 0.1


def test_long_training_on_few_points_does_not_learn_them_by_heart():
    rng = np.random.default_rng(0)
    flow = fit_flow(Flow.start(2, rng), rng.random((200, 2)), np.zeros(200), rng, steps=2000)
    assert FlowProposal(flow).log_density(grid(50)).mean() > -0.3
