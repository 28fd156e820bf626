"""What `check --try` and `status` say of an integral."""

import json
import time
from pathlib import Path

import numpy as np

from krigflow.integrals.integrand import details
from krigflow.report.digits import with_error
from krigflow.study.model import Study
from krigflow.workflow.integrands import opened
from krigflow.workflow.results import Results
from krigflow.workflow.settings import Settings

POINTS = 8


def try_integrand(study: Study) -> None:
    with opened(study) as f:
        cube, start = np.random.default_rng(study.seed).random((POINTS, f.domain.dimension)), time.monotonic()
        weighted, rest = f.answer(cube)
        values, seconds = weighted / f.domain.at(cube)[1], time.monotonic() - start
    print(f"The integrand at {POINTS} random points gave {values.min():.6g} to {values.max():.6g} in {seconds:.2g} s.")
    if names := details(rest, POINTS):
        print(f"It gives each event's {', '.join(names)}.")


def show_integral(study: Study) -> None:
    from krigflow.storage.artifacts import load
    from krigflow.storage.checkpoints import Stock, stale
    from krigflow.uncertainty.quadrature import Estimate
    from krigflow.workflow.trainings import Trainings

    if _is_current(study):
        found = load(Results(study) / "integrate/integral.h5", Estimate).integral
        print(f"The integral is {with_error(found.value, found.error)}, by {found.method}.")
        if found.doubt:
            print(f"Its error cannot be trusted: {found.doubt}.")
    else:
        print(f"{Results(study) / ''} has no integral of the study as it stands: use `krigflow run`.")
    trainings = Trainings(study)
    for folder in filter(Path.exists, trainings.folders):
        print(f"Training has {Stock.of(folder)}.")
    for stock in stale(trainings.root, trainings.folders):
        print(f"An earlier training has {stock}.")


def _is_current(study: Study) -> bool:
    """Whether the integral was made since its jobs' settings last changed, and these are still the study's."""
    results, integral = Results(study), Results(study).path("integrate/integral.h5")
    for job, settings in {"train": Settings(study).train(), "estimate": Settings(study).estimate()}.items():
        path = results.path(f"settings/integrate/{job}.json")
        if not (integral.exists() and path.exists()) or path.stat().st_mtime > integral.stat().st_mtime:
            return False
        if json.loads(path.read_bytes()) != settings:
            return False
    return True
