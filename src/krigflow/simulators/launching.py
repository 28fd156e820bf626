"""What a simulator is started under: its level's modules, launcher, container and threads."""

import os
from pathlib import Path

from krigflow.simulators.words import arguments
from krigflow.study.model import Study
from krigflow.study.resources import RunResources
from krigflow.study.simulators import NOTES
from krigflow.study.values import within

THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS", "BLIS_NUM_THREADS")
UNSTARTED = f"{NOTES}/unstarted"  # there until the simulator itself starts, so that no wrapper's failure is its own

# Both scripts are fixed text, and get every name as an argument.
LOAD = (
    '. "${MODULESHOME:?is not set, so no module can be loaded}/init/bash" && module load "${@:2:$1}"'
    ' || { echo "The modules ${*:2:$1} cannot be loaded. Mend the level\'s resources." >&2; exit 1; }; exec "${@:$1+2}"'
)
BEGIN = 'command -v "$1" >/dev/null || { printf "%s: no such program\\n" "$1" >&2; exit 127; }; rm -f "$0"; exec "$@"'


def environment(resources: RunResources) -> dict[str, str]:
    return os.environ | dict.fromkeys(THREADS, str(resources.threads))


def image(resources: RunResources, folder: Path) -> Path | None:
    """The container's file or folder, unless it is an address."""
    return within(folder, resources.container) if resources.container and "://" not in resources.container else None


def with_modules(words: list[str], resources: RunResources) -> list[str]:
    modules = resources.modules
    return ["bash", "-c", LOAD, "modules", str(len(modules)), *modules, *words] if modules else words


def wrapped(words: list[str], resources: RunResources, study: Study, folder: Path, case: Path | None) -> list[str]:
    """The words that run a command in a run's folder. The launcher starts a container for each rank."""
    launcher = resources.launcher or ("mpiexec -n {tasks}" if resources.tasks > 1 else "")
    counts = {"tasks": resources.tasks, "threads": resources.threads}
    before = arguments(launcher, counts, {"study": study.folder})
    if resources.container:
        binds = [word for place in (study.folder, case, folder) if place for word in ("--bind", str(place))]
        name = str(image(resources, study.folder) or resources.container)
        before += ["apptainer", "exec", *["--nv"] * bool(resources.gpu), *binds, "--pwd", str(folder), name]
    if not before and not resources.modules:
        return words
    (folder / UNSTARTED).touch()
    return with_modules([*before, "sh", "-c", BEGIN, str(folder / UNSTARTED), *words], resources)
