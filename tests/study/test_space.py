from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from krigflow.study.space import Space
from krigflow.study.variables import Input

EVEN = (np.arange(600)[:, None] + 0.5) / 600
ENDS = np.array([[0.0], [1.0]])


def axis(**keys):
    return Input(**keys).axis("x")


@pytest.mark.parametrize(
    ("keys", "law"),
    [
        ({"bounds": (-1, 3)}, stats.uniform(-1, 4)),
        ({"bounds": (1e-3, 1e5), "scale": "log"}, stats.loguniform(1e-3, 1e5)),
        ({"distribution": {"name": "gamma", "a": 2}}, stats.gamma(2)),
        ({"distribution": {"name": "norm"}, "bounds": (-1, 2)}, stats.truncnorm(-1, 2)),
    ],
)
def test_the_cube_maps_to_the_prior(keys, law):
    assert_allclose(axis(**keys).at(EVEN), law.ppf(EVEN), rtol=1e-5)
    assert np.isfinite(axis(**keys).at(ENDS)).all()


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_features_undo_the_map(scale):
    number = axis(bounds=(2, 50), scale=scale)
    assert_allclose(number.features(number.at(EVEN)), EVEN)


@pytest.mark.parametrize("keys", [{"bounds": (0, 2), "integer": True}, {"choices": ["a", "b", "c"]}])
def test_integers_and_choices_are_equally_likely(keys):
    assert np.bincount(axis(**keys).at(EVEN).ravel().astype(int)).tolist() == [200] * 3
    assert axis(**keys).at(ENDS).tolist() == [[0], [2]]


def test_a_space_gives_simulators_plain_values_and_models_features():
    space = Space((Input(bounds=(1, 5), integer=True).axis("n"), Input(choices=["a", True]).axis("c")))
    x = space.at(np.array([[0.5, 0.9]]))
    assert repr(space.values(x[0])) == "{'n': 3, 'c': True}"
    assert space.features(x).tolist() == [[0.5, 0, 1]]
    assert space.outside(np.array([[5.0, 0], [6, 0]])).tolist() == [False, True]


def test_a_vector_is_plausible_only_near_its_examples():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 200)
    ring = np.column_stack([np.cos(angle), np.sin(angle)])
    latent = SimpleNamespace(codes=ring, encode=lambda x: x[:, :2] - 3, decode=lambda h: np.hstack([h, h]) + 3)
    vector = Input.model_construct(size=4).vector("v", latent, latent.decode(ring))
    space = Space((axis(bounds=(0, 1)), vector))
    u = np.array([[0.2, 0.5, 0.5], [0.2, *vector.features(latent.decode(ring))[0]]])
    assert space.plausible(u).tolist() == [False, True]
    assert_allclose(space.features(space.at(u)), u)
    assert len(space.values(space.at(u)[0])["v"]) == 4
    assert vector.at(np.full((1, 2), -9.0)).min() > 0
