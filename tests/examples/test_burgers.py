import runpy
from pathlib import Path

import numpy as np
import pytest

solve = runpy.run_path(str(Path(__file__).parents[2] / "examples/burgers/burgers.py"))["solve"]


def test_the_solver_matches_cole_and_hopf():
    """With u = 1 + v(x - t, t) and v = -2 nu phi' / phi, phi obeys the heat equation."""
    x, k = 2 * np.pi * np.arange(60) / 60, np.arange(31)
    phi = np.fft.rfft(np.exp(2.5 * np.cos(x) + 1.2 * np.sin(2 * x) / 2)) * np.exp(-0.5 * k**2 - 1j * k)
    assert solve(2.5, -1.2, 60)[:-1] == pytest.approx(1 - np.fft.irfft(1j * k * phi) / np.fft.irfft(phi), abs=1e-6)
