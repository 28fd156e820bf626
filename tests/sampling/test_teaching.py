from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from krigflow.errors import KrigflowError
from krigflow.neural.arrays import NUMPY
from krigflow.sampling.divergences import NAMES, blend, divergence
from krigflow.sampling.flow import Flow
from krigflow.sampling.lessons import Lessons, soften
from krigflow.sampling.teaching import default_steps, teach
from krigflow.sampling.transport import FlowProposal
from krigflow.sampling.weights import log_mean
from krigflow.study.flows import FlowSettings

TRUTH = stats.beta([2, 8], [6, 3])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_divergences_of_two_normal_laws_match_their_closed_forms():
    shift, drawn = 0.1, stats.norm(0, 2)
    z = drawn.ppf((np.arange(20_000) + 0.5) / 20_000)
    logs = stats.norm(shift).logpdf(z), stats.norm.logpdf(z), drawn.logpdf(z)
    found = [divergence(*logs, blend(name, np.zeros(1))[0], NUMPY) for name in NAMES]
    exact = [shift**2 / 2, np.expm1(shift**2), shift**2 + shift**4 / 4, np.expm1(28 * shift**2) / 56]
    np.testing.assert_allclose(found, exact, rtol=1e-4)


@pytest.mark.parametrize("loss", [*NAMES, "auto"])
def test_every_point_is_at_its_least_loss_where_the_flow_is_right(loss):
    shares, log_p, log_drawn = blend(loss, np.array([0.3]))[0], np.array([0.7]), np.array([0.4])
    below, at, above = (divergence(log_p + step, log_p, log_drawn, shares, NUMPY) for step in (-1e-4, 0, 1e-4))
    assert at == pytest.approx(0, abs=1e-15)
    assert below == pytest.approx(above, rel=1e-3)
    assert above > 0


def test_softening_cuts_only_weights_that_would_rule_the_rest(rng):
    mild, wild = rng.normal(size=10_000), 300 * rng.normal(size=10_000)
    np.testing.assert_array_equal(soften(mild), mild)
    assert soften(wild).max() - log_mean(soften(wild)) == pytest.approx(np.log(100))


def test_it_learns_a_ring_from_its_own_draws(rng):
    def inside(x):
        return np.abs(np.linalg.norm(x - 0.5, axis=1) - 0.325) < 0.125

    flow, x, log_drawn = Flow.start(2, rng), np.zeros((0, 2)), np.zeros(0)
    for span in np.arange(4)[:, None] / 4 + [0, 1 / 4]:
        draws, log_density = FlowProposal(flow).push(rng.random((20_000, 2)))
        x, log_drawn = np.vstack([x, draws]), np.append(log_drawn, log_density)
        flow, losses = teach(flow, x, np.where(inside(x), -log_drawn, -np.inf), log_drawn, rng, steps=230, span=span)
    assert losses.shape == (230,)
    assert inside(FlowProposal(flow).draw(20_000, rng)).mean() > 0.95


def test_it_learns_from_points_drawn_elsewhere_whatever_the_weights_scale(rng):
    drawn = stats.beta(1.2, 1.2)
    x = drawn.rvs((20_000, 2), random_state=rng)
    log_drawn = drawn.logpdf(x).sum(axis=1)
    flow, _ = teach(Flow.start(2, rng), x, TRUTH.logpdf(x).sum(axis=1) - log_drawn - 2000, log_drawn, rng, steps=300)
    draws, log_density = FlowProposal(flow).push(rng.random((5000, 2)))
    assert np.exp(TRUTH.logpdf(draws).sum(axis=1) - log_density).var() < 0.01


def test_long_training_on_noise_does_not_learn_it_by_heart(rng):
    flow, _ = teach(Flow.start(2, rng), rng.random((300, 2)), rng.normal(size=300), np.zeros(300), rng, steps=400)
    assert FlowProposal(flow).log_density(rng.random((2000, 2))).mean() > -0.2


