"""kf.fit beside its peers: error, coverage, predictive density and fit time, on one thread.

python benchmarks/surrogates.py [--seeds 20] [--methods krigflow smt ...] [--problems borehole ...]
"""

import argparse
import json
import logging
import os
import time
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import cache, partial
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

import numpy as np
from peers import METHODS
from problems import DATA, FURTHER, REAL, REFERENCE, draw
from scipy.stats import gmean

# Seeds given to a peer where a fit takes minutes. With none, it does not finish in reasonable time.
SLOW = {
    "smt": {"wing-500": 1, "wing-2000": 0, "windfarm": 0},
    "emukit_linear": {"wing-500": 0, "wing-2000": 0, "windfarm": 0, "hartmann3": 5, "branin": 10, "indentation": 10},
    "emukit_nargp": {"wing-500": 0, "wing-2000": 0, "windfarm": 10},
    "botorch": {"wing-500": 5, "wing-2000": 1, "windfarm": 5},
}


@cache
def warmed(method):
    """The method, with its imports and first-call costs paid."""
    warnings.simplefilter("ignore")
    logging.disable()
    METHODS[method](draw("forrester", 1000, DATA)[0])
    return METHODS[method]


def trial(case, data):
    problem, method, seed = case
    levels, (x, y) = draw(problem, seed, data)
    with redirect_stdout(None):
        fit = warmed(method)
        np.random.seed(seed)  # noqa: NPY002 - the peers draw from the global state
        try:
            start = time.process_time()
            predict = fit(levels)
            seconds = time.process_time() - start
            mean, variance = predict(x)
        except (ValueError, RuntimeError):
            return None
    variance = np.maximum(variance, 1e-16 * y.var())
    squares = (mean - y) ** 2
    return {
        "problem": problem,
        "method": method,
        "seed": seed,
        "error": np.sqrt(squares.mean() / y.var()),
        "coverage": np.mean(squares <= 1.96**2 * variance),
        "density": -np.mean(squares / variance + np.log(2 * np.pi * variance / y.var())) / 2,
        "seconds": seconds,
    }


def summarise(trials):
    """Medians over seeds, but the mean coverage; then krigflow over each peer, on the seeds that both ran."""
    found = defaultdict(lambda: defaultdict(dict))
    for one in trials:
        found[one["problem"]][one["method"]][one["seed"]] = one

    def typical(runs, key, seeds=None):
        return (np.mean if key == "coverage" else np.median)([runs[seed][key] for seed in seeds or runs])

    methods = [method for method in METHODS if any(method in row for row in found.values())]
    print(f"| Problem | {' | '.join(methods)} | Error over the best | Time over the fastest |")
    print("|---" * (len(methods) + 3) + "|")
    ratios = defaultdict(dict)
    for problem, row in found.items():
        keys = {"error": ".2g", "coverage": ".2f", "density": ".2g", "seconds": ".2g"}
        cells = [" / ".join(f"{typical(row[m], key):{keys[key]}}" for key in keys) if m in row else "" for m in methods]
        peers, ours = {name: runs for name, runs in row.items() if name != "krigflow"}, row.get("krigflow")
        if ours and peers:
            errors, times = (
                {name: typical(ours, key, runs.keys() & ours) / typical(runs, key) for name, runs in peers.items()}
                for key in ("error", "seconds")
            )
            cells += [f"{max(errors.values()):.2f}", f"{max(times.values()):.3f}"]
            for name, ratio in (errors | {"the best on each problem": max(errors.values())}).items():
                ratios[name][problem] = ratio
        print(f"| {problem} | {' | '.join(cells)} |")
    print()
    for name, values in ratios.items():
        others = [ratio for problem, ratio in values.items() if problem != "sine-squared"]
        print(f"Error over {name}: {gmean(list(values.values())):.2f}; without sine-squared, {gmean(others):.2f}")
    for method in methods:
        rows = [row[method] for row in found.values() if method in row]
        coverage, density = ([typical(runs, key) for runs in rows] for key in ("coverage", "density"))
        print(f"{method}: coverage {np.mean(coverage):.3f}, least {min(coverage):.2f}; density {np.mean(density):.3g}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=METHODS)
    parser.add_argument("--problems", nargs="+", default=[*REFERENCE, *REAL], choices=[*REFERENCE, *REAL, *FURTHER])
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of published data sets")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--save", type=Path, help="a file for every trial, as JSON")
    options = parser.parse_args()
    cases = [
        (problem, method, seed)
        for problem in options.problems
        for method in options.methods
        for seed in range(min(options.seeds, SLOW.get(method, {}).get(problem, options.seeds)))
        if problem not in REAL or options.data.is_dir()
    ]
    with ProcessPoolExecutor(options.processes) as pool:
        trials = list(filter(None, pool.map(partial(trial, data=options.data), cases)))
    print(f"{len(cases) - len(trials)} of {len(cases)} fits failed. Cells: error / coverage / log density / seconds.\n")
    if options.save:
        options.save.write_text(json.dumps(trials))
    summarise(trials)


if __name__ == "__main__":
    main()
