"""The unweighting efficiency of Sherpa's own integrator, and of krigflow on the same process. Build the bridge first.

python benchmarks/sherpa.py [--processes jets W+1 ...] [--methods sherpa auto ...] [--train-calls 1e6] [--log FILE]

An efficiency is the mean weight over the median of the maxima of replicas of 20,000 weights, zeros included. Sherpa's
weights are those of uniform points through its optimised channels and grids. Of krigflow's training calls, Sherpa's
optimisation first gets the share `--warm`. A process that ends in "c" has its colours learned.
"""

import argparse
import json
import os
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

import numpy as np
from integral_peers import efficiency

import krigflow as kf
from krigflow.simulators.pipes import Piped

FOLDER = Path(__file__).parents[1] / "examples" / "sherpa"
BOSONS = {
    "W+": "LEPTON1:=-11 LEPTON2:=12",
    "W-": "LEPTON1:=11 LEPTON2:=-12",
    "Z": "LEPTON1:=11 LEPTON2:=-11 MU:=91.1876",
}
# The bridge's arguments, and the most colour lines.
CARDS = {"jets": ("jets.dat", 2)} | {
    f"{boson}{jets}": (f"boson.dat {tags} NJETS:={jets}", jets + 1)
    for jets in range(4)
    for boson, tags in BOSONS.items()
}


def sherpa(card, train_calls, calls):
    rng = np.random.default_rng(0)
    with Piped(f"./bridge {card} --optimise={train_calls}", FOLDER) as f:
        sizes = np.diff(np.r_[0:calls:10_000, calls])
        weights = np.concatenate([f(rng.random((size, f.dimension)))["value"].copy() for size in sizes])
    return weights.mean(), weights.std() / np.sqrt(calls), efficiency(weights)


def ours(card, lines, method, train_calls, calls, warm):
    """`lines` is how many colour lines are learned."""
    counts = [count for free in range(1, lines + 1) for count in (free, 3) if count > 1]
    first = int(warm * train_calls)
    with Piped(f"./bridge {card} --optimise={first} {'--learn-colour' * bool(lines)}", FOLDER) as f:
        bounds = [{"choices": list(range(count))} for count in counts] + [(0, 1)] * (f.dimension - len(counts))
        found = kf.integrate(f, bounds, train_calls=train_calls - first, calls=calls, method=method, seed=0)
    return found.value, found.error, found.efficiency


def trial(case):
    process, method, *settings = case
    (card, lines), start = CARDS[process.removesuffix("c")], time.monotonic()
    found = (
        sherpa(card, *settings) if method == "sherpa" else ours(card, lines * (process[-1] == "c"), method, *settings)
    )
    figures = dict(zip(("value", "error", "efficiency"), map(float, found), strict=True))
    return {"case": case, **figures, "seconds": time.monotonic() - start}


def summarise(trials):
    own = {one["case"][0]: one["efficiency"] for one in trials if one["case"][1] == "sherpa"}
    print("| Process | Method | Cross section, pb | Efficiency | Gain | Seconds |\n" + "|---" * 6 + "|")
    for one in trials:
        process, method, *_ = one["case"]
        base = method != "sherpa" and own.get(process.removesuffix("c"))
        gain = f"{one['efficiency'] / base:.1f}" if base else ""
        figures = f"{one['value']:.1f} +- {one['error']:.1f} | {one['efficiency']:.2%} | {gain} | {one['seconds']:.0f}"
        print(f"| {process} | {method} | {figures} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    names = [name + colour for name in CARDS for colour in ("", "c")]
    parser.add_argument("--processes", nargs="+", default=["jetsc", *CARDS], choices=names, metavar="NAME")
    parser.add_argument("--methods", nargs="+", default=["sherpa", "auto"], help="sherpa, or kf.integrate's")
    parser.add_argument("--train-calls", type=float, default=1e6)
    parser.add_argument("--calls", type=float, default=4e5)
    parser.add_argument("--warm", type=float, default=0.2)
    parser.add_argument("--log", type=Path, default=Path(os.devnull), help="a file of trials, to add to or go on from")
    options = parser.parse_args()
    calls = int(options.train_calls), int(options.calls)
    cases = dict.fromkeys(
        (process.removesuffix("c"), method, *calls) if method == "sherpa" else (process, method, *calls, options.warm)
        for process in options.processes
        for method in options.methods
    )
    with options.log.open("a+") as log:
        log.seek(0)
        trials = {tuple(one["case"]): one for one in map(json.loads, log)}
        for case in cases:
            if case not in trials:
                trials[case] = trial(case)
                print(json.dumps(trials[case]), file=log, flush=True)
    summarise([trials[case] for case in cases])


if __name__ == "__main__":
    main()
