"""Each of the surrogate's methods, on a problem that needs it.

python benchmarks/features.py
"""

import resource
import time
from pathlib import Path
from runpy import run_path

import numpy as np
from problems import DATA, FURTHER, draw
from scipy.stats import qmc

import krigflow as kf
from krigflow.rounds.design import design_points
from krigflow.storage.readings import space_of
from krigflow.study.files import load_study
from krigflow.study.region import Region

BURGERS = Path(__file__).parents[1] / "examples" / "burgers"


def error(model, x, y):
    return np.sqrt(np.mean((model.predict(x).mean - y) ** 2) / y.var(axis=0).mean())


def designed(functions, counts, dimension, seed):
    rng = np.random.default_rng(seed)
    designs, points = [qmc.LatinHypercube(dimension, seed=rng).random(n) for n in counts], rng.random((2000, dimension))
    return [(x, f(x)) for x, f in zip(designs, functions, strict=True)], points, functions[-1](points)


def many_predictions():
    model, x = kf.fit(draw("wing-500", 0, DATA)[0]), np.random.default_rng(0).random((10**6, 10))
    start = time.perf_counter()
    model.predict(x)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"a million predictions from wing-500: {time.perf_counter() - start:.0f} s, {peak:.0f} MB at the peak")


def squared_sine():
    functions = [lambda x, power=power: np.sin(4 * np.pi * x[:, 0]) ** power for power in (1, 2)]
    cases = [designed(functions, (25, 5), 1, seed) for seed in range(20)]
    for link in ("auto", "linear"):
        print(f"squared sine, {link}: {np.median([error(kf.fit(runs, link=link), x, y) for runs, x, y in cases]):.2g}")


def step():
    def low(x):
        return np.where((x - 0.5) @ 0.8 ** np.arange(x.shape[1]) < -0.03, -1.0, 1.0)

    def high(x):
        return 1.5 * low(x) + 0.5 + 0.3 * x[:, 0]

    options = [{"input_warp": "none", "output_warp": "none"}, {}, {"method": "deep-gp"}, {"method": "deep"}]
    for dimension, counts in [(1, (45, 5)), (2, (100, 10)), (5, (200, 20))]:
        cases = [designed([low, high], counts, dimension, seed) for seed in range(5)]
        errors = [np.median([error(kf.fit(runs, **one), x, y) for runs, x, y in cases]) for one in options]
        print(f"step in {dimension} inputs, {counts} runs: stationary, auto, deep-gp, deep:", np.round(errors, 3))


def burgers():
    solve, space = run_path(str(BURGERS / "burgers.py"))["solve"], space_of(load_study(BURGERS / "study.yaml"), {})
    grids, errors = [np.linspace(0, 2 * np.pi, modes + 1) for modes in (15, 20, 60)], []
    for seed in range(5):
        x = design_points(Region(space), 164, seed)
        *levels, held_out = (
            (part, np.array([solve(*point, modes) for point in part]))
            for part, modes in [(x[:64], 15), (x[:29], 20), (x[:11], 60), (x[64:], 60)]
        )
        errors.append([error(model, *held_out) for model in (kf.fit(levels, coordinates=grids), kf.fit(levels[-1:]))])
    print("burgers: all levels, the top alone:", np.median(errors, axis=0).round(4))


def exploration():
    for name in ("exponential", "ishigami", "piston"):
        dimension, _, functions = FURTHER[name]
        errors = []
        for seed in range(5):
            found = kf.explore(functions, [(0, 1)] * dimension, costs=[0.1, 1], budget=24, batch=2, seed=seed)
            runs, x, y = designed(functions, (120, 12), dimension, seed)
            errors.append([error(model, x, y) for model in (found.model, kf.fit(runs))])
        print(f"{name} at a cost of 24: explored, half the budget a level:", np.median(errors, axis=0).round(4))


if __name__ == "__main__":
    for benchmark in (many_predictions, squared_sine, burgers, exploration, step):
        benchmark()
