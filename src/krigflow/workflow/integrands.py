"""A study's integrand: its domain, what can be checked without a call, and the function itself."""

import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.integrals.domain import Domain
from krigflow.integrals.integrand import RANKS, Function, Integrand, details
from krigflow.records import Array
from krigflow.simulators.checks import check_function, check_program
from krigflow.simulators.pipes import Piped
from krigflow.simulators.words import arguments
from krigflow.simulators.worker import imported
from krigflow.study.model import Study
from krigflow.study.values import within
from krigflow.workflow.results import Results


def domain_of(study: Study) -> Domain:
    return Domain(tuple(axis for name, spec in study.inputs.items() for axis in spec.axes(name)))


def check_integrand(study: Study) -> None:
    assert study.integrate
    origin, domain = study.integrate.integrand, domain_of(study)
    if origin.python:
        check_function(study.folder, "the integrand", origin.python)
    if origin.command:
        check_program(study.folder, "the integrand", arguments(origin.command, {}, {"study": study.folder}))
    if study.integrate.hints:
        domain.position(study.integrate.hints)


@contextmanager
def opened(study: Study) -> Iterator[Integrand]:
    """A command's process starts at the first call, and ends with the block."""
    assert study.integrate
    origin = study.integrate.integrand
    with ExitStack() as processes:
        if origin.command:
            f: Function = processes.enter_context(Piped(origin.command, study.folder, timeout=origin.timeout))
        else:
            f = _python(study.folder, origin.python) if origin.python else _surrogate(study)
        yield Integrand(partial(_with_particles, f) if study.integrate.beams else f, domain_of(study))


def _python(folder: Path, call: str) -> Function:
    """It runs in the study's folder, as a command does."""
    name, _, function = call.rpartition(":")
    file = within(folder, name)
    try:
        with chdir(folder):
            f = imported(file, function)
    except SystemExit as end:
        raise KrigflowError(end.code) from None

    def guarded(x: Array) -> Any:
        try:
            with chdir(folder):
                return f(x)
        except Exception as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
            place = f"{file}, line {frames[-1].lineno}" if frames else file
            cause = f'"{function}" raised {type(error).__name__}: {error}, given an array of shape {x.shape}'
            raise KrigflowError(f"{place}: {cause}. Mend it to return a number for each row.") from error

    return guarded


def _surrogate(study: Study) -> Function:
    from krigflow.fidelity.model import Model
    from krigflow.storage.artifacts import load

    assert study.integrate
    model, output = load(Results(study) / "surrogate.h5", Model), study.integrate.integrand.surrogate
    return lambda x: model.predict(x, output=output).mean


def _with_particles(f: Function, x: Array) -> Any:
    """Say at the first call, and not after the last, that a Les Houches file cannot be written."""
    answer = f(x)
    if lacking := [name for name in RANKS if not isinstance(answer, Mapping) or name not in answer]:
        raise KrigflowError(
            f"integrate.beams: a Les Houches file needs the events' {', '.join(lacking)}, which the integrand does not"
            " give. Return them beside its value, as docs/integrands.md shows, or remove `beams`."
        )
    momenta = details({"momenta": answer["momenta"]}, len(x))["momenta"][np.flatnonzero(answer.get("value"))[:16]]
    if np.any(momenta[..., 0] < (1 - 1e-4) * np.linalg.norm(momenta[..., 1:], axis=-1)):
        raise KrigflowError("integrate.beams: a particle has less energy than momentum. Give each as E, px, py, pz.")
    return answer
