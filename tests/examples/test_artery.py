"""The artery example's three solvers, against closed forms and each other."""

import importlib
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq

FOLDER = Path(__file__).parents[2] / "examples" / "artery"

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(FOLDER)
    artery, bifurcation, harmonic_balance, make_data = (
        importlib.import_module(name) for name in ["artery", "bifurcation", "harmonic_balance", "make_data"]
    )

POINT = {"r1": 3.65e10, "r2": 3e11, "stiffness": make_data.plaque(0.35, 3)}
MODEL = bifurcation.Bifurcation(**POINT)
every_level = pytest.mark.parametrize("level", [artery.lumped, artery.linear, artery.nonlinear])


def pascals(level, inputs, **constants):
    return level(inputs, **constants)["waveform"] * artery.MMHG


@every_level
def test_steady_flow_in_rigid_vessels_is_poiseuille_plus_the_outlets(level):
    parent, daughter = (
        8 * MODEL.viscosity * MODEL.vessel_length / (np.pi * radius**4)
        for radius in (MODEL.parent_radius, MODEL.daughter_radius)
    )
    resistance = parent + 1 / (1 / (daughter + MODEL.r1) + 1 / (daughter + MODEL.r2))
    pressure = pascals(level, POINT | {"stiffness": np.full(32, 1e12)}, pulse_sharpness=0, density=1e-3)
    assert_allclose(pressure, MODEL.mean_inflow * resistance, rtol=1e-7)


def test_steady_flow_in_compliant_vessels_integrates_the_momentum_equation():
    """Along a vessel, the integral of A^2 dp - rho Q^2 d(log A) is 8 pi mu Q L."""
    modulus, inflow, total, rho = 1e5, 1e-6, 4e9, MODEL.density
    beta = 4 / 3 * MODEL.thickness_ratio * modulus

    def total_pressure(pressure, radius, flow):
        return pressure + rho / 2 * (flow / (np.pi * radius**2 * (1 + pressure / beta) ** 2)) ** 2

    def upstream(pressure, radius, flow):
        def integral(p):
            stretch = 1 + p / beta
            return (np.pi * radius**2) ** 2 * beta * stretch**5 / 5 - 2 * rho * flow**2 * np.log(stretch)

        friction = 8 * np.pi * MODEL.viscosity * flow * MODEL.vessel_length
        return brentq(lambda p: integral(p) - integral(pressure) - friction, pressure, 1e5)

    parent, daughter = (MODEL.parent_radius, inflow), (MODEL.daughter_radius, inflow / 2)
    head = total_pressure(upstream(total * inflow / 2, *daughter), *daughter)
    junction = brentq(lambda p: total_pressure(p, *parent) - head, 0, head)
    inputs = {"r1": total, "r2": total, "stiffness": np.full(32, modulus)}
    pressure = pascals(artery.nonlinear, inputs, pulse_sharpness=0, mean_inflow=inflow)
    assert_allclose(pressure, upstream(junction, *parent), rtol=1e-4)


@pytest.mark.parametrize(("level", "tolerance"), [(artery.linear, 1e-7), (artery.nonlinear, 2e-3)])
def test_small_waves_travel_at_the_moens_korteweg_speed(level, tolerance):
    """Daughters of half the parent's area continue it as one tube, whose inviscid impedance is known."""
    modulus, total, poisson = 1e5, 4e9, 0.5
    speed = np.sqrt(modulus * MODEL.thickness_ratio / (2 * MODEL.density * (1 - poisson**2)))
    characteristic = MODEL.density * speed / (np.pi * MODEL.parent_radius**2)
    tangent = 1j * np.tan(2 * np.pi * np.arange(5) / MODEL.period * 2 * MODEL.vessel_length / speed)
    impedance = characteristic * (total / 2 + characteristic * tangent) / (characteristic + total / 2 * tangent)

    inputs = {"r1": total, "r2": total, "stiffness": np.full(32, modulus)}
    tube = {"daughter_radius": MODEL.parent_radius / np.sqrt(2), "viscosity": 0, "outlet_compliance": 0}
    pressure = pascals(level, inputs, mean_inflow=1e-4 * MODEL.mean_inflow, **tube)
    spectrum = np.fft.rfft(pressure, norm="forward")[:5] / np.fft.rfft(1e-4 * MODEL.inflow, norm="forward")[:5]
    assert_allclose(spectrum, impedance, rtol=tolerance)


