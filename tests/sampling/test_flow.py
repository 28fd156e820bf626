import subprocess
import sys

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.stats import qmc

from krigflow.neural.device import tf  # isort: split

import tensorflow_probability as tfp

from krigflow.errors import KrigflowError
from krigflow.neural.arrays import NUMPY
from krigflow.neural.tensors import TENSORS
from krigflow.sampling.bijectors import SplineCouplings
from krigflow.sampling.coupling import masks
from krigflow.sampling.flow import Flow
from krigflow.sampling.mixing import rotations
from krigflow.sampling.transport import CHUNK, FlowProposal
from krigflow.storage.artifacts import load, save
from krigflow.study.flows import FlowSettings

DISCRETE = {0: np.array([0, 0.1, 1 / 3, 1]), 2: np.array([0, 0.7, 1])}
VARIANTS = [
    {},
    {"coupling": "linear", "encoding": "one-hot"},
    {"coupling": "quadratic", "encoding": "one-blob", "activation": "silu"},
    {"network": "unet", "mixing": True, "layers": 3},
]

every_variant = pytest.mark.parametrize("variant", VARIANTS, ids=str)


def bent(dimension, variant=None, spread=0.05, **options):
    rng = np.random.default_rng(0)
    flow = Flow.start(dimension, rng, FlowSettings(**variant or {}), **options)
    return flow.having(tf.nest.map_structure(lambda array: rng.normal(array, spread), flow.weights))


def uniform(*shape):
    return np.random.default_rng(1).random(shape)


def exact_push(flow, points):
    """The couplings in float64."""
    couplings = flow.couplings
    x, log_jacobian = couplings.carry(points.T, points.T[:0], couplings.layers(NUMPY), NUMPY, push=True)
    return x.T, -log_jacobian


@pytest.mark.parametrize("dimension", [*range(1, 24), 100])
def test_logarithmically_many_masks_move_every_axis_and_part_every_pair(dimension):
    chosen = masks(dimension, FlowSettings(masks="fewest"))
    sees = chosen.T @ ~chosen
    assert chosen.any(axis=0).all()
    assert len(set(chosen.sum(axis=1))) == 1
    assert len(chosen) <= max(4, 2 * np.ceil(np.log2(dimension)))
    np.testing.assert_array_equal(sees | sees.T, ~np.eye(dimension, dtype=bool))


@every_variant
def test_an_untrained_flow_is_the_identity(variant):
    flow = Flow.start(5, np.random.default_rng(0), FlowSettings(**variant), discrete=DISCRETE)
    points = uniform(50, 5)
    x, log_density = FlowProposal(flow).push(points)
    np.testing.assert_array_equal(x, points)
    np.testing.assert_array_equal(log_density, 0)
    np.testing.assert_allclose(flow.log_density(*flow.split(points, points[:, :0]), NUMPY), 0, atol=1e-12)


@every_variant
@pytest.mark.parametrize("dimension", [1, 3, 33])
def test_the_density_is_that_of_the_numerical_jacobian(variant, dimension):
    flow, points = bent(dimension, variant), uniform(20, dimension)
    steps = 1e-7 * np.eye(dimension)
    columns = [exact_push(flow, points + step)[0] - exact_push(flow, points - step)[0] for step in steps]
    expected = -np.linalg.slogdet(np.stack(columns, axis=2) / 2e-7)[1]
    assert np.abs(expected).max() > 0.05
    np.testing.assert_allclose(FlowProposal(flow).push(points)[1], expected, atol=1e-3)


@every_variant
@pytest.mark.parametrize("count", [0, 1, CHUNK + 1])
def test_pull_undoes_push_for_any_number_of_points(variant, count):
    proposal = FlowProposal(bent(5, variant, discrete=DISCRETE, context=2))
    points, context = np.hsplit(uniform(count, 7), [5])
    x, log_density = proposal.push(points, context)
    back, log_density_back = proposal.pull(x, context)
    np.testing.assert_allclose(back, points, atol=1e-4)
    np.testing.assert_allclose(log_density_back, log_density, atol=1e-3)


@every_variant
def test_training_sees_the_density_that_drawing_quotes(variant):
    flow = bent(5, variant, discrete=DISCRETE, context=2)
    x, context = np.hsplit(uniform(40, 7), [5])
    tensors = flow.having(tf.nest.map_structure(tf.constant, flow.weights))
    found = tensors.log_density(*map(tf.constant, flow.split(x, context)), TENSORS)
    np.testing.assert_allclose(found, FlowProposal(flow).log_density(x, context), atol=1e-4)


