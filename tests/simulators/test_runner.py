import fcntl
import json
import os
import select
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from krigflow.errors import KrigflowError
from krigflow.simulators.runner import Runner, explain_failure
from krigflow.study.files import load_study

SOLVER = """\
import fcntl, json, os, signal, sys, time

def linger():
    "Start a process that holds a lock for as long as it lives."
    lock = open("lock", "w")
    fcntl.flock(lock, fcntl.LOCK_EX)
    if not os.fork():
        time.sleep(20)
        open("survived", "w").close()
        os._exit(0)

def run(inputs):
    print("solving")
    act = inputs["act"]
    if act in ("hang", "abandon", "cancel", "orphan"): linger()
    if act == "orphan": os.kill(os.getppid(), signal.SIGKILL), time.sleep(20)
    if act == "cancel": os.kill(int(os.environ["JOB"]), int(os.environ["SIGNAL"]))
    if act in ("hang", "cancel"): time.sleep(20)
    if act == "abandon": os._exit(3)
    if act == "raise": raise ArithmeticError("diverged")
    if act == "exit": sys.exit(0)
    if act == "crash": os.kill(os.getpid(), signal.SIGUSR1)
    if act == "killed": os.kill(os.getpid(), signal.SIGKILL)
    if act.startswith("return "): return json.loads(act[7:])
    v = inputs["v"]
    return {"y": sum(v) * inputs["gain"], "w": v, "act": "echo", "heard": act, "v is": type(v).__name__,
            "pid": os.getpid()}

if __name__ == "__main__":
    results = run(json.load(open(sys.argv[1])))
    json.dump(results, open(sys.argv[2].removeprefix("--out="), "w"))
"""
CALLS = {
    "function": {"python": "my solver.py:run"},
    "command": {"command": f"{shlex.quote(sys.executable)} -S 'my solver.py' {{parameters}} --out={{results}}"},
}
both = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "l'étude $HOME; two"
    folder.mkdir()
    (folder / "my solver.py").write_text(SOLVER)
    (folder / "v.csv").touch()
    return folder


def runner(folder, call, lacks=(), **keys):
    study = {
        "inputs": {"act": {"choices": ["a", "b"]}, "v": {"size": 2, "samples": "v.csv"}},
        "outputs": {"y": {}, "w": {"size": 2}},
        "fidelities": [{"name": "fine", "lacks": lacks, "simulator": call | {"constants": {"gain": 10}} | keys}],
    }
    (folder / "study.yaml").write_text(json.dumps(study))
    study = load_study(folder / "study.yaml")
    return Runner(study, study.fidelities[0])


def inputs(act="solve"):
    return {"act": act, "v": [0.25, 1.0]}