def test_the_vessels_store_what_flows_in_less_what_flows_out():
    fine = bifurcation.Bifurcation(**POINT, harmonics=100)
    flow = harmonic_balance.periodic_flow(fine)
    volume = fine.segment_length * flow.area.sum(axis=1)
    filling = (np.roll(volume, -1) - np.roll(volume, 1)) / (2 * fine.period / volume.size)
    assert_allclose(filling / fine.mean_inflow, (fine.inflow - flow.outflow.sum(axis=1)) / fine.mean_inflow, atol=5e-3)
    assert flow.outflow.sum(axis=1).mean() / fine.mean_inflow == pytest.approx(1, rel=1e-9)


def test_nonlinear_tends_to_linear_in_proportion_to_the_amplitude():
    def gap(inflow):
        exact, approximate = (pascals(level, POINT, mean_inflow=inflow) for level in (artery.nonlinear, artery.linear))
        return np.abs(approximate / exact - 1).max()

    gaps = np.array([gap(scale * MODEL.mean_inflow) for scale in (0.1, 0.01)])
    assert gaps[1] < 1e-3
    assert gaps[0] / gaps[1] == pytest.approx(10, rel=0.1)


def test_linear_tends_to_lumped_without_inertia_or_friction():
    lumped, linear = (pascals(level, POINT, density=1e-3, viscosity=1e-9) for level in (artery.lumped, artery.linear))
    assert_allclose(linear, lumped, rtol=1e-6)


def test_the_grid_converges():
    """The scheme is second order, but for the small dynamic pressure at the ends, which is first order."""
    coarse, middle, fine = (
        artery.nonlinear(POINT | {"stiffness": np.repeat(POINT["stiffness"], split)})["waveform"] for split in (1, 2, 4)
    )
    assert np.abs(coarse - fine).max() < 1e-3
    assert np.linalg.norm(coarse - middle) / np.linalg.norm(middle - fine) > 2.5


def test_more_harmonics_change_nothing():
    assert_allclose(pascals(artery.nonlinear, POINT), pascals(artery.nonlinear, POINT, harmonics=48), rtol=1e-8)


def test_systolic_is_the_peak_between_the_samples():
    outputs = artery.nonlinear(POINT)
    dense = np.fft.irfft(np.fft.rfft(outputs["waveform"], norm="forward"), 10**5, norm="forward")
    assert outputs["systolic"] == pytest.approx(dense.max(), abs=1e-6)
    assert outputs["systolic"] == pytest.approx(47, abs=0.5)


@pytest.mark.parametrize(("r1", "r2", "scale"), list(itertools.product([1e10, 1e11], [1e11, 1e12], [0.3, 1, 5])))
def test_levels_agree_roughly_at_the_corners_and_beyond_the_example_profiles(r1, r2, scale):
    inputs = {"r1": r1, "r2": r2, "stiffness": scale * make_data.plaque(0.6, 4)}
    top = artery.nonlinear(inputs)["systolic"]
    for level in (artery.lumped, artery.linear):
        assert level(inputs)["systolic"] == pytest.approx(top, rel=0.25)


@every_level
@pytest.mark.parametrize("modulus", [0, -1e5, np.nan])
def test_stiffness_must_be_positive(level, modulus):
    with pytest.raises(ValueError, match="stiffness_7 is"):
        level(POINT | {"stiffness": np.where(np.arange(32) == 7, modulus, 3e5)})


def test_the_tables_are_what_the_script_writes(tmp_path):
    make_data.main(tmp_path)
    for name in ["profiles.csv", "measured.csv", "candidates.csv", "held_out.csv"]:
        pd.testing.assert_frame_equal(pd.read_csv(FOLDER / name), pd.read_csv(tmp_path / name), rtol=2e-4)