def test_the_looped_gradient_matches_finite_differences():
    flow = bent(3, {"mixing": True, "layers": 2})
    parts = flow.split(uniform(10, 3), np.zeros((10, 0)))
    weights = tf.nest.map_structure(tf.constant, flow.weights)
    with tf.GradientTape() as tape:
        tape.watch(weights)
        total = tf.reduce_sum(flow.having(weights).log_density(*map(tf.constant, parts), TENSORS))
    gradient = tf.nest.map_structure(np.array, tape.gradient(total, weights))

    def along(step):
        moved = tf.nest.map_structure(lambda array, slope: array + step * slope, flow.weights, gradient)
        return flow.having(moved).log_density(*parts, NUMPY).sum()

    expected = sum(np.sum(part**2) for part in tf.nest.flatten(gradient))
    assert (along(1e-8) - along(-1e-8)) / 2e-8 == pytest.approx(expected, rel=1e-5)


@every_variant
def test_the_density_integrates_to_one(variant):
    proposal = FlowProposal(bent(4, variant, discrete=DISCRETE))
    density = np.exp(proposal.log_density(qmc.Sobol(4, seed=0).random(2**14)))
    assert density.std() > 0.05
    assert density.mean() == pytest.approx(1, abs=3e-3)


@pytest.mark.parametrize(("dimension", "variant"), [(2, {}), (16, {}), (6, {"mixing": True})])
def test_float32_brings_no_bias_to_the_weights(dimension, variant):
    flow, points = bent(dimension, variant), uniform(2**14, dimension)
    x, log_density = FlowProposal(flow).push(points)
    exact_x, exact_log_density = exact_push(flow, points)
    assert abs(np.mean(log_density - exact_log_density)) < 1e-6
    assert np.abs(np.mean(x - exact_x, axis=0)).max() < 1e-7


def test_draws_keep_off_the_faces_of_the_cube():
    x, log_density = FlowProposal(bent(2)).push(np.array([[0, 1], [1, 0], [1 - 1e-12, 1e-300]]))
    assert np.all((x > 0) & (x < 1))
    assert np.isfinite(log_density).all()


def test_a_draw_at_an_edge_lies_in_the_interval_whose_density_it_has():
    edges = DISCRETE[0]
    proposal = FlowProposal(bent(1, spread=0.5, discrete={0: edges}))
    points = np.clip(proposal.pull(edges[:, None])[0] + np.arange(-5, 6) * 1e-16, 0, 1).reshape(-1, 1)
    x, log_density = proposal.push(points)
    assert np.all(np.diff(x[:, 0]) >= 0)
    np.testing.assert_array_equal(log_density, proposal.log_density(x))


def test_no_choice_becomes_impossible():
    proposal = FlowProposal(bent(2, spread=30, discrete={0: DISCRETE[0], 1: DISCRETE[2]}))
    assert proposal.log_density(uniform(200, 2)).min() > np.log(1e-9)


def test_mixing_rotates_by_the_matrix_exponential():
    angles = uniform(5, 5)
    np.testing.assert_allclose(rotations(angles, NUMPY), expm(angles - angles.T), atol=1e-10)


def test_the_bijector_makes_a_distribution_of_tensorflow_probability():
    flow = bent(2, context=1)
    points, context = np.hsplit(uniform(6, 3).astype(np.float32), [2])
    x, log_density = FlowProposal(flow).push(points, context)
    bijector = SplineCouplings(flow.couplings)
    law = tfp.distributions.TransformedDistribution(tfp.distributions.Sample(tfp.distributions.Uniform(), 2), bijector)
    np.testing.assert_allclose(bijector.forward(points, given=context), x, atol=1e-5)
    np.testing.assert_allclose(bijector.forward_log_det_jacobian(points, given=context), -log_density, atol=1e-4)
    found = law.log_prob(x.astype(np.float32), bijector_kwargs={"given": context})
    np.testing.assert_allclose(found, log_density, atol=1e-4)


def test_a_stored_flow_draws_the_same_points_without_tensorflow(tmp_path):
    flow = bent(4, VARIANTS[-1], discrete=DISCRETE)
    save(tmp_path / "flow.h5", flow)
    points = uniform(5, 4)
    stored = load(tmp_path / "flow.h5", Flow)
    np.testing.assert_array_equal(FlowProposal(stored).push(points)[0], FlowProposal(flow).push(points)[0])
    script = (
        "import sys, krigflow.sampling.transport, krigflow.sampling.teaching; sys.exit('tensorflow' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("discrete", [{2: [0, 1]}, {0: [0, 0.5]}, {0: [0, 0.5, 0.5, 1]}, {0: [1]}])
def test_bad_discrete_axes_are_refused(discrete):
    with pytest.raises(KrigflowError, match="Give"):
        Flow.start(2, np.random.default_rng(0), discrete=discrete)


@pytest.mark.parametrize("context", [None, np.zeros((3, 2)), np.full((3, 1), np.nan)])
def test_a_bad_context_is_refused(context):
    with pytest.raises(KrigflowError, match="Give 1 finite numbers for each of 3 points"):
        FlowProposal(bent(2, context=1)).push(uniform(3, 2), context)
