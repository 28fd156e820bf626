"""How often the 95% interval of `kf.integrate` holds the truth: on random narrow peaks, and on the known integrals.

python benchmarks/coverage.py [--runs 120] [--calls 50000] [--method auto] [--first 0]
"""

import argparse
import logging
import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from integral_problems import FURTHER, REFERENCE, random_peaks

import krigflow as kf

KNOWN = list((REFERENCE | FURTHER).items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=120, help="of each family")
    parser.add_argument("--calls", type=int, default=50_000, help="to train, and again to estimate")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--families", nargs="+", default=["peaks", "known"])
    options = parser.parse_args()
    logging.disable()
    print("| Family | Runs | Covered | Worst, in sigmas | Doubted | Median relative error |\n" + "|---" * 6 + "|")
    for family in options.families:
        rows = []
        for seed in range(options.first, options.first + options.runs):
            name, problem = KNOWN[seed % len(KNOWN)]
            if family == "peaks":
                name, problem = family, random_peaks(np.random.default_rng(seed), options.calls)
            bounds = [(0, 1)] * problem.dimension
            r = kf.integrate(problem.f, bounds, calls=options.calls, method=options.method, seed=seed)
            off = abs(r.value - problem.exact) / r.error
            rows.append((r.lower <= problem.exact <= r.upper, off, bool(r.doubt), r.error / abs(problem.exact)))
            if off > 3.5 or r.doubt:
                print(f"<!-- {name}, {problem.dimension} axes, seed {seed}: {off:.1f} sigmas off. {r} -->", flush=True)
        covered, off, doubted, errors = np.transpose(rows)
        cells = f"{covered.mean():.1%} | {off.max():.1f} | {doubted.sum():.0f} | {np.median(errors):.1e}"
        print(f"| {family} | {len(rows)} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
