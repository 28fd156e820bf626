"""CPU seconds for one refit and proposal, beside BoTorch's multi-fidelity entropy search on the same runs.

python benchmarks/proposals.py
"""

import os
import time
import warnings

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

import numpy as np
from scipy.stats import qmc
from search_peers import entropy_proposal
from search_problems import SEARCHES

import krigflow as kf

CASES = [("branin", 30, 3), ("hartmann3", 50, 8), ("hartmann6", 120, 15), ("piston", 80, 10), ("waves4", 400, 40)]


def our_proposal(levels, costs):
    optimizer = kf.Optimizer([(0, 1)] * levels[0][0].shape[1], costs=costs, budget=100)
    for rank, (x, y) in enumerate(levels):
        optimizer.tell(rank, x, y)
    assert len(optimizer.ask()) == 1


def seconds(propose, name, sizes, seed):
    dimension, _, functions, costs = SEARCHES[name]
    designs = [qmc.LatinHypercube(dimension, seed=seed + size).random(size) for size in sizes]
    levels, start = [(x, f(x)) for x, f in zip(designs, functions, strict=True)], time.process_time()
    propose(levels, costs)
    return time.process_time() - start


def main():
    warnings.simplefilter("ignore")
    print("| Problem | Runs | krigflow | BoTorch | Ratio |\n|---|---|---|---|---|")
    for name, *sizes in CASES:
        times = [[seconds(one, name, sizes, seed) for one in (our_proposal, entropy_proposal)] for seed in range(6)]
        ours, theirs = np.median(times[1:], axis=0)  # the first pays for imports
        print(f"| {name} | {sizes[0]}, {sizes[1]} | {ours:.2g} | {theirs:.2g} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
