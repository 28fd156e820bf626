"""What happens once, as the Snakefile is read and before any job starts."""

import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from filelock import FileLock, Timeout

from krigflow.errors import KrigflowError
from krigflow.study.files import load_study
from krigflow.workflow.checks import check
from krigflow.workflow.job import show_progress
from krigflow.workflow.plan import Plan
from krigflow.workflow.proposals import write_proposals
from krigflow.workflow.ranks import remember_allocation
from krigflow.workflow.shipped import ROOT
from krigflow.workflow.site import Site

_held: list[FileLock] = []  # until the process ends


def launch(workflow: Any, config: dict[str, Any]) -> Plan:
    """Read the study that Snakemake was given, or else the default one, and put it in `config` for the scripts.

    The Snakefile has no `configfile:`, since Snakemake would merge the default study into the user's.
    """
    show_progress()
    try:
        path, *others = workflow.overwrite_configfiles or [ROOT / "config" / "config.yaml"]
        if others:
            raise KrigflowError(f"{others[0]}: a second config file. Give one study.")
        study = load_study(path, dict(workflow.config_settings.config))
        plan = Plan(study, Site(workflow))
        if plan.site.leads:
            _prepare(plan)
        else:
            remember_allocation()
    except KrigflowError as error:
        sys.exit(f"Error: {error}")
    config.clear()
    config.update(study=study.model_dump(mode="json", exclude_unset=True), folder=str(study.folder))
    config.update(scheduled=workflow.remote_exec)
    return plan


def refusal(stage: str) -> Callable[[Any], NoReturn]:
    """The input function of a stage that needs fidelities, in a study that has none."""
    message = f'Error: The stage "{stage}" needs `outputs` and `fidelities`. Add them, or ask for "integrate".'
    return lambda _: sys.exit(message)


def _prepare(plan: Plan) -> None:
    store = plan.campaign.store
    consents = check(plan.campaign)
    try:
        _held.append(store.lock("launch"))
        _held[-1].acquire(blocking=False)
    except Timeout:
        raise KrigflowError(f"{store.folder}: another launch is using these runs. Wait for it to end.") from None
    except OSError as error:
        raise KrigflowError(f"{store.folder}: runs cannot be stored ({error.strerror}). Set `store:`.") from None
    for pair in consents:
        store.add_consent(*pair)
    plan.orphans.sweep(plan.campaign)
    os.environ["KRIGFLOW_PYTHON"] = sys.executable  # for the commands of profiles/generic
    if plan.study.fidelities:
        write_proposals(plan.campaign, plan.results)
