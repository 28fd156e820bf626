"""One slow run does not stall the rest."""

import re
from types import SimpleNamespace

import pytest

from krigflow.storage.store import Outcome, Run
from krigflow.workflow import loop
from krigflow.workflow.packs import Pack
from krigflow.workflow.plan import Plan


class Launch:
    """Plays Snakemake, the jobs and the clock to a search whose design is over."""

    leads = True

    def __init__(self, bench, campaign_of, monkeypatch, cores=4, **search):
        bench.study |= {"fidelities": [bench.high], "optimize": {"minimize": "y", "budget": 20} | search}
        self.cores, self.ended, self.jobs, self.now, self.count = cores, set(), {}, 1.0, 0
        monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: self.now))
        self.plan = Plan(campaign_of().study, self)
        self.store = self.plan.campaign.store
        for run in self.propose(3, "design"):
            self.finish(run)

    def passed(self, step):
        return step in self.ended

    def job_id(self, output):
        return self.jobs.get(output)

    def restart(self):
        self.plan = Plan(self.plan.study, self)
        self.plan.orphans.sweep(self.plan.campaign)

    def propose(self, count, stage="optimize"):
        self.count += count
        runs = [Run.proposed("high", "1", {"a": 1 / (self.count + k), "b": 1 / self.count}) for k in range(count)]
        self.store.add_round(stage, runs)
        return runs

    def finish(self, run):
        self.store.add_outcome(run, Outcome("finished", {"y": 1.0}, self.plan.campaign.fingerprints["high"]))

    def steps(self, kind=""):
        return [step for step in self.plan.await_search() if f"/steps/{kind}" in step]

    def kinds(self):
        return sorted(step.split("/")[3] for step in self.steps())

    def pack(self, run):
        packs = (Pack.read(self.plan.results, step.split("/landed/")[1]) for step in self.steps("landed"))
        return next(pack for pack in packs if run.id in pack.runs)

    def land(self, run):
        landing = self.pack(run).landing
        self.finish(run)
        self.ended.add(landing)

    def end(self, kind):
        (step,) = self.steps(kind)
        self.now += float(step.split("/")[-2]) if kind == "pause" else 0
        self.ended.add(step)


@pytest.fixture
def launch(bench, campaign_of, monkeypatch):
    return lambda **search: Launch(bench, campaign_of, monkeypatch, **search)


@pytest.mark.parametrize("search", [{"batch": 1}, {"batch": 3, "patience": None}])
def test_a_round_that_waits_for_all_is_one_checkpoint(launch, search):
    one = launch(**search)
    one.propose(3)
    assert one.kinds() == ["propose"]
    assert len(one.plan.search.receipts) == 3


def test_a_free_place_waits_for_the_patience_and_no_longer(launch):
    one = launch(batch=3)
    quick, later, slow = one.propose(3)
    assert one.kinds() == ["landed"] * 3
    landing = one.pack(slow).landing
    one.land(quick)
    one.end("pause")
    one.land(later)
    while not one.steps("propose"):
        one.end("pause")
    assert one.now == pytest.approx(11, abs=0.11)
    assert one.plan.search.receipts == []
    one.propose(2)
    assert one.steps("landed") == [landing]
    one.end("propose")
    assert one.kinds() == ["landed"] * 3
    assert landing in one.steps()


def test_runs_that_end_together_wait_for_nothing(launch):
    one = launch(batch=2, patience=3600, budget=5)
    for run in one.propose(2):
        one.land(run)
    assert one.kinds() == ["propose"]
    one.end("propose")
    assert one.steps() == []


def test_a_pause_that_is_left_over_starts_no_round(launch):
    one = launch(batch=2)
    for run in one.propose(2):
        one.land(run)
    assert one.kinds() == ["pause", "propose"]
    one.plan.settings.standing(one.plan.campaign).record([])
    one.end("propose")
    one.end("pause")
    assert one.steps() == []


@pytest.mark.parametrize("budget", [5, 20], ids=["spent", "converged"])
def test_the_end_of_a_search_waits_for_the_runs_under_way(launch, budget):
    one = launch(batch=2, patience=0, budget=budget)
    quick, slow = one.propose(2)
    one.land(quick)
    if budget > 5:
        assert one.kinds() == ["landed", "propose"]
        one.plan.settings.standing(one.plan.campaign).record([])
        one.end("propose")
    assert one.steps() == [one.pack(slow).landing]
    one.land(slow)
    assert one.kinds() == ["propose"]


def test_runs_that_a_job_leaves_go_to_the_round_and_not_to_another_job(launch):
    one = launch(batch=2)
    one.propose(2)
    one.ended.update(one.steps())
    assert one.kinds() == ["propose"]


def test_a_restart_leaves_runs_to_the_jobs_that_have_them(launch, program, monkeypatch):
    monkeypatch.setenv("KRIGFLOW_SCHEDULER", "slurm")
    one = launch(batch=3, cores=None)
    queued, locked, lost = one.propose(3)
    first = one.pack(queued)
    one.jobs = {first.receipt: "7"}
    one.pack(lost).claim.write_text("8")
    program("squeue", "echo 7")
    one.restart()
    with one.store.lock(locked.id):
        assert one.kinds() == ["landed", "pause"]
        assert one.pack(lost) and first.file.exists()
    program("squeue", "exit 1")
    one.end("pause")
    assert one.kinds() == ["landed", "landed", "pause"]
    program("squeue", "")
    one.end("pause")
    assert one.kinds() == ["landed"] * 3
    (damaged := one.pack(lost).file).write_text("{")
    one.finish(queued)
    one.restart()
    assert not first.file.exists() and not damaged.exists()


def test_rounds_go_on_around_a_slow_run_on_another_gpu(held, program, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    program("nvidia-smi", "echo 'GPU 0: Mock (UUID: GPU-a)'; echo 'GPU 1: Mock (UUID: GPU-b)'")
    held.high["simulator"] = {"python": "held.py:one_slow", "constants": {"after": 3, "until": 6}}
    held.high["resources"] = {"gpu": 1}
    held.study["optimize"] = {"minimize": "y", "budget": 6, "batch": 2, "patience": 0.1}
    assert re.search(r"Provided resources: gpu\D+2", held.run("optimize"))
    assert [row["status"] for row in held.rows("history.csv")] == ["finished"] * 6
    assert len(held.calls()) == 6
    assert {(held.folder / name).read_text() for name in ("slow", "quick")} == {"0", "1"}


def test_a_job_that_fails_ends_the_launch_however_long_the_patience(held):
    with (held.folder / "held.py").open("a") as solver:
        solver.write("def dies(p):\n    return {'y': 1 + p['a']} if first('made') else os.kill(os.getpid(), 9)\n")
    held.table(held.high, [(0.1, 0.2), (0.5, 0.9), (0.8, 0.3)])
    held.high |= {"simulator": {"python": "held.py:dies"}, "runs": 0}
    held.study["optimize"] = {"minimize": "y", "budget": 9, "batch": 2, "patience": 1e6}
    assert "killed from outside" in held.run("optimize", fails=True)
    assert len(list((held.folder / "runs/bowl/events").iterdir())) == 1
