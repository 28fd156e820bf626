import os
import shutil
from pathlib import Path

import pytest

from krigflow.errors import KrigflowError

MODULES = Path("/usr/share/modules")
APPTAINER = """#!/bin/sh
printf '%s\\n' "$@" >apptainer.txt
while [ "$1" != --pwd ]; do shift; done
[ -s "$3" ] || { echo "FATAL: not an image"; exit 255; }
shift 3; INSIDE=7 exec "$@"
"""
MODULE = 'module() { shift; for name; do [ "$name" = solver/2 ] || return 1; done; export GAIN=2; }\n'


@pytest.fixture(params=["mock", "real"])
def modules(rig, request, monkeypatch):
    if request.param == "real" and not MODULES.is_dir():
        pytest.skip("Environment Modules is not installed (Debian's environment-modules)")
    rig.write("mock/init/bash", MODULE)
    rig.write("../modulefiles/solver/2", "#%Module\nsetenv GAIN 2\n")
    monkeypatch.setenv("MODULESHOME", str(MODULES if request.param == "real" else rig.folder / "mock"))
    monkeypatch.setenv("MODULEPATH", str(rig.folder.parent / "modulefiles"))
    rig.resources["modules"] = ["solver/2"]


@pytest.mark.skipif(not shutil.which("mpiexec"), reason="Open MPI is not installed (Debian's openmpi-bin)")
def test_tasks_are_mpi_ranks_with_the_level_s_threads(rig, monkeypatch):
    for name in ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("OMPI_MCA_oob_tcp_if_include", "lo")
    rig.script("echo y_$OMPI_COMM_WORLD_RANK $OMP_NUM_THREADS >>out.txt")
    rig.keys["outputs"]["y"]["size"] = 2
    rig.resources.update(tasks=2, threads=3)
    assert rig.run().outputs == {"y": [3, 3]}


def test_a_launcher_s_failure_is_not_the_solver_s(rig):
    rig.script('echo $RANKS >out.txt; [ "$1" = 0.5 ]')
    rig.resources.update(tasks=4, launcher="env RANKS={tasks}")
    assert rig.run().outputs == {"y": 4}
    assert rig.run(x=0).status == "failed"
    rig.resources["launcher"] = "env --no-slots"
    with pytest.raises(KrigflowError, match=r"(?s)never started.*--no-slots"):
        rig.run()


def test_modules_are_loaded_for_the_simulator_only(rig, modules):
    rig.script("echo $GAIN >out.txt")
    assert rig.run().outputs == {"y": 2} and "GAIN" not in os.environ
    rig.simulator["command"] = "no-such-solver"
    with pytest.raises(KrigflowError, match="no-such-solver: no such program"):
        rig.run()
    rig.resources["modules"] = ["solver/2", "a; touch b"]
    with pytest.raises(KrigflowError, match="a; touch b cannot be loaded"):
        rig.run()
    assert not (rig.last / "b").exists()


def test_a_function_has_its_modules_too(rig, modules):
    rig.write("solver.py", "import os\ndef run(p): return {'y': float(os.environ['GAIN'])}")
    rig.simulator["python"] = "solver.py:run"
    assert rig.run().outputs == {"y": 2}
    rig.resources["modules"] = ["solver/3"]
    with pytest.raises(KrigflowError, match="solver/3 cannot be loaded"):
        rig.run()


def test_a_container_has_the_run_s_folders_and_is_part_of_the_simulator(rig, monkeypatch):
    monkeypatch.setenv("PATH", f"{rig.write('bin/apptainer', APPTAINER, 0o755).parent}:{os.environ['PATH']}")
    rig.script("echo $INSIDE >out.txt")
    rig.resources.update(container="solver.sif", gpu=1)
    with pytest.raises(KrigflowError, match=r"solver\.sif: the container .* does not exist"):
        rig.check()
    image, before = rig.write("solver.sif", "an image"), rig.campaign.fingerprints
    assert rig.run().outputs == {"y": 7}
    expected = ["exec", "--nv", "--bind", rig.folder, "--bind", rig.last, "--pwd", rig.last, image]
    assert (rig.last / "apptainer.txt").read_text().splitlines()[:9] == list(map(str, expected))
    rig.write("solver.sif", "")
    assert rig.campaign.fingerprints != before
    with pytest.raises(KrigflowError, match=r"(?s)never started.*FATAL"):
        rig.run()


@pytest.mark.parametrize(
    ("simulator", "resources", "message"),
    [
        ({"python": "s.py:run"}, {"tasks": 2}, "resources.tasks: only a `command`"),
        ({"python": "s.py:run"}, {"container": "a.sif"}, "resources.container: only a `command`"),
        ({"umbridge": {"url": "http://127.0.0.1"}}, {"modules": ["a"]}, "resources.modules: .* no program"),
        ({"command": "true"}, {"modules": ["--force"]}, "not the name of a module"),
        ({"command": "true"}, {"launcher": "srun | tee"}, "resources.launcher: .* no shell"),
        ({"command": "true"}, {"launcher": "srun -n {task}"}, 'Did you mean "tasks"'),
    ],
)
def test_what_makes_no_sense_is_refused(rig, simulator, resources, message):
    rig.write("s.py", "def run(p): ...")
    rig.simulator.update(simulator)
    rig.resources.update(resources)
    with pytest.raises(KrigflowError, match=message):
        rig.check()
