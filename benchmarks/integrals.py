"""`kf.integrate` beside MadNIS, vegas and Sobol points, each with a million calls to train and a million to estimate.

python benchmarks/integrals.py [--seeds 10] [--threads 1] [--methods krigflow madnis ...] [--problems ...] [--log FILE]

Each trial has a fresh process, so krigflow's training time includes loading TensorFlow and compiling.
"""

import argparse
import logging
import os
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from time import perf_counter

import numpy as np
from integral_peers import CALLS, PEERS, Outcome
from integral_problems import FURTHER, REFERENCE
from scipy.stats import gmean
from trials import add_log, resumed

PROBLEMS = REFERENCE | FURTHER


def krigflow(problem, seed, method="auto"):
    """Drawing starts with the first call of the integrand after the training's last."""
    from krigflow import integrate
    from krigflow.neural import hardware

    hardware.request(int(os.environ["OMP_NUM_THREADS"]), 0)
    ends = [(0, perf_counter())]

    def f(x):
        values = problem.f(x)
        ends.append((ends[-1][0] + len(x), perf_counter()))
        return values

    r = integrate(f, [(0, 1)] * problem.dimension, train_calls=CALLS, calls=CALLS, method=method, seed=seed)
    end, trained = perf_counter(), next(time for calls, time in ends if calls > r.train_calls)
    assert ends[-1][0] <= 2 * CALLS
    return Outcome(r.value, r.error, r.efficiency, trained - ends[0][1], end - trained)


OURS = {"krigflow": krigflow} | {
    f"krigflow-{m}": partial(krigflow, method=m) for m in ("mixture", "flow", "vegas", "foam")
}
METHODS = OURS | PEERS


def trial(case):
    problem, method, seed = case
    warnings.simplefilter("ignore")
    logging.disable()
    return {"case": case} | {
        key: float(value) for key, value in METHODS[method](PROBLEMS[problem], seed)._asdict().items()
    }


def summarise(trials):
    found = defaultdict(lambda: defaultdict(list))
    for one in trials:
        problem, method, _ = one["case"]
        row = one["value"] / PROBLEMS[problem].exact - 1, one["efficiency"], one["training"], one["drawing"]
        found[problem][method].append(row)
    methods = [method for method in METHODS if all(method in row for row in found.values())]
    table = {
        method: np.array(
            [
                [np.sqrt(np.mean(np.square(row[method])[:, 0])), *np.median(row[method], axis=0)[1:]]
                for row in found.values()
            ]
        )
        for method in methods
    }
    print("Cells: the RMS relative error / the median efficiency / seconds to train / seconds to draw.\n")
    print(f"| Problem | {' | '.join(methods)} |\n" + "|---" * (len(methods) + 1) + "|")
    for index, problem in enumerate(found):
        print(f"| {problem} |", *("{:.1e} / {:.2f} / {:.1f} / {:.2f} |".format(*table[m][index]) for m in methods))
    for method in (method for method in methods if method in OURS and "madnis" in table):
        errors = table[method][:, 0] / np.min([table[peer][:, 0] for peer in methods if peer in PEERS], axis=0)
        print(f"\n{method}: error over the best peer's {gmean(errors):.3f}, at worst {errors.max():.2f}.", end=" ")
        print(
            "Over MadNIS: efficiency {:.2f}, training {:.3f}, drawing {:.3f}.".format(
                *gmean(table[method] / table["madnis"])[1:]
            )
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--threads", default="1")
    parser.add_argument("--methods", nargs="+", default=["krigflow", *PEERS], choices=METHODS)
    parser.add_argument("--problems", nargs="+", default=list(REFERENCE), choices=PROBLEMS)
    add_log(parser)
    options = parser.parse_args()
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], options.threads))
    cases = [[p, m, seed] for seed in range(options.seeds) for p in options.problems for m in options.methods]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        summarise(resumed(trial, cases, options.log, pool.map))


if __name__ == "__main__":
    main()
