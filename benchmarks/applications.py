"""The cost, in top-level runs, of calibrating the artery, and of finding the best of 608 frameworks.

python benchmarks/applications.py [--seeds 10] [--data FOLDER]
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from problems import DATA

import krigflow as kf

ARTERY = Path(__file__).resolve().parents[1] / "examples" / "artery"
sys.path.insert(0, str(ARTERY))


def artery(seed, levels):
    """Match a systolic pressure of 47 mmHg to 1e-3 by the two resistances, with one of the example's walls."""
    import artery

    wall = np.loadtxt(ARTERY / "profiles.csv", delimiter=",", skiprows=1)[seed]
    functions = [
        lambda x, solve=solve: solve({"r1": x[0, 0], "r2": x[0, 1], "stiffness": wall})["systolic"]
        for solve in (artery.lumped, artery.linear, artery.nonlinear)
    ]
    bounds = [{"bounds": (low, 10 * low), "scale": "log"} for low in (1e10, 1e11)]
    costs = [0.01, 0.05, 1]
    return kf.optimize(functions[levels], bounds, costs=costs[levels], budget=30, match=47, target=1e-3, seed=seed)


def frameworks(seed, levels, table):
    """The greatest Xe/Kr selectivity by Monte Carlo, with Henry coefficients as the cheap level."""
    pool, dear, cheap = table[:, :14], table[:, 14], table[:, 15]
    functions = [lambda x, y=y: y[(pool == x).all(axis=1).argmax()] for y in (cheap, dear)]
    options = {"budget": 100, "maximize": True, "target": dear.max(), "seed": seed}
    return kf.optimize(functions[levels], candidates=pool, costs=[0.065, 1][levels], **options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of published data sets")
    options = parser.parse_args()
    table = np.loadtxt(options.data / "cof_xe_kr" / "cofs.csv", delimiter=",", skiprows=1)
    for search, arguments in [(artery, ()), (frameworks, (table,))]:
        for name, levels in [("all levels", slice(None)), ("top only", slice(-1, None))]:
            found = [search(seed, levels, *arguments) for seed in range(options.seeds)]
            costs = [round(one.cost, 2) if one.reason == "target" else np.inf for one in found]
            print(f"{search.__name__}, {name}: median {np.median(costs):.3g} of {costs}", flush=True)


if __name__ == "__main__":
    main()
