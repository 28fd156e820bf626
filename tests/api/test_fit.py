"""Each option of kf.fit, on a problem that needs it."""

import numpy as np
import pytest
from scipy.stats import qmc

import krigflow as kf

LINE = np.linspace(0, 1, 300)[:, None]


def design(count, seed=0, dimension=1):
    return qmc.LatinHypercube(dimension, seed=seed + count).random(count)


def error(model, f, points=LINE):
    return np.sqrt(np.mean((model.predict(points).mean - f(points)) ** 2)) / f(points).std()


def wave(x):
    return np.sin(4 * np.pi * x[:, 0])


def test_a_squared_sine_is_recovered_from_five_runs_which_a_linear_link_cannot_do():
    def squared(x):
        return wave(x) ** 2

    levels = [[(x, f(x)) for x, f in ((design(25, seed), wave), (design(5, seed), squared))] for seed in range(9)]
    assert np.median([error(kf.fit(both), squared) for both in levels]) < 0.01
    assert np.median([error(kf.fit(both, link="linear"), squared) for both in levels]) > 0.5


def test_a_varying_factor_is_found():
    def top(x):
        return (0.5 + 2 * x[:, 0] ** 2) * wave(x)

    model = kf.fit([(design(30), wave(design(30))), (design(9), top(design(9)))])
    assert model.describe()["y"]["1"]["links"]["varying"] > 0.5
    assert error(model, top) < 0.01


@pytest.mark.parametrize("link", ["auto", "nonlinear"])
def test_a_vague_level_below_widens_the_intervals(link):
    inside = []
    for seed in range(6):
        a, b = design(7, seed), design(8, seed)
        found = kf.fit([(a, wave(a)), (b, np.exp(wave(b)))], link=link).predict(LINE)
        inside.append(np.mean(np.abs(found.mean - np.exp(wave(LINE))) < 1.96 * found.std))
    assert np.mean(inside) > 0.85


def test_variational_training_learns_the_level_below_from_the_one_above():
    def squared(x):
        return wave(x) ** 2

    levels = [[(x, f(x)) for x, f in ((design(9, seed), wave), (design(12, seed), squared))] for seed in range(3)]
    trained, plain = ([error(kf.fit(both, link=link), squared) for both in levels] for link in ("nonlinear", "auto"))
    assert np.median(trained) < np.median(plain) / 2


def test_noise_given_for_each_run_lets_the_exact_ones_count():
    x, deviations = design(60), np.where(np.arange(60) % 3, 1.0, 0.001)
    levels = [(x, wave(x) + deviations * np.random.default_rng(0).normal(size=60))]
    assert error(kf.fit(levels, noise=[deviations]), wave) < 0.03 < 0.15 < error(kf.fit(levels), wave)


def test_no_noise_passes_through_scattered_runs_and_learned_noise_finds_their_scatter():
    x = design(60)
    y = wave(x) + 0.2 * np.random.default_rng(0).normal(size=60)
    assert kf.fit([(x, y)], noise="none", kernel="matern12").predict(x).mean == pytest.approx(y, abs=1e-4)
    assert np.median(kf.fit([(x, y)], noise="learned").predict(LINE).std) == pytest.approx(0.21, rel=0.25)


@pytest.mark.parametrize(
    ("f", "option", "value"),
    [
        (lambda x: np.exp(6 * np.sin(5 * x[:, 0])), "output_warp", "log"),
        (lambda x: np.tanh(8 * np.sin(6 * x[:, 0] + 1)), "output_warp", "sigmoid"),
        (lambda x: np.sin(12 * (x[:, 0] + 0.02) ** 0.4), "input_warp", "beta"),
    ],
)
def test_a_warp_helps_and_is_found_unasked(f, option, value):
    x, off = np.linspace(0, 1, 20)[:, None], {"output_warp": "none", "input_warp": "none"}
    plain, asked, unasked = (error(kf.fit([(x, f(x))], **options), f) for options in (off, off | {option: value}, {}))
    assert max(asked, unasked) < 0.7 * plain