def assert_nothing_survives(folder):
    with (folder / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
    assert not (folder / "survived").exists()


@both
def test_inputs_and_constants_arrive_as_values(folder, call, monkeypatch):
    monkeypatch.chdir(folder)
    text = "$(echo a) `echo b`; {results} 'é\""
    with runner(folder, call) as level:
        outcome = level.run(inputs(text), Path("run 1"))
    assert (outcome.status, outcome.message, outcome.fingerprint) == ("finished", "", level.fingerprint)
    assert [outcome.outputs[name] for name in ("y", "w", "heard")] == [12.5, [0.25, 1], text]
    assert outcome.outputs["v is"] == ("ndarray" if "python" in call else "list")
    assert "act" not in outcome.outputs
    assert (folder / "run 1" / "log.txt").read_text() == "solving\n"


@both
def test_a_failure_costs_one_run_and_says_why(folder, call):
    failures = {
        "raise": "ArithmeticError: diverged",
        "crash": f"status -{signal.SIGUSR1}",
        "exit": "status 1" if "python" in call else "wrote no {results}",
        "return 1.5": "not a dict",
        'return {"Y": 1}': 'gave no "y", only: Y',
        'return {"y": NaN, "w": [1, Infinity]}': '"y" is not finite; "w" is not finite',
        'return {"y": [1, 2], "w": 1}': '"y" has shape (2,)',
        'return {"y": "high", "w": [1, [2]]}': '"y" is not numeric; "w" is not numeric',
    }
    with runner(folder, call) as level:
        for index, (act, message) in enumerate(failures.items()):
            outcome = level.run(inputs(act), folder / str(index))
            assert (outcome.status, outcome.outputs) == ("failed", {})
            assert message in explain_failure(outcome, folder / str(index))
        partial = level.run(inputs('return {"y": null, "w": [[1], [2]]}'), folder / "partial")
    assert (partial.status, partial.outputs, partial.message) == ("finished", {"w": [1, 2]}, '"y" is not finite')


@both
@pytest.mark.parametrize(("act", "timeout", "message"), [("hang", 1, "timeout of 1 s"), ("abandon", None, "status 3")])
def test_a_timeout_or_crash_ends_all_that_the_run_started(folder, call, act, timeout, message):
    with runner(folder, call, timeout=timeout) as level:
        outcome = level.run(inputs(act), folder / "1")
        assert outcome.status == "failed" and message in outcome.message
        assert_nothing_survives(folder / "1")


@both
def test_a_run_whose_supervisor_is_killed_is_ended_too(folder, call):
    with runner(folder, call) as level:
        with pytest.raises(KrigflowError, match="killed from outside"):
            level.run(inputs("orphan"), folder / "1")
        assert_nothing_survives(folder / "1")
        assert level.run(inputs(), folder / "2").status == "finished"


@both
def test_a_run_killed_from_outside_has_no_outcome(folder, call):
    with runner(folder, call) as level:
        with pytest.raises(KrigflowError, match="killed from outside"):
            level.run(inputs("killed"), folder / "1")
        assert level.run(inputs(), folder / "2").status == "finished"


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGTERM, 128 + signal.SIGTERM), (signal.SIGINT, -signal.SIGINT)]
)
def test_a_cancelled_job_takes_its_simulator_along(folder, number, status):
    runner(folder, CALLS["command"])
    job = f"""\
import os, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.update(JOB=str(os.getpid()), SIGNAL="{number:d}")
from pathlib import Path
from krigflow.simulators.runner import Runner
from krigflow.study.files import load_study
study = load_study("study.yaml")
with Runner(study, study.fidelities[0]) as level:
    level.run({inputs("cancel")}, Path("1"))
"""
    assert subprocess.run([sys.executable, "-c", job], cwd=folder).returncode == status
    assert_nothing_survives(folder / "1")


def test_a_function_is_loaded_once_and_again_if_its_process_dies(folder):
    with runner(folder, CALLS["function"]) as level:
        first, second = (level.run(inputs(), folder / name).outputs["pid"] for name in "12")
        assert first == second
        with os.fdopen(os.pidfd_open(first)) as ended:
            os.kill(first, signal.SIGKILL)
            select.select([ended], [], [])
        assert level.run(inputs(), folder / "3").outputs["pid"] != first


def test_a_level_neither_gets_nor_gives_what_it_lacks(folder):
    with runner(folder, CALLS["function"], lacks=["v", "w"]) as level:
        assert level.run(inputs('return {"y": 1, "w": [0, 0]}'), folder / "1").outputs == {"y": 1}
    assert list(json.loads((folder / "1" / "parameters.json").read_text())) == ["act", "gain"]


@pytest.mark.parametrize(
    ("call", "message"),
    [({"python": "my solver.py:walk"}, 'cannot load "walk"'), ({"command": "./v.csv"}, "v.csv: cannot be started")],
)
def test_a_simulator_that_cannot_start_is_no_failed_run(folder, call, message):
    with runner(folder, call) as level, pytest.raises(KrigflowError, match=message):
        level.run(inputs(), folder / "1")


def test_a_simulator_edited_while_in_use_stops(folder):
    with runner(folder, CALLS["function"]) as level, pytest.raises(KrigflowError, match="in use: my solver"):
        (folder / "my solver.py").write_text(SOLVER + "# edited")
        level.run(inputs(), folder / "1")
