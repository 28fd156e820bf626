import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from krigflow.fidelity.warps import Warp


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.sampled_from(["none", "log", "sigmoid"]), st.sampled_from([-1, 1]), st.integers(-9, 9))
def test_a_warp_rises_has_its_slope_and_is_undone_even_far_outside_its_values(kind, sign, power):
    y = sign * 10.0**power * np.array([1, 2, 5, 30])
    warp, wide = Warp.over(y, kind).standardising(y), 10.0**power * np.linspace(-200, 200, 801)
    z, slope = warp.forward(wide)
    assert warp.kind == kind
    assert (np.diff(z) > 0).all()
    assert warp.inverse(z) == pytest.approx(wide, abs=1e-7 * 10.0**power)
    assert (warp.forward(wide + 10.0 ** (power - 6))[0] - z) / 10.0 ** (power - 6) == pytest.approx(slope, rel=1e-3)
    assert (warp.forward(y)[0].mean(), warp.forward(y)[0].std(ddof=1)) == pytest.approx((0, 1))


def test_a_logarithm_gives_the_spread_of_a_log_normal():
    warp, variance = Warp("log", 1e-9, 1e9), np.array([0.09])
    median, slope = warp.from_standard(np.array([1.0]), variance)
    assert median == pytest.approx(np.e)
    assert slope**2 * variance == pytest.approx(np.e**2 * (np.exp(0.18) - 2 * np.exp(0.045) + 1), rel=0.02)
