import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from krigflow.errors import KrigflowError
from krigflow.rounds.design import design_points
from krigflow.study.region import Region, Sums
from krigflow.study.space import Space
from krigflow.study.variables import Input


def region(inputs, matrix, low, high):
    space = Space(tuple(Input(**spec).axis(f"x{index}") for index, spec in enumerate(inputs)))
    return Region(space, Sums(*(np.array(part, float) for part in (matrix, low, high))))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 10**6))
def test_a_design_keeps_any_constraints_that_some_point_keeps(seed):
    rng = np.random.default_rng(seed)
    scales = 10.0 ** rng.integers(-6, 7, 4)
    matrix, inside = rng.normal(size=(3, 4)) / scales, rng.uniform(0.2, 0.8, 4) * scales
    most = matrix @ inside + 0.05
    x = design_points(region([{"bounds": (0, scale)} for scale in scales], matrix, [-np.inf] * 3, most), 30, seed)
    assert len(x) == 30
    assert (x @ matrix.T <= most + 1e-11).all() and ((x >= 0) & (x <= scales)).all()


def test_a_mixture_sums_to_one_and_fills_its_simplex():
    x = design_points(region([{"bounds": (0, 1)}] * 8, [[1] * 8], [1], [1]), 200, 0)
    assert x.sum(axis=1) == pytest.approx(1, abs=1e-11)
    assert x.min() >= 0
    assert x.mean(axis=0) == pytest.approx(1 / 8, abs=0.04)


def test_stepped_inputs_stay_on_their_steps_under_an_equality():
    inputs = [{"bounds": (0.1, 0.95), "step": 0.1}, {"bounds": (1, 5), "integer": True}, {"bounds": (0, 1)}]
    x = design_points(region(inputs, [[1, 0.1, 1]], [1.2], [1.2]), 40, 0)
    assert set(x[:, 0]) <= {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9} and set(x[:, 1]) == {1, 2, 3, 4, 5}
    assert x @ [1, 0.1, 1] == pytest.approx(1.2, abs=1e-11)


def test_constraints_that_nothing_keeps_are_refused():
    with pytest.raises(KrigflowError, match="Relax"):
        design_points(region([{"bounds": (0, 1)}] * 2, [[1, 1]], [3], [np.inf]), 5, 0)
