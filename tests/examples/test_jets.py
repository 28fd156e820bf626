import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import qmc

JETS = runpy.run_path(str(Path(__file__).parents[2] / "examples/jets/jets.py"))
LOW, HIGH = np.array([0, 0, -1, 0, 0]), np.array([1, 1, 1, 2 * np.pi, 2 * np.pi])


def test_the_closed_form_is_the_stated_one():
    assert JETS["closed_form"]() == pytest.approx(6525.45, abs=0.005)


def test_the_matrix_element_integrates_to_the_closed_form():
    x = qmc.scale(qmc.Sobol(5, rng=0).random_base2(17), LOW, HIGH)
    x[:, :2] = 1 - (gaps := 0.01 ** x[:, :2])
    weights = JETS["cross_section"](x)["value"] * np.prod(gaps * np.log(100), axis=1) * np.prod(HIGH - LOW)
    assert weights.mean() == pytest.approx(JETS["closed_form"](), rel=5e-4)


def test_events_are_massless_conserve_momentum_and_pass_the_cut():
    corners = np.where(np.indices([2] * 5).reshape(5, -1).T, HIGH, LOW)
    x = np.vstack([qmc.scale(np.random.default_rng(0).random((1000, 5)), LOW, HIGH), corners])
    events = JETS["cross_section"](x)
    assert np.isfinite(events["value"]).all()
    p = events["momenta"][events["value"] > 0]
    np.testing.assert_allclose(p**2 @ [1, -1, -1, -1], 0, atol=1e-9)
    np.testing.assert_allclose(p[:, 2:].sum(axis=1), np.tile([91.2, 0, 0, 0], (len(p), 1)), atol=1e-12)
    pairs = (p[:, 2:] + p[:, [3, 4, 2]]) ** 2 @ [1, -1, -1, -1]
    assert pairs.min(axis=0) == pytest.approx([9.12**2] * 3, rel=0.5) and pairs.min() > 9.12**2
