import numpy as np
import pytest

import krigflow as kf

SQUARE = [(0, 1), (0, 1)]


def run(level, x):
    return (x[0] - 0.3) ** 2 + np.sin(3 * x[1] - 2) ** 2 + (0.2 * x[0] - 1) * (level == 0)


def answer(optimizer, rounds=1000):
    for _ in range(rounds):
        if not (requests := optimizer.ask()):
            break
        for level, x in requests:
            optimizer.tell(level, x, run(level, x))
    return optimizer


def steps(search):
    return [(step.level, *step.x, step.y, step.spent) for step in search.history]


def test_asking_and_telling_is_the_search_of_optimize_and_survives_being_saved(tmp_path):
    options = {"costs": [0.2, 1], "budget": 6, "batch": 2, "seed": 3}
    first = answer(kf.Optimizer(SQUARE, **options), rounds=2)
    waiting = first.ask()
    first.save(tmp_path / "search.h5")
    second = kf.Optimizer.load(tmp_path / "search.h5")
    assert np.array_equal([x for _, x in second.pending], [x for _, x in waiting])
    for level, x in second.pending:
        second.tell(level, x, run(level, x))
    whole = kf.optimize([lambda x: run(0, x[0]), lambda x: run(1, x[0])], SQUARE, **options)
    assert steps(answer(second).best()) == steps(whole)
    assert (second.reason, kf.Optimizer.load(tmp_path / "search.h5", budget=0).ask()) == ("budget", [])


def test_a_slow_run_does_not_stall_the_others_and_is_not_asked_for_again():
    optimizer = answer(kf.Optimizer(SQUARE, budget=16), rounds=1)
    (slow,) = optimizer.ask()
    assert len(answer(optimizer).history) == 15
    assert min(np.abs(step.x - slow.x).max() for step in optimizer.history) > 1e-4
    optimizer.tell(0, slow.x.round(2), 7.0)
    assert (optimizer.pending, optimizer.best().cost, optimizer.history[-1].y) == ([], 16, 7)


def test_runs_that_are_brought_are_free_and_take_the_place_of_the_design():
    optimizer, x = kf.Optimizer(SQUARE, budget=3), np.random.default_rng(0).random((30, 2))
    optimizer.tell(0, x, [run(1, point) for point in x])
    best = answer(optimizer).best()
    assert best.cost <= 3 and best.x == pytest.approx([0.3, 2 / 3], abs=0.01)


def test_nothing_is_asked_while_the_whole_design_is_out():
    optimizer = kf.Optimizer(SQUARE, costs=[0.1, 1], budget=20)
    assert {level for level, _ in optimizer.ask(4) + optimizer.ask()} == {0}
    assert (optimizer.ask(), optimizer.reason) == ([], "")


@pytest.mark.parametrize(
    ("told", "words"),
    [((2, [0, 0], 1), "no level 2"), ((0, [0, 0, 0], 1), "shape"), ((0, [0, 0], [1, 2]), "returned 2 values")],
)
def test_a_mistaken_answer_is_refused_and_leaves_no_trace(told, words):
    optimizer = kf.Optimizer(SQUARE, budget=5)
    with pytest.raises(kf.KrigflowError, match=words):
        optimizer.tell(*told)
    assert optimizer.history == optimizer.pending == []


def test_a_cancelled_run_gives_its_cost_back():
    optimizer = answer(kf.Optimizer(SQUARE, budget=3), rounds=1)
    (request,) = optimizer.ask()
    assert optimizer.reason == "budget"
    optimizer.cancel(*request)
    assert (optimizer.reason, optimizer.pending) == ("", [])
    with pytest.raises(kf.KrigflowError, match="is pending"):
        optimizer.cancel(*request)
    assert np.abs(optimizer.ask()[0].x - request.x).max() > 0.02
