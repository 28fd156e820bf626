"""No finished run is lost or repeated. benchmarks/durability.py does the same to the whole workflow."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

import pytest
from filelock import Timeout

from krigflow.errors import KrigflowError
from krigflow.storage.store import Outcome

JOB = """
from krigflow.rounds.campaign import Campaign
from krigflow.study.files import load_study
from krigflow.workflow.simulation import simulate
campaign = Campaign(study := load_study("study.yaml"))
print(flush=True)
simulate(study, study.top, {run.id: campaign.store.events(run) for run in campaign.due("design")})
"""
COUNTED = 'echo "$1" >>../../../calls; echo "y $1" >out.txt\n'
GATED = f"touch ../../../began; while [ ! -e ../../../gate ]; do sleep 0.02; done; {COUNTED}"


def start_job(rig):
    job = subprocess.Popen([sys.executable, "-c", JOB], cwd=rig.study.folder, stdout=subprocess.PIPE)
    with job.stdout:
        job.stdout.readline()
    return job


def calls(rig):
    return Counter(map(float, (rig.study.store_folder / "calls").read_text().split()))


def kill_job_in_a_run(rig):
    job, began = start_job(rig), rig.study.store_folder / "began"
    while not began.exists():
        assert job.poll() is None
        time.sleep(0.02)
    job.kill()
    job.wait()


def test_a_run_outlives_its_job_under_its_lock_and_is_harvested(rig):
    rig.script(GATED)
    (run,), store = rig.propose(0.5), rig.campaign.store
    kill_job_in_a_run(rig)
    try:
        with pytest.raises(Timeout):
            store.lock(run.id).acquire(blocking=False)
    finally:
        (store.folder / "gate").touch()
    assert rig.simulate()[0].outputs == {"y": 0.5}
    assert calls(rig) == {0.5: 1} and store.attempts(run) == 1


def test_an_orphan_still_has_its_timeout(rig):
    rig.script(GATED)
    rig.simulator["timeout"] = 1
    (run,) = rig.propose(0.5)
    kill_job_in_a_run(rig)
    assert "timeout" in rig.simulate()[0].message and rig.campaign.store.attempts(run) == 1


def test_two_jobs_at_once_killed_at_random_make_each_run_once(rig):
    rig.script(f"sleep 0.02; {COUNTED}")
    values, rng = [index / 64 for index in range(40)], random.Random(0)
    rig.propose(*values)
    for _ in range(3):
        for job in [start_job(rig), start_job(rig)]:
            time.sleep(rng.uniform(0, 0.3))
            job.kill()
            job.wait()
    assert [outcome.outputs["y"] for outcome in rig.simulate()] == values
    assert calls(rig) == Counter(values)


def test_a_retry_is_a_new_attempt_that_reads_nothing_of_the_last(rig):
    rig.script("[ -e ../1/out.txt ] && exit 0; echo 1 >out.txt; exit 1")
    (run,) = rig.propose(0.5)
    assert "status 1" in rig.simulate()[0].message
    rig.campaign.store.add_outcome(run, Outcome())
    assert "wrote no {results}" in rig.simulate()[0].message


def test_an_event_that_is_lost_with_its_copy_is_rebuilt_from_the_attempt(rig):
    rig.script(COUNTED)
    rig.simulator["keep"] = []
    (run,) = rig.propose(0.5)
    before = rig.simulate()
    for path in rig.study.store_folder.rglob(f"{run.id}.0.json"):
        os.truncate(path, 30)
    assert rig.simulate() == before and calls(rig) == {0.5: 1}
    assert [path.stat().st_size for path in rig.study.store_folder.glob("damaged/events/*")] == [30]


def test_a_solver_that_finds_no_room_is_interrupted(rig):
    rig.script(f"[ -e ../2 ] || LC_ALL=C cat parameters.json >/dev/full || exit 1; {COUNTED}")
    rig.propose(0.5)
    with pytest.raises(KrigflowError, match="disk or the quota filled"):
        rig.simulate()
    assert rig.campaign.runs[0].status == "pending"
    assert rig.simulate()[0].status == "finished"


@pytest.mark.parametrize(("text", "made"), [("y 0.5\\n", 1), ("y 0.", 2)])
def test_a_disk_that_fills_as_a_run_ends_repeats_it_only_if_its_results_were_cut(rig, text, made):
    namespace = ["unshare", "--mount", "--map-root-user", "sh", "-ec"]
    with suppress(FileNotFoundError):
        if not subprocess.run([*namespace, 'mount -t tmpfs none "$0"', rig.folder]).returncode:
            namespace.append(
                'mount -t tmpfs -o size=1m none disk; cp -r runs/rig/* disk; "$0" -c "$1" && exit 1;'
                ' rm disk/filler; "$0" -c "$1"; cp -r disk/* runs/rig'
            )
    if namespace[-1] == "-ec":
        pytest.skip("a small disk cannot be mounted here")
    fill = f'[ -e ../2 ] || {{ printf "{text}" >out.txt; cat /dev/zero >../../../filler 2>/dev/null; true; }}'
    rig.script(COUNTED + fill)
    (run,), rig.keys["store"] = rig.propose(0.5), "disk"
    rig.study.store_folder.mkdir()
    done = subprocess.run([*namespace, sys.executable, JOB], cwd=rig.folder, capture_output=True, text=True)
    assert done.returncode == 0 and "Free some" in done.stderr, done.stderr
    del rig.keys["store"]
    assert rig.campaign.runs[0].outcome.outputs == {"y": 0.5} and calls(rig) == {0.5: made}
    assert json.loads((rig.campaign.store.attempt(run, 1) / ".krigflow/end.json").read_text())["full"]


def test_a_mended_simulator_resumes_after_an_interruption(rig):
    rig.script("exit 1")
    rig.propose(0.25, 0.5)
    rig.simulate()
    rig.script(f"[ $1 = 0.5 -a ! -e ../3 ] && kill -{signal.SIGKILL:d} $$; {COUNTED}")
    with pytest.raises(KrigflowError, match="killed from outside"):
        rig.simulate()
    rig.check()
    assert [outcome.status for outcome in rig.simulate()] == ["finished"] * 2