def test_a_flow_that_is_already_right_is_returned_as_it_is(rng):
    flow, _ = teach(Flow.start(2, rng), rng.random((5000, 2)), np.zeros(5000), np.zeros(5000), rng, steps=50)
    assert np.abs(FlowProposal(flow).log_density(rng.random((100, 2)))).max() < 1e-3


@pytest.mark.parametrize("log_weights", [[], [0.0], [-np.inf] * 100, [0.0] + [-np.inf] * 99])
def test_a_pool_with_nothing_to_teach_changes_nothing(log_weights, rng):
    count = len(log_weights)
    flow, losses = teach(
        Flow.start(2, rng), rng.random((count, 2)), np.array(log_weights), np.zeros(count), rng, steps=9
    )
    assert flow.untrained
    assert not losses.size


def test_it_learns_joint_choices_and_a_shape_that_follows_them_and_the_context(rng):
    discrete = {0: np.array([0, 0.2, 1]), 2: np.array([0, 0.5, 0.6, 1])}
    chances = np.array([[0.3, 0.1, 0], [0.05, 0.15, 0.4]])

    def choices(x):
        return tuple(np.digitize(x[:, axis], edges) - 1 for axis, edges in discrete.items())

    def log_target(x, context):
        first, second = choices(x)
        heights = chances / np.outer(*map(np.diff, discrete.values()))
        with np.errstate(divide="ignore"):
            return np.log(heights[first, second]) + stats.beta.logpdf(x[:, 1], 1 + 2 * first + 2 * context[:, 0], 2)

    x, context = np.hsplit(rng.random((40_000, 4)), [3])
    flow = Flow.start(3, rng, discrete=discrete, context=1)
    flow, _ = teach(flow, x, log_target(x, context), np.zeros(len(x)), rng, steps=400, context=context)
    draws, log_density = FlowProposal(flow).push(rng.random(x.shape), context)
    np.testing.assert_allclose(np.histogram2d(*choices(draws), (2, 3))[0] / len(x), chances, atol=0.01)
    assert np.exp(log_target(draws, context) - log_density).var() < 0.01


def test_more_calls_earn_more_steps_unless_the_steps_are_set():
    assert 0 < default_steps(0) <= default_steps(10**4) < default_steps(10**6)
    assert default_steps(10**6, FlowSettings(steps=7)) == 7


@pytest.mark.parametrize(("log_weight", "log_drawn"), [(np.nan, 0), (np.inf, 0), (0, -np.inf)])
def test_weights_and_densities_that_are_not_numbers_are_refused(log_weight, log_drawn, rng):
    with pytest.raises(KrigflowError, match="not finite"):
        teach(Flow.start(2, rng), rng.random((99, 2)), np.full(99, log_weight), np.full(99, log_drawn), rng, steps=1)


def test_the_manual_has_every_setting_and_its_example_runs():
    page = (Path(__file__).parents[2] / "docs/flows.md").read_text()
    assert [key for key in FlowSettings.model_fields if f"| `{key}` |" not in page] == []
    exec(page.split("```")[1].removeprefix("python"), {})


def test_focus_falls_on_the_heavy_points_of_a_noisy_target():
    """Half the values are 0 at random, which doubles the rest. Only the few that are heavy besides need showing."""
    rng = np.random.default_rng(0)
    x = rng.random((20_000, 1))
    heavy, live = x[:, 0] < 0.01, rng.random(len(x)) < 0.5
    log_weights = np.where(live, 0.5 * heavy, -np.inf)
    lessons = Lessons.of(x, x[:, :0], log_weights, np.zeros(len(x))).focused(Flow.start(1, rng))
    np.testing.assert_allclose(lessons.aims[0, live], 0.5 * heavy[live], atol=0.02)
    assert lessons.log_claims[live & heavy].min() > lessons.log_claims[~heavy].max() + 1.5
