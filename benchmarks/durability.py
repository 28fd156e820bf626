"""Harm a campaign in every way that it must survive, and count the runs lost and repeated.

Usage: python benchmarks/durability.py [KILLS] [SEED]. Exits with an error if a run is lost or repeated.
The solver logs its own starts and ends, outside the store. Only processes of this campaign are killed.
"""

import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from krigflow.rounds.campaign import Campaign
from krigflow.study.files import load_study

SOLVER = """\
set -e
echo "start $1 $2 $3" >>"$4/calls"
sleep "$5"
awk -v a="$2" -v b="$3" -v bias="$6" 'BEGIN {
    printf "y %.17g\\n", (a - 0.3)^2 + (b - 0.6)^2 + sin(9 * a) / 9 + bias * b
}' >out.txt
echo "end $1 $2 $3" >>"$4/calls"
"""


class Trial:
    def __init__(self, folder: Path) -> None:
        self.folder, self.seen = folder, set[psutil.Process]()
        (folder / "solve.sh").write_text(SOLVER)
        (folder / "calls").touch()
        self.budget = 24.0

    def launch(self) -> psutil.Popen:
        def level(name: str, cost: float, runs: int, seconds: float, bias: float) -> dict:
            command = f"sh solve.sh {name} {{a}} {{b}} {{study}} {seconds} {bias}"
            return {"name": name, "cost": cost, "runs": runs, "simulator": {"command": command, "results": "out.txt"}}

        study = {
            "inputs": {"a": {"bounds": [0, 1]}, "b": {"bounds": [0, 1]}},
            "outputs": {"y": {}},
            "fidelities": [level("low", 0.2, 30, 0.3, 0.2), level("high", 1, 8, 1.5, 0)],
            "optimize": {"minimize": "y", "budget": self.budget, "batch": 2, "tolerance": 1e-300},
        }
        (self.folder / "study.yaml").write_text(json.dumps(study))
        words = [sys.executable, "-m", "krigflow", "run", "study.yaml", "optimize", "--cores", "2"]
        with (self.folder / "launches.log").open("a") as log:
            return psutil.Popen(words, cwd=self.folder, stdout=log, stderr=log)

    def calls(self, kind: str) -> Counter:
        lines = (line.split() for line in (self.folder / "calls").read_text().splitlines())
        return Counter((level, float(a), float(b)) for word, level, a, b in lines if word == kind)

    def processes(self, controller: psutil.Popen) -> list[psutil.Process]:
        """Those of a launch, and those that earlier launches left behind."""
        for process in [controller, *self.seen]:
            with suppress(psutil.NoSuchProcess):
                self.seen |= {process, *process.children(recursive=True)}
        return [process for process in self.seen if process.is_running()]

    def await_a_run(self, controller: psutil.Popen) -> None:
        started = self.calls("start").total()
        while controller.poll() is None and self.calls("start").total() == started:
            time.sleep(0.05)


def is_job(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        words = process.cmdline()
        return len(words) == 2 and words[1].endswith(".py") and ".snakemake" in words[1]
    return False


def kill_at_random(trial: Trial, kills: int, rng: random.Random) -> Counter:
    done, controller = Counter[str](), trial.launch()
    while done.total() < kills:
        kind = ("controller", "job", "tree")[done.total() % 3]
        if rng.random() < 0.7:
            trial.await_a_run(controller)
        time.sleep(rng.uniform(0, 3))
        if controller.poll() is not None:
            trial.budget += 4 * (controller.returncode == 0)
            controller = trial.launch()
            continue
        everyone = trial.processes(controller)
        jobs = list(filter(is_job, everyone))
        victims = {"controller": [controller], "job": rng.sample(jobs, min(len(jobs), 1)), "tree": everyone}[kind]
        for victim in victims:
            with suppress(psutil.NoSuchProcess):
                victim.kill()
        done[kind] += bool(victims)
        if kind != "job":
            controller.wait()
            controller = trial.launch()
    controller.wait()
    return done


def main(kills: int = 20, seed: int = 0) -> None:
    trial = Trial(Path(tempfile.mkdtemp(prefix="krigflow-durability-")))
    print(f"Working in {trial.folder}", flush=True)
    done = kill_at_random(trial, kills, random.Random(seed))
    print(f"kill -9: {dict(done)}", flush=True)

    truncated = [max(trial.folder.glob(f"runs/*/{kind}/*.json"), key=os.path.getmtime) for kind in ("events", "rounds")]
    for record, length in zip(truncated, (25, 0), strict=True):
        os.truncate(record, length)
    trial.budget += 2
    statuses = sorted(controller.wait() for controller in [trial.launch(), trial.launch()])
    print(f"Two records truncated, and two controllers at once: their statuses were {statuses}")

    campaign = Campaign(load_study(trial.folder / "study.yaml"))
    stored = {(run.level, run.inputs["a"], run.inputs["b"]) for run in campaign.select(status="finished")}
    starts, ends = trial.calls("start"), trial.calls("end")
    faults = {
        "lost": len(ends.keys() - stored),
        "repeated after finishing": ends.total() - len(ends),
        "failed or pending": len(campaign.runs) - len(stored),
    }
    print(f"{len(stored)} runs stored, costing {campaign.spent:g} of {trial.budget:g}")
    print(f"{starts.total() - ends.total()} attempts were cut short; {faults}")
    sys.exit(any(faults.values()) or statuses[0] != 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
