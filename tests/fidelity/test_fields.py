"""Several values: fields on their own meshes, and coupled outputs."""

import numpy as np
import pytest

import krigflow as kf
from krigflow.fidelity.basis import Basis
from krigflow.study.meshes import carried, interpolation

RNG = np.random.default_rng(0)
POINTS = RNG.random((100, 2))


def field(x, t, ripple=0.0):
    return np.exp(-(1 + x[:, :1]) * t) * (1 + x[:, 1:]) + ripple * x[:, :1] * np.sin(9 * t)


def test_a_level_adds_the_shape_that_the_one_below_lacks_on_another_mesh():
    coarse, fine, a, b = np.linspace(0, 1, 12), np.linspace(0, 1, 40) ** 1.2, RNG.random((40, 2)), RNG.random((7, 2))
    model = kf.fit([(a, field(a, coarse)), (b, field(b, fine, 0.2))], coordinates=[coarse, fine])
    found, truth = model.predict(POINTS), field(POINTS, fine, 0.2)
    assert np.sqrt(np.mean((found.mean - truth) ** 2)) < 0.02 * truth.std(axis=0).mean()
    assert np.mean((found.lower < truth) & (truth < found.upper)) > 0.85
    with pytest.raises(kf.KrigflowError, match=r"level 0.*not extrapolated"):
        kf.fit([(a, field(a, coarse)), (b, field(b, fine))], coordinates=[0.9 * coarse, fine])


def test_what_the_basis_leaves_out_counts_in_the_variance():
    x, t = RNG.random((60, 2)), np.linspace(0, 1, 200)
    found = kf.fit([(x, field(x, t) + 0.01 * RNG.normal(size=(60, 200)))]).predict(POINTS)
    assert np.median(found.std) == pytest.approx(0.01, rel=0.25)


@pytest.mark.parametrize("seed", range(5))
def test_interpolation_is_exact_for_cubics_on_a_line_and_planes_on_a_mesh(seed):
    rng = np.random.default_rng(seed)
    line, inner = rng.permutation(np.arange(9) + rng.uniform(-0.2, 0.2, 9))[:, None], rng.uniform(0.2, 7.8, (30, 1))
    cubic = np.polynomial.Polynomial(rng.normal(size=4))
    assert interpolation(line, inner, "") @ cubic(line[:, 0]) == pytest.approx(cubic(inner[:, 0]))
    mesh, tilt = np.vstack([[[0, 0], [0, 1], [1, 0], [1, 1]], rng.random((20, 2))]), rng.normal(size=2)
    assert interpolation(mesh, POINTS, "") @ (mesh @ tilt) == pytest.approx(POINTS @ tilt)
    with pytest.raises(kf.KrigflowError, match="outside"):
        interpolation(mesh, POINTS + 0.5, "")


def test_crowded_coordinates_do_not_magnify_errors_and_a_failed_run_stays_failed():
    matrix = interpolation(np.array([[0, 1e-6, 1, 2.0]]).T, np.linspace(0, 2, 9)[:, None], "")
    assert abs(matrix).sum(axis=1).max() < 2.5
    assert np.isinf(carried(matrix, np.array([[np.inf, 1, 1, 1]]))).all()


def mixed(x):
    return np.column_stack([np.sin(14 * x[:, 0]), 2 * x[:, 1]]) @ np.array([[1, 1e6], [0.5, -2e6]])


def test_unmixing_finds_the_processes_in_any_units():
    x = RNG.random((150, 2))
    basis = Basis.unmixing(x, mixed(x))
    assert basis.decode(basis.encode(mixed(x))) == pytest.approx(mixed(x))
    slow, fast = basis.encode(mixed(x)).T
    assert abs(np.corrcoef(slow, x[:, 1])[0, 1]) > 0.995
    assert abs(np.corrcoef(fast, np.sin(14 * x[:, 0]))[0, 1]) > 0.98


@pytest.mark.parametrize(
    ("coupling", "least", "most"), [("independent", -0.2, 0.2), ("separable", 0.8, 1), ("coregional", 0.8, 1)]
)
def test_coupled_values_have_correlated_errors(coupling, least, most):
    x = np.random.default_rng(1).random((12, 2))
    shared = np.sin(7 * x[:, 0] + 3 * x[:, 1])
    model = kf.fit([(x, np.column_stack([shared, 1e4 * (shared + 0.2 * x[:, 1])]))], coupling=coupling)
    assert least < np.corrcoef(model.sample([[1.1, 1.1]], 500)[:, 0].T)[0, 1] <= most


def test_a_separable_covariance_has_one_shape_for_every_value():
    x = np.random.default_rng(1).random((20, 2))
    covariance = kf.fit([(x, mixed(x))], coupling="separable", hyperparameters="likelihood").covariance(POINTS[:5])
    assert covariance[..., 1] == pytest.approx(covariance[..., 0] * covariance[0, 0, 1] / covariance[0, 0, 0], rel=1e-5)
