"""What the workflow adds to a simulator's own time: a round's overhead, and a launch with nothing to do.

python benchmarks/rounds.py
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from krigflow.rounds.campaign import Campaign
from krigflow.storage.store import Outcome, Run
from krigflow.study.files import load_study

SOLVER = """
from math import cos, sin

def solve(p):
    return {"y": sin(9 * p["a"]) * cos(7 * p["b"]) + sin(8 * p["c"] * p["d"]) + p["a"] * p["d"]}
"""
DESIGN, ROUNDS, RECORDED = 10, 12, 200


def write_study(folder, budget, batch=1):
    (folder / "solver.py").write_text(SOLVER)
    study = {
        "inputs": {name: {"bounds": [0, 1]} for name in "abcd"},
        "outputs": {"y": {}},
        "fidelities": [{"name": "top", "simulator": {"python": "solver.py:solve"}, "runs": DESIGN}],
        "optimize": {"minimize": "y", "budget": budget, "batch": batch},
    }
    (folder / "study.yaml").write_text(json.dumps(study))
    return Campaign(load_study(folder / "study.yaml"))


def launch(folder, *stage):
    """Seconds on the clock and on the CPU, and what the launch printed."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    words = [sys.executable, "-m", "krigflow", "run", "study.yaml", *stage, "--cores", "2"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter() - start, sum(after[:2]) - sum(before[:2])]), done.stdout + done.stderr


def round_overhead(folder, batch):
    """A launch of many rounds less a launch of one, by the round. The simulator takes microseconds."""
    seconds, rounds = [], []
    for total in (0, 1, 2 + ROUNDS):
        store = write_study(folder, DESIGN + batch * total, batch).store
        before = len(store.rounds("optimize"))
        seconds.append(launch(folder, "optimize")[0])
        rounds.append(len(store.rounds("optimize")) - before)
        if not total:
            launch(folder, "surrogate")  # so that neither timed launch fits the design
    return (seconds[2] - seconds[1]) / (rounds[2] - rounds[1])


def idle_launch(folder):
    """The best of three, with rounds of random runs put straight into the store."""
    write_study(folder, DESIGN)
    launch(folder, "ingest")
    campaign, solver = write_study(folder, DESIGN + RECORDED), {}
    exec(SOLVER, solver)
    for x in np.random.default_rng(0).random((RECORDED, 4)).tolist():
        run = Run.proposed("top", "1", dict(zip("abcd", x, strict=True)))
        campaign.store.add_round("optimize", [run])
        campaign.store.add_outcome(run, Outcome("finished", solver["solve"](run.inputs), campaign.fingerprints["top"]))
    launch(folder)
    launches = [launch(folder) for _ in range(3)]
    assert all("Nothing to be done" in output for _, output in launches)
    return np.min([seconds for seconds, _ in launches], axis=0)


if __name__ == "__main__":
    print("| Seconds for | Clock | CPU | Target |\n|---|---|---|---|")
    for name, measure, target in [
        ("a round, `batch: 1`", lambda folder: round_overhead(folder, 1), 3),
        ("a round, `batch: 2`", lambda folder: round_overhead(folder, 2), 3),
        (f"a launch with nothing to do, after {RECORDED} rounds", idle_launch, 5),
    ]:
        with tempfile.TemporaryDirectory() as folder:
            clock, cpu = measure(Path(folder))
        print(f"| {name} | {clock:.2f} | {cpu:.2f} | {target} |", flush=True)
