"""The unweighting efficiency of Sherpa's own integrator, and of krigflow on the same process. Build the bridge first.

python benchmarks/sherpa.py [--processes jets W+1 ...] [--methods sherpa auto ...] [--train-calls 1e6] [--log FILE]

An efficiency is the mean weight over the median of the maxima of replicas of 20,000 weights, zeros included. Sherpa's
weights are those of uniform points through its optimised channels and grids. krigflow keeps one of the beams' channels,
and leaves Sherpa unoptimised unless `--warm` gives that a share of the training calls.
A name that ends in "c" learns colours.
"""

import argparse
import os
import time
from pathlib import Path
from typing import NamedTuple

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

import numpy as np
from integral_peers import efficiency
from trials import add_log, resumed

import krigflow as kf

FOLDER = Path(__file__).parents[1] / "examples" / "sherpa"
BOSONS = {"W+": (-11, 12, 80.385), "W-": (11, -12, 80.385), "Z": (11, -11, 91.1876)}


class Process(NamedTuple):
    """The bridge's arguments for both sides, those for krigflow's alone, and the most colour lines."""

    card: str
    channel: str
    lines: int


PROCESSES = {"jets": Process("jets.dat", "", 2)} | {
    f"{boson}{jets}": Process(
        f"boson.dat LEPTON1:={first} LEPTON2:={second} MU:={mass} NJETS:={jets}",
        f"--beam-channel={'Simple_Pole_1' if jets else f'Resonance_{mass}'}_Uniform",
        jets + 1,
    )
    for jets in range(4)
    for boson, (first, second, mass) in BOSONS.items()
}


def sherpa(name, train_calls, calls):
    rng = np.random.default_rng(0)
    with kf.Piped(f"./bridge {PROCESSES[name].card} --optimise={train_calls}", FOLDER) as f:
        sizes = np.diff(np.r_[0:calls:10_000, calls])
        weights = np.concatenate([f(rng.random((size, f.dimension)))["value"].copy() for size in sizes])
    return weights.mean(), weights.std() / np.sqrt(calls), efficiency(weights)


def ours(name, method, train_calls, calls, warm):
    process, learned, first = PROCESSES[name.removesuffix("c")], name.endswith("c"), int(warm * train_calls)
    counts = [count for line in range(1, learned * process.lines + 1) for count in (line, 3) if count > 1]
    command = f"./bridge {process.card} {process.channel} --optimise={first} {'--learn-colour' * learned}"
    with kf.Piped(command, FOLDER) as f:
        bounds = [{"choices": list(range(count))} for count in counts] + [(0, 1)] * (f.dimension - len(counts))
        found = kf.integrate(f, bounds, train_calls=train_calls - first, calls=calls, method=method, seed=0)
    return found.value, found.error, found.efficiency


def trial(case):
    (name, method, *settings), start = case, time.monotonic()
    found = sherpa(name, *settings) if method == "sherpa" else ours(*case)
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
    names = [name + colour for name in PROCESSES for colour in ("", "c")]
    parser.add_argument(
        "--processes", nargs="+", default=[name + "c" for name in PROCESSES], choices=names, metavar="NAME"
    )
    parser.add_argument("--methods", nargs="+", default=["sherpa", "auto"], help="sherpa, or kf.integrate's")
    parser.add_argument("--train-calls", type=float, default=1e6)
    parser.add_argument("--calls", type=float, default=4e5)
    parser.add_argument("--warm", type=float, default=0)
    add_log(parser)
    options = parser.parse_args()
    calls = int(options.train_calls), int(options.calls)
    cases = dict.fromkeys(
        (process.removesuffix("c"), method, *calls) if method == "sherpa" else (process, method, *calls, options.warm)
        for process in options.processes
        for method in options.methods
    )
    summarise(resumed(trial, list(map(list, cases)), options.log))


if __name__ == "__main__":
    main()
