"""Everything that can be found wrong with a study's files before any job starts."""

import logging
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.rounds.campaign import Campaign
from krigflow.rounds.design import FEWEST
from krigflow.rounds.guards import check_simulators
from krigflow.rounds.opening import check_budget
from krigflow.simulators.checks import check_call
from krigflow.storage.readings import read_candidates, read_examples, read_held_out, read_observation, sums_of
from krigflow.storage.tables import read_inputs, read_values
from krigflow.study.levels import MOST_RUNS, Fidelity
from krigflow.study.model import Study
from krigflow.study.region import bounds_of
from krigflow.workflow.integrands import check_integrand

log = logging.getLogger(__name__)


def check(campaign: Campaign) -> list[tuple[str, str]]:
    """Raise the first mistake. Returns what `check_simulators` does."""
    study = campaign.study
    if study.integrate:
        check_integrand(study)
    if not study.fidelities:
        return []
    for level in study.fidelities:
        _check_table(campaign, level)
        check_call(study, level)
        campaign.layouts[level.name].conformed({})
    for name in study.vectors:
        read_examples(study, name)
    read_held_out(study)
    if study.predict:
        read_inputs(study.predict.points, study.input_columns, study.predict.columns)
    if study.optimize:
        read_values(study.optimize.match, study.output_columns, "optimize.match")
        read_candidates(study)
        _check_sums(study)
    if study.infer:
        read_observation(study)
    consents = check_simulators(campaign)
    check_budget(campaign)
    if campaign.aside:
        levels = ", ".join(sorted({f'"{run.level}" version {run.version}' for run in campaign.aside}))
        log.warning("%d stored runs no longer match the study, and are set aside: %s.", len(campaign.aside), levels)
    return consents


def _check_sums(study: Study) -> None:
    if sums := sums_of(study):
        from scipy.optimize import LinearConstraint, milp

        ends = bounds_of(study.input_columns)
        scale = np.nan_to_num(np.abs(ends).max(axis=0), posinf=1)
        norms = np.abs(sums.matrix * scale).max(axis=1).clip(1e-300)
        rows = LinearConstraint(sums.matrix * scale / norms[:, None], sums.low / norms, sums.high / norms)
        if not milp(0 * scale, bounds=tuple(ends / scale), constraints=rows).success:
            raise KrigflowError("optimize.constraints: no point within the bounds keeps them all. Relax them.")


def _check_table(campaign: Campaign, level: Fidelity) -> None:
    study, runs = campaign.study, campaign.initial(level.name)
    files = level.data.files if level.data else []
    place = ", ".join(map(str, files)) or f'Level "{level.name}"'
    for file in files:
        if file.resolve().is_relative_to(Path("results", study.name).resolve()):
            raise KrigflowError(f"{file}: results are rewritten, so a table cannot be kept there. Move it.")
    for name in set(runs.ids) - {run.id for run in campaign.runs + campaign.aside}:
        for meant in get_close_matches(name, [run.id for run in campaign.waiting], n=1, cutoff=0.8):
            raise KrigflowError(f'{place}: no proposal has the id "{name}". Did you mean "{meant}"?')
    if (count := max(len(runs), level.runs or 0)) > MOST_RUNS:
        raise KrigflowError(f"{place}: has {count} runs, and at most {MOST_RUNS} a level can be fitted. Use fewer.")
    if level is study.top and not (level.simulator or level.runs or study.optimize):
        for name in study.outputs:
            if (count := int(np.sum(runs.has(name)))) < FEWEST:
                raise KrigflowError(f'{place}: has {count} runs with a value of "{name}". Give at least {FEWEST}.')
