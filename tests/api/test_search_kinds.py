"""Constraints, discrete inputs, pools, noise and several objectives, on problems whose answers are known."""

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

import krigflow as kf

SQUARE = [(0, 1), (0, 1)]


def bowl(x):
    return (x[:, 0] - 0.7) ** 2 + (x[:, 1] - 0.6) ** 2


def cheap(f):
    return lambda x: 0.9 * f(x) + 0.03 * np.sin(3 * x[0, 0])


@pytest.mark.parametrize("acquisition", ["improvement", "bound", "entropy"])
def test_each_acquisition_uses_both_levels_to_reach_a_target(acquisition):
    best = kf.optimize([cheap(bowl), bowl], SQUARE, costs=[0.1, 1], budget=15, target=1e-4, acquisition=acquisition)
    assert best.reason == "target" and best.y == best.history[-1].y <= 1e-4


def test_no_run_breaks_a_constraint_on_the_inputs():
    wall = LinearConstraint([[1, 1]], ub=0.9)
    best = kf.optimize([cheap(bowl), bowl], SQUARE, costs=[0.1, 1], budget=8, constraints=wall)
    assert max(step.x.sum() for step in best.history) <= 0.9 + 1e-12
    assert best.x == pytest.approx([0.5, 0.4], abs=0.02)


def test_a_small_feasible_disc_is_sought_first_and_then_its_best_point():
    def outputs(x):
        return np.column_stack([x.sum(axis=1), bowl(x)])

    best = kf.optimize(outputs, SQUARE, budget=20, limits=[(None, 0.05**2)])
    assert all(step.y[1] > 0.05**2 for step in best.history[:6])
    assert best.y[1] <= 0.05**2 and best.y[0] == pytest.approx(1.3 - 0.05 * 2**0.5, abs=2e-3)


def test_limits_that_no_run_keeps_give_no_answer(caplog):
    best = kf.optimize(lambda x: np.column_stack([x[:, 0], bowl(x)]), SQUARE, budget=7, limits=[(5, None)])
    assert np.isnan(best.x).all() and "No top-level run kept the limits" in caplog.text


def test_integer_stepped_and_categorical_inputs():
    def f(x):
        return 0.05 * (x[:, 0] - 4) ** 2 + (x[:, 1] - 0.72) ** 2 + np.array([0.5, 0, 0.3])[x[:, 2].astype(int)]

    inputs = [{"bounds": (1, 9), "integer": True}, {"bounds": (0, 1), "step": 0.1}, {"choices": ["a", "b", "c"]}]
    best = kf.optimize(f, inputs, budget=25, target=4.1e-4)
    assert best.x.tolist() == [4, 0.7, 1]
    assert len({tuple(step.x) for step in best.history}) == len(best.history)


def test_a_pool_is_searched_without_leaving_it_or_repeating_a_run():
    pool = np.random.default_rng(0).random((300, 2))
    best = kf.optimize([cheap(bowl), bowl], candidates=pool, costs=[0.1, 1], budget=8)
    runs = [(step.level, *step.x) for step in best.history]
    assert len(set(runs)) == len(runs) and {run[1:] for run in runs} <= set(map(tuple, pool))
    assert best.y == bowl(pool).min()


def test_a_search_ends_when_it_has_used_up_its_pool():
    best = kf.optimize(bowl, candidates=[[0, 0], [1, 1], [0, 0], [0.5, 0.2]], budget=30)
    assert (best.reason, best.cost, best.x.tolist()) == ("converged", 3, [0.5, 0.2])


def test_a_noisy_search_is_not_fooled_by_a_lucky_run():
    optimizer, rng = kf.Optimizer(SQUARE, budget=2, noise=0.1), np.random.default_rng(0)
    x = np.vstack([[0.25, 0.6], rng.random((60, 2))])
    y = np.append(-0.3, bowl(x[1:]) + rng.normal(0, 0.1, 60))
    optimizer.tell(0, x, y)
    assert y.argmin() == 0 and bowl(optimizer.best().x[None]) < 0.03


def test_two_objectives_give_the_segment_between_their_optima():
    def outputs(x):
        return np.column_stack([((x - [0.2, 0.5]) ** 2).sum(axis=1), -((x - [0.8, 0.5]) ** 2).sum(axis=1)])

    best = kf.optimize([cheap(outputs), outputs], SQUARE, costs=[0.1, 1], budget=14, maximize=[False, True])
    assert len(best.x) >= 7 and np.ptp(best.x[:, 0]) > 0.4
    assert best.x[:, 1] == pytest.approx(0.5, abs=0.06)
    assert best.y == pytest.approx(outputs(best.x))


def test_a_useless_level_stops_being_paid_for():
    best = kf.optimize([lambda x: np.sin(11 * x).sum(axis=1), bowl], SQUARE, costs=[0.1, 1], budget=20, tolerance=1e-12)
    top = [index for index, step in enumerate(best.history) if step.level]
    assert sum(step.level == 0 for step in best.history[top[7] :]) <= 2
    assert best.y < 1e-3


def test_a_basin_that_the_cheap_level_ranks_second_is_still_tried():
    def wells(x, left, right):
        return -left * np.exp(-30 * ((x - 0.2) ** 2).sum(axis=1)) - right * np.exp(-30 * ((x - 0.8) ** 2).sum(axis=1))

    levels = [lambda x: wells(x, 1, 0.5), lambda x: wells(x, 1, 1.2)]
    assert kf.optimize(levels, SQUARE, costs=[0.1, 1], budget=20, target=-1.15).reason == "target"


def test_a_cheap_level_that_flatters_a_limit_still_leads_to_a_feasible_optimum():
    def can(x, volume=1.0):
        radius, height = x.T
        return np.column_stack([2 * np.pi * radius * (radius + height), volume * np.pi * radius**2 * height])

    levels, bounds = [lambda x: can(x, 1.1), can], [(0.2, 1.5), (0.2, 3)]
    best = kf.optimize(levels, bounds, costs=[0.1, 1], budget=7, limits=[(1, None)])
    assert best.y[0] == pytest.approx(3 * (2 * np.pi) ** (1 / 3), rel=0.02)


def test_an_objective_that_spans_decades_is_not_taken_to_have_converged():
    best = kf.optimize(lambda x: np.exp(40 * bowl(x)), SQUARE, budget=25, target=1.05)
    assert best.reason == "target"


def test_a_penalty_is_shunned_as_a_failure_is():
    best = kf.optimize(lambda x: np.where(x[:, 0] < 0.3, 1e30, bowl(x)), SQUARE, budget=20, target=1e-4)
    assert best.reason == "target"


def test_a_constant_level_gets_only_its_design():
    best = kf.optimize([lambda x: 0 * x[:, 0], bowl], SQUARE, costs=[0.1, 1], budget=6)
    assert sum(step.level == 0 for step in best.history) == 9


def test_the_surrogate_of_runs_that_crowd_at_a_minimum_still_covers_the_rest():
    def well(x):
        return -np.exp(-8 * bowl(x))

    def rough(x):
        return well(x) * (1 + 0.2 * x[:, 0])

    rng = np.random.default_rng(0)
    low, high, x = rng.random((40, 2)), rng.normal([0.7, 0.6], 0.003, (4, 2)), rng.random((300, 2))
    found = kf.fit([(low, rough(low)), (high, well(high))]).predict(x)
    assert np.mean((found.lower <= well(x)) & (well(x) <= found.upper)) > 0.9
