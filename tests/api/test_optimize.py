import numpy as np
import pytest

import krigflow as kf

SQUARE = [(-1, 1), (0, 10)]


def bowl(x):
    return (x[:, 0] - 0.4) ** 2 + 0.02 * (x[:, 1] - 3) ** 2 + 0.1 * (x[:, 0] - 0.4) ** 3


def biased(x):
    return 0.9 * bowl(x) + 0.05 * x[:, 0] - 5


def test_the_best_is_a_top_level_run_and_the_budget_holds():
    best = kf.optimize([biased, bowl], SQUARE, costs=[0.1, 1], budget=10)
    assert best.y == bowl(best.x[None])[0] < 1e-3
    assert best.cost == pytest.approx(sum(step.cost for step in best.history))
    assert best.cost <= 10
    assert best.y == min(step.y for step in best.history if step.level == 1)


def test_a_seed_fixes_the_search():
    first, again, other = (kf.optimize(bowl, SQUARE, budget=8, seed=seed, batch=2).x for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


def test_maximize():
    assert kf.optimize([lambda x: -bowl(x)], SQUARE, budget=14, maximize=True).x == pytest.approx([0.4, 3], abs=0.1)


def test_matching_a_curve_recovers_its_parameters():
    def curve(x):
        return x[:, :1] * np.exp(-np.linspace(0, 1, 30) * x[:, 1:] / 3)

    best = kf.optimize([curve], SQUARE, match=curve(np.array([[0.7, 4]]))[0], budget=16)
    assert best.x == pytest.approx([0.7, 4], rel=5e-3)


def test_a_search_in_a_latent_space_returns_a_vector():
    rng, grid = np.random.default_rng(0), np.linspace(0, 1, 40)
    examples = rng.uniform(1, 2, (300, 2)) @ np.array([grid, np.cos(3 * grid)])
    truth = 1.4 * grid + 1.6 * np.cos(3 * grid)
    best = kf.optimize([lambda x: x.cumsum(axis=1)], kf.reduce(examples), match=truth.cumsum(), budget=10)
    assert best.x == pytest.approx(truth, abs=1e-3)


def test_a_nearly_free_level_is_left_in_a_bounded_number_of_rounds():
    best = kf.optimize([biased, bowl], SQUARE, costs=[1e-6, 1], budget=6.5)
    assert len(best.history) < 130
    assert best.y < 1e-3


def test_a_search_stops_once_it_cannot_tell_a_better_point_from_its_best():
    best = kf.optimize(lambda x: (x[:, 0] - 0.3) ** 2, [(0, 1)], budget=60)
    assert (best.reason, best.cost < 20, best.y < 1e-8) == ("converged", True, True)


def test_a_converged_search_stops_and_repeats_no_point():
    best = kf.optimize([lambda x: x.sum(axis=1)], SQUARE, budget=60)
    assert (best.reason, best.x.tolist()) == ("converged", [-1, 0])
    assert len({tuple(step.x) for step in best.history}) == len(best.history) < 20


@pytest.mark.parametrize("failure", [lambda: [np.nan], lambda: 1 / 0])
def test_a_failing_region_is_learned_and_avoided(failure):
    best = kf.optimize([lambda x: failure() if x[0, 0] > 0.55 else bowl(x)], SQUARE, budget=22)
    assert 0 < sum(np.isnan(step.y) for step in best.history) < 8
    assert best.y < 1e-3


def test_a_function_that_always_fails_stops_after_a_few_runs():
    calls = []
    with pytest.raises(kf.KrigflowError, match="IndexError"):
        kf.optimize([lambda x: calls.append(x) or x[:, 5]], SQUARE, budget=100)
    assert len(calls) == 5


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bounds": [(1, 0)]}, "lower, upper"),
        ({"costs": [1, 0.1]}, "cheapest first"),
        ({"costs": None}, "cost for each"),
        ({"maximise": True}, 'mean "maximize"'),
        ({"maximize": ["min", "max"]}, "truth value"),
        ({"candidates": [[5, 5]]}, "None of the candidates"),
        ({"budget": 1}, "Raise it"),
        ({"link": "liner"}, "'linear'"),
        ({"match": [1, 2]}, "returned 1 values"),
    ],
)
def test_mistakes(options, words):
    with pytest.raises(kf.KrigflowError, match=words):
        kf.optimize([biased, bowl], **{"bounds": SQUARE, "costs": [0.1, 1], "budget": 10} | options)
