"""The three commands of profiles/generic: submit [FLAG]... SCRIPT, status ID, and cancel ID...

Each job writes its own exit status to a file, so none of them needs the scheduler's accounting.
"""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from krigflow.errors import KrigflowError
from krigflow.workflow.schedulers import SCHEDULERS, Request, Scheduler, number

FOLDER = Path(".snakemake", "cluster")
HEADER = "# properties = "  # of the line on which Snakemake describes the job


def submit(scheduler: Scheduler, *words: str) -> str:
    *flags, script = words
    lines = Path(script).read_text().splitlines()
    job = json.loads(next(line for line in lines if line.startswith(HEADER)).removeprefix(HEADER))
    FOLDER.mkdir(parents=True, exist_ok=True)
    log = FOLDER / f"{Path(script).parent.suffix[1:]}-{Path(script).stem}.log"
    request = Request.of(job.get("rule", "group"), str(log), job["threads"], job["resources"])
    status = f'{shlex.quote(str(FOLDER.absolute()))}/"${{{scheduler.variable}%%.*}}"'
    wrapper = "\n".join(["#!/bin/sh", "(", *lines[1:], ")", "status=$?", f"echo $status >{status}", "exit $status\n"])
    command = [*scheduler.submit(request), *flags]
    done = subprocess.run(command, input=wrapper, capture_output=True, text=True)
    if done.returncode or not (name := number(done.stdout)):
        cause = (done.stderr + done.stdout).strip()
        raise KrigflowError(f"{shlex.join(command)}: refused ({cause}). Mend the study's `resources`, or the profile.")
    (FOLDER / name).unlink(missing_ok=True)  # of an old job with the same id: this one takes seconds to start
    return name


def status(scheduler: Scheduler, name: str) -> str:
    if not _exit_status(name) and ((alive := scheduler.jobs()) is None or name in alive):
        return "running"
    if not (code := _exit_status(name)):
        cause = "it was cancelled or pre-empted, lost its node, or passed its `runtime` or `mem_mb`"
        print(f"Job {name} left the queue before its end: {cause}. Its log is in {FOLDER}.", file=sys.stderr)
    (FOLDER / name).unlink(missing_ok=True)
    return "success" if code == "0" else "failed"


def cancel(scheduler: Scheduler, *names: str) -> str:
    return subprocess.run([scheduler.cancel, *names], stdout=subprocess.PIPE, text=True).stdout.strip()


def _exit_status(name: str) -> str:
    """Listing the folder makes a shared filesystem look again for a file that it had not found."""
    return next((file.read_text().strip() for file in FOLDER.glob("[0-9]*") if file.name == name), "")


COMMANDS: dict[str, Callable[..., str]] = {"submit": submit, "status": status, "cancel": cancel}


def main(command: str, *words: str) -> None:
    try:
        if not (scheduler := Scheduler.here()):
            signs = ", ".join(one.sign for one in SCHEDULERS.values())
            raise KrigflowError(
                f"profiles/generic: none of {signs} is on the PATH. Launch from a cluster's login node."
            )
        print(COMMANDS[command](scheduler, *words))
    except (KrigflowError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
