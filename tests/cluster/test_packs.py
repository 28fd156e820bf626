"""Which runs share a job, and what the job asks for."""

import os

import pytest

from krigflow.errors import KrigflowError
from krigflow.storage.store import Run
from krigflow.workflow.packs import minutes, share
from krigflow.workflow.ranks import prepare_ranks, remember_allocation

RUNS = [Run.proposed(level, "1", {"a": k}) for level, count in [("low", 10), ("high", 2)] for k in range(count)]


def sizes(campaign, cores=None, together=False):
    packs = share(campaign, RUNS, cores, together)
    assert {name for pack in packs for name in pack.runs} == {run.id for run in RUNS}
    return [len(pack.runs) for pack in packs]


def test_cheap_runs_share_a_job_and_dear_ones_do_not(bench, campaign_of):
    assert sizes(campaign_of()) == [1, 1, 4, 3, 3]
    bench.low["cost"] = 1e-6
    assert sizes(campaign_of()) == [1, 1, 10]
    assert sizes(campaign_of(), cores=2) == [1, 1, 5, 5]
    bench.high["resources"] = {"pack": 2}
    assert sizes(campaign_of()) == [2, 10]


def test_a_pack_asks_for_no_more_time_than_an_hour_or_the_longest_run(bench, campaign_of):
    bench.low |= {"cost": 1e-6, "resources": {"runtime": 30}}
    assert sizes(campaign_of()) == [1, 1, 2, 2, 2, 2, 2]
    bench.high["resources"] = {"runtime": 150}
    assert sizes(campaign_of()) == [1, 1, 5, 5]


def test_time_comes_from_the_runtime_or_the_timeout_and_is_never_guessed(bench, campaign_of):
    assert minutes(campaign_of().study.top, 3) is None
    bench.high["simulator"]["timeout"] = 90
    assert minutes(campaign_of().study.top, 3) == 7
    bench.high["resources"] = {"runtime": 10}
    assert minutes(campaign_of().study.top, 3) == 30


def test_one_machine_gets_as_many_jobs_as_fit_it(bench, campaign_of):
    bench.high |= {"simulator": {"command": "true"}, "resources": {"tasks": 2, "threads": 2}}
    assert sizes(campaign_of(), cores=4, together=True) == [2, 10, 10, 10, 10]


@pytest.mark.parametrize(
    ("resources", "message"),
    [
        ({"gpu_model": "a100"}, r"resources.gpu_model: .* Add `gpu: 1`"),
        ({"nodes": 2}, r"resources.nodes: .* Raise `tasks`"),
        ({"partition": "long jobs"}, r"resources.partition: .* one word"),
        ({"account": "--help"}, r"resources.account: .* one word"),
    ],
)
def test_impossible_resources_are_named(bench, campaign_of, resources, message):
    bench.high["resources"] = resources
    with pytest.raises(KrigflowError, match=rf"study.yaml, line \d+, fidelities\[1\].{message}"):
        campaign_of()


def test_ranks_get_their_own_threads_and_the_whole_allocation(monkeypatch):
    monkeypatch.setattr(os, "environ", {"SLURM_NODELIST": "n[1-2]"})
    remember_allocation()
    del os.environ["SLURM_NODELIST"]
    remember_allocation()
    prepare_ranks({"mpi": 1, "tasks": 2, "cpus_per_task": 3})
    assert [os.environ[name] for name in ("SLURM_NODELIST", "SRUN_CPUS_PER_TASK")] == ["n[1-2]", "3"]