def test_choices_have_no_order():
    def f(x):
        return np.sin(4 * x[:, 0]) + np.array([0, 3, -2, 3, 0, 1])[x[:, 1].astype(int)]

    x, points = (np.column_stack([design(count), np.arange(count) % 6]) for count in (24, 200))
    model = kf.fit([(x, f(x))], categorical=[1])
    assert error(model, f, points) < 1e-3
    with pytest.raises(kf.KrigflowError, match="index of a choice"):
        model.predict([[0.5, 6]])


def test_markov_chains_agree_with_the_default_and_mix():
    levels, points = [(design(9), wave(design(9)))], LINE[::30]
    chains, usual = (kf.fit(levels, hyperparameters=how, kernel="matern52") for how in ("mcmc", "auto"))
    assert chains.describe()["y"]["0"]["mcmc"]["r_hat"] < 1.1
    assert (
        np.abs(chains.predict(points).mean - usual.predict(points).mean).max() < 0.5 * usual.predict(points).std.max()
    )


@pytest.mark.parametrize(("method", "gain"), [("deep", 0.7), ("deep-gp", 0.9)])
def test_a_hidden_layer_follows_a_jump_and_is_saved(method, gain, tmp_path):
    def step(x):
        return np.where(x[:, 0] + 0.6 * x[:, 1] ** 2 < 0.7, -1.0, 1.0) + 0.3 * x[:, 1]

    a, b, points = design(120, 0, 2), design(10, 0, 2), design(1000, 0, 2)
    levels = [(a, 0.5 * step(a) + 0.2 * a[:, 0]), (b, step(b))]
    kf.fit(levels, method=method).save(tmp_path / "deep.h5")
    model, stationary = kf.load(tmp_path / "deep.h5"), kf.fit(levels, input_warp="none", output_warp="none")
    assert error(model, step, points) < gain * error(stationary, step, points)
    found = model.predict(points)
    assert np.mean(np.abs(found.mean - step(points)) < 1.96 * found.std) > 0.85


def test_joint_draws_have_the_covariance_within_and_between_levels():
    a, b, points = design(9), design(6), np.array([[0.02], [0.3], [0.33], [0.97]])
    model = kf.fit([(a, wave(a)), (b, 2 * wave(b) + b[:, 0])], link="linear")
    draws = model.sample(points, 20_000, level=[0, 1])
    found, scale = np.cov(draws.reshape(len(draws), -1).T), draws.std(axis=0).ravel()
    expected = np.block([[model.covariance(points, level=i, other=j) for j in (0, 1)] for i in (0, 1)])
    assert found / np.outer(scale, scale) == pytest.approx(expected / np.outer(scale, scale), abs=0.06)
    assert np.sqrt(expected.diagonal()[4:]) == pytest.approx(model.predict(points).std, rel=1e-6)
    assert (expected[4:, :4].diagonal() / scale[:4] / scale[4:]).max() > 0.3
    assert model.sample(points, 3).shape == (3, 4)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"link": "cubic"}, "link='cubic'"),
        ({"noise": [0.1]}, "for 2 levels"),
        ({"noise": [None, [1, 2]]}, "noise of level 1"),
        ({"noise": -1}, "not negative"),
        ({"categorical": [0]}, "Number its choices"),
        ({"categorical": [3]}, "names input 3"),
        ({"coordinates": [[0, 1], [0, 1]]}, "2 coordinates"),
    ],
)
def test_a_wrong_option_is_named(options, words):
    with pytest.raises(kf.KrigflowError, match=words):
        kf.fit([(design(9), wave(design(9))), (design(5), wave(design(5)))], **options)


def test_exploring_buys_cheap_runs_where_they_teach_and_beats_a_plain_design():
    def low(x):
        return np.sin(12 * x[:, 0] * x[:, 1]) + np.cos(9 * x[:, 0] + 4 * x[:, 1])

    def high(x):
        return 1.5 * low(x) + x[:, 1] ** 2

    found, points, plain = (
        kf.explore([low, high], [(0, 1)] * 2, costs=[0.05, 1], budget=12, batch=4),
        design(400, 0, 2),
        design(12, 0, 2),
    )
    chosen = [step.level for step in found.history][33:]
    assert chosen.count(0) > chosen.count(1) > 0
    assert found.cost <= 12
    assert error(found.model, high, points) < error(kf.fit([(plain, high(plain))]), high, points) / 5
