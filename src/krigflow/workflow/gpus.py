"""Sharing a workstation's GPUs: each job leases its own, and sees no others."""

import logging
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from itertools import count, takewhile
from pathlib import Path

from filelock import FileLock, Timeout

from krigflow.workflow.results import slug

VISIBLE = "CUDA_VISIBLE_DEVICES"
log = logging.getLogger(__name__)


def devices() -> list[str]:
    """The GPUs that this process may use. As for CUDA, an empty or negative entry ends the list of visible ones."""
    if VISIBLE in os.environ:
        names = (name.strip() for name in os.environ[VISIBLE].split(","))
        return list(dict.fromkeys(takewhile(lambda name: re.match(r"\d|GPU-|MIG-", name), names)))
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    return re.findall(r"^GPU (\d+):", listing, re.MULTILINE)


@contextmanager
def using(wanted: int, scheduled: bool) -> Iterator[int]:
    """Give this process and its children `wanted` GPUs, or as many as there are. A scheduler has done so already."""
    found = devices() if wanted else []
    if wanted and not found:
        log.warning("This job asks for a GPU, and this machine shows none: it runs on the CPU.")
    if found and not scheduled and VISIBLE not in os.environ:
        os.environ["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # the order in which nvidia-smi counts them
    with nullcontext(found[:wanted]) if scheduled else leased(found, min(wanted, len(found))) as taken:
        if not scheduled:
            os.environ[VISIBLE] = ",".join(taken)
        if taken:
            log.info("This job has GPU %s", ", ".join(taken))
        yield len(taken)


@contextmanager
def leased(found: list[str], wanted: int) -> Iterator[list[str]]:
    """Wait until enough are free of all this user's launches. The system frees the locks of a job that is killed."""
    folder = Path(tempfile.gettempdir(), f"krigflow-gpus-{os.getuid()}")
    for tries in count():
        with ExitStack() as locks:  # all or none, so that two jobs never wait for each other
            taken: list[str] = []
            for name in takewhile(lambda _: len(taken) < wanted, found):  # noqa: B023
                with suppress(Timeout):
                    locks.enter_context(FileLock(folder / slug(name), blocking=False))
                    taken.append(name)
            if len(taken) == wanted:
                yield taken
                return
        if not tries:
            log.info("Waiting for a GPU that another job holds")
        time.sleep(0.2)
