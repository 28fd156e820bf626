"""The seconds in which `kf.integrate` and vegas each reach a relative error, with a time charged for each call.

python benchmarks/tolerances.py [--tolerance 1e-4] [--charge 1e-4] [--problems camel-4 ...] [--seeds 3]

vegas gets the best of three sizes of iteration. Where it would need over MOST calls, its time is extrapolated.
"""

import argparse
import logging
import os
from time import process_time

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from integral_peers import vegas_of
from integral_problems import FURTHER, REFERENCE

import krigflow as kf

MOST = 3 * 10**7
PROBLEMS = REFERENCE | FURTHER


def ours(problem, tolerance, charge, seed):
    start = process_time()
    r = kf.integrate(problem.f, [(0, 1)] * problem.dimension, tolerance=tolerance, cost=charge or None, seed=seed)
    return process_time() - start + charge * (r.train_calls + r.calls), r


def vegas(problem, tolerance, charge, seed, size):
    """Five iterations adapt. It goes on adapting in those that count, as its manual does."""
    start = process_time()
    integrator, f = vegas_of(problem, seed)
    calls = integrator(f, nitn=5, neval=size).sum_neval
    found = integrator(f, nitn=MOST // size, neval=size, rtol=tolerance)
    seconds = process_time() - start + charge * (calls + found.sum_neval)
    return seconds * max(found.sdev / abs(found.mean) / tolerance, 1) ** 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tolerance", type=float, default=1e-4)
    parser.add_argument("--charge", type=float, default=0, help="seconds a call")
    parser.add_argument("--problems", nargs="+", default=list(REFERENCE), choices=PROBLEMS)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    logging.disable()
    ours(REFERENCE["ring"], 0.1, 0, 0), vegas(REFERENCE["ring"], 0.1, 0, 0, 1000)  # imports are not timed
    print("| Problem | krigflow, s | vegas, s | Ratio | Method | Calls |\n" + "|---" * 6 + "|")
    for name in options.problems:
        case = PROBLEMS[name], options.tolerance, options.charge
        seconds, r = sorted((ours(*case, seed) for seed in range(options.seeds)), key=lambda one: one[0])[
            options.seeds // 2
        ]
        size = min((10**4, 10**5, 10**6), key=lambda size: vegas(*case, 0, size))
        theirs = np.median([vegas(*case, seed, size) for seed in range(options.seeds)])
        cells = f"{seconds:.3g} | {theirs:.3g} | {seconds / theirs:.2g} | {r.method} | {r.train_calls + r.calls:,}"
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
