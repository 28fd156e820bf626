"""The cost, in top-level runs, at which each search first holds a top-level run within 1% of the optimum.

python benchmarks/searches.py [--seeds 10] [--methods krigflow smt_optim ...] [--problems branin ...] [--log FILE]
"""

import argparse
import logging
import os
import time
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout, suppress

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

import numpy as np
from scipy.stats import gmean
from search_peers import OURS, PEERS
from search_problems import REFERENCE, SEARCHES, Meter, Over
from trials import add_log, resumed

METHODS = OURS | PEERS


def trial(case):
    problem, method, seed = case
    warnings.simplefilter("ignore")
    logging.disable()
    meter, start = Meter(problem), time.process_time()
    try:
        with redirect_stdout(None), suppress(Over):
            METHODS[method](meter, seed)
    except (RuntimeError, ValueError) as error:
        print(f"{case} counts as a miss: it raised {error!r:.200}", flush=True)
    runs = np.bincount(meter.ranks, minlength=len(meter.costs)).tolist()
    return {"case": case, "cost": meter.result, "runs": runs, "seconds": time.process_time() - start}


def summarise(trials):
    found = defaultdict(lambda: defaultdict(list))
    for one in trials:
        found[one["case"][0]][one["case"][1]].append(one["cost"])
    methods = [method for method in METHODS if any(method in row for row in found.values())]
    print("Cells: the median cost / the geometric mean / the seeds that missed.\n")
    print(f"| Problem | {' | '.join(methods)} |\n" + "|---" * (len(methods) + 1) + "|")
    ratios = []
    for problem, row in found.items():
        budget = SEARCHES[problem].budget
        cells = [
            f"{np.median(c):.1f} / {gmean(c):.1f} / {np.sum(np.greater(c, budget))} of {len(c)}" if c else ""
            for c in (row.get(method) for method in methods)
        ]
        print(f"| {problem} | {' | '.join(cells)} |")
        if problem != "misleading" and "krigflow" in row and (peers := [row[name] for name in PEERS if name in row]):
            ratios.append([average(row["krigflow"]) / min(map(average, peers)) for average in (np.median, gmean)])
    if ratios:
        print("\nOver the best peer, misleading aside: {:.2f} by medians, {:.2f} by means.".format(*gmean(ratios)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--methods", nargs="+", default=["krigflow", "top_only", *PEERS], choices=METHODS)
    parser.add_argument("--problems", nargs="+", default=list(REFERENCE), choices=SEARCHES)
    parser.add_argument("--processes", type=int, default=1)
    add_log(parser)
    options = parser.parse_args()
    cases = [[p, m, seed] for seed in range(options.seeds) for p in options.problems for m in options.methods]
    with ProcessPoolExecutor(options.processes) as pool:
        summarise(resumed(trial, cases, options.log, pool.map))


if __name__ == "__main__":
    main()
