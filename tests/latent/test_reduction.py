import subprocess
import sys

import numpy as np
import pytest

from krigflow.errors import KrigflowError
from krigflow.latent.reduction import reduce
from krigflow.storage.artifacts import save


def bumps(n, seed=0):
    """Profiles with a free place and width. Their first two principal components fold over."""
    place, width = np.random.default_rng(seed).uniform([0.25, 0.08], [0.75, 0.25], (n, 2)).T[..., None]
    return np.exp(-(((np.linspace(0, 1, 32) - place) / width) ** 2))


def flat(n, rank, noise=0.0):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, rank)) @ rng.normal(size=(rank, 30)) + noise * rng.normal(size=(n, 30))


def miss(space, x):
    return np.linalg.norm(space.decode(space.encode(x)) - x) / np.linalg.norm(x - x.mean(axis=0))


@pytest.fixture(scope="module")
def space():
    return reduce(bumps(300))


def test_a_curved_family_of_two_parameters_gets_two_coordinates(space):
    assert (space.size, space.method) == (2, "autoencoder")
    assert space.error < space.pca_error / 20


def test_the_stated_errors_hold_on_fresh_examples(space):
    fresh = bumps(2000, seed=1)
    assert space.error / 2 < miss(space, fresh) < 3 * space.error
    assert miss(reduce(bumps(300), method="pca", size=2), fresh) == pytest.approx(space.pca_error, rel=0.2)


def test_codes_are_the_standardised_examples_in_order(space):
    np.testing.assert_allclose(space.codes, space.encode(bumps(300)))
    np.testing.assert_allclose(space.codes.mean(axis=0), 0, atol=1e-9)
    np.testing.assert_allclose(space.codes.std(axis=0), 1)


def test_the_jacobian_matches_finite_differences(space):
    h = space.codes[:5]
    columns = [(space.decode(h + step) - space.decode(h - step)) / 2e-6 for step in 1e-6 * np.eye(2)]
    np.testing.assert_allclose(space.jacobian(h), np.stack(columns, axis=-1), atol=1e-7)


def test_the_same_seed_gives_the_same_space(space):
    np.testing.assert_array_equal(reduce(bumps(300), size=2).codes, space.codes)


def test_spectra_of_three_parameters_get_three_coordinates():
    alpha, beta, gamma = np.random.default_rng(0).uniform(0, 0.5, (3, 2000, 1))
    space = reduce(alpha * np.exp(-beta * np.arange(1, 201) ** gamma))
    assert space.size == 3
    assert space.error < space.pca_error / 5


@pytest.mark.parametrize("scale", [1e-9, 1e11])
def test_units_and_constant_columns_do_not_matter(scale):
    x = scale * np.column_stack([5 + bumps(300), np.full(300, 0.1)])
    space = reduce(x, size=2)
    assert miss(space, x) < 0.02
    np.testing.assert_allclose(space.decode(space.codes)[:, -1], x[:, -1], rtol=1e-12)


def test_an_autoencoder_that_cannot_improve_gives_way_to_pca():
    space = reduce(flat(60, 3, noise=0.3), method="autoencoder", size=3)
    assert space.method == "pca"
    assert space.error == space.pca_error
    assert "did not clearly improve" in space.reason


@pytest.mark.parametrize(("rank", "noise"), [(1, 0), (12, 0), (4, 0.5)])
def test_pca_finds_the_rank_above_any_noise(rank, noise):
    assert reduce(flat(200, rank, noise), method="pca").size == rank


@pytest.mark.parametrize("rows", [2, 3])
@pytest.mark.parametrize("size", [None, 5])
def test_a_few_rows_are_reproduced_exactly(rows, size):
    space = reduce(bumps(rows), method="autoencoder", size=size)
    assert (space.size, space.method) == (rows - 1, "pca")
    assert miss(space, bumps(rows)) < 1e-12


@pytest.mark.parametrize("rows", [1, 40])
def test_examples_that_are_all_alike_decode_to_themselves(rows):
    x = np.tile([0.0, 0.1, 1e11], (rows, 1))
    space = reduce(x)
    np.testing.assert_array_equal(space.decode(space.codes + 1), x)
    assert space.error == 0


def test_only_so_many_codes_are_kept():
    assert reduce(flat(6000, 2), method="pca").codes.shape == (5000, 2)


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ([[1, 2, 3], [4, 5, np.nan]], {}, "Example 2, value 3, is nan"),
        ([1, 2, 3], {}, r"shape \(3,\)"),
        ([["a", "b"]], {}, "not a table of numbers"),
        (np.eye(3), {"method": "autoencode"}, 'Did you mean "autoencoder"'),
        (np.eye(3), {"size": 0}, "latent size is 0"),
    ],
)
def test_mistakes_are_explained(samples, options, message):
    with pytest.raises(KrigflowError, match=message):
        reduce(samples, **options)


def test_codes_of_the_wrong_width_are_explained(space):
    with pytest.raises(KrigflowError, match=r"Give an \(n, 2\) array"):
        space.decode(np.zeros((4, 3)))


def test_a_saved_autoencoder_and_a_new_pca_need_no_tensorflow(space, tmp_path):
    save(tmp_path / "space.h5", space)
    script = """
import sys, numpy as np
from krigflow.latent.reduction import LatentSpace, reduce
from krigflow.storage.artifacts import load
space = load("space.h5", LatentSpace)
np.save("decoded.npy", space.decode(space.codes))
reduce(np.outer(np.arange(100), [1, 2, 3]))
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "decoded.npy"), space.decode(space.codes), atol=1e-12)
