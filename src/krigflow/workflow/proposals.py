"""proposals.csv and history.csv. Users type into the first, so it is no output that Snakemake may delete."""

import logging
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.records import Array
from krigflow.rounds.campaign import Campaign
from krigflow.rounds.ledger import Ledger
from krigflow.storage.files import write_if_changed
from krigflow.storage.sheets import normal, read_sheet
from krigflow.storage.tables import as_csv, cells_of
from krigflow.study.model import Study
from krigflow.workflow.results import Results

log = logging.getLogger(__name__)


def write_proposals(campaign: Campaign, results: Results) -> None:
    """List the pending runs, with empty cells for their outputs. A copy that the user has edited is kept."""
    study, pending = campaign.study, campaign.select(status="pending")
    path, written = results.path("proposals.csv"), results.path("settings/proposals.csv")
    if campaign.waiting:
        log.info("%d runs wait to be made by hand: see %s", len(campaign.waiting), path)
    if not (campaign.waiting or study.optimize or path.exists()):
        return
    x = np.reshape([campaign.inputs(run) for run in pending], (-1, sum(c.width for c in study.input_columns)))
    levels = dict.fromkeys([study.top.name, *(run.level for run in pending)])
    columns = [column for level in levels for column in campaign.layouts[level].columns]
    blanks = {header: [""] * len(pending) for column in columns for header in column.headers}
    names = {"id": [run.id for run in pending], "level": [run.level for run in pending]}
    text = as_csv(names | cells_of(study.input_columns, x) | blanks)
    if path.exists() and path.read_bytes() not in (text.encode(), last := written.exists() and written.read_bytes()):
        _refuse_typed_results(path, campaign)
        if last == text.encode():
            return
        copies = (path.with_name(f"proposals.edited-{number}.csv") for number in count(1))
        kept = path.rename(next(copy for copy in copies if not copy.exists()))
        log.warning("%s had been edited, and is kept as %s.", path, kept.name)
    write_if_changed(path, text)
    write_if_changed(written, text)


def history(study: Study, ledger: Ledger) -> dict[str, list[Any]]:
    """The runs that krigflow asked for and that are over."""
    return listing(study, ledger, (ledger.stages != "table") & (ledger.statuses != "pending"))


def listing(study: Study, ledger: Ledger, rows: Array) -> dict[str, list[Any]]:
    """Some runs, as columns. Where the study takes a column's name, ours is run_NAME."""
    runs, spent = ledger.runs.take(rows), np.where(ledger.statuses == "pending", 0, ledger.costs).cumsum()
    values = cells_of(study.input_columns + study.output_columns, np.hstack([runs.x, *runs.y.values()]))
    ours = {
        "id": runs.ids,
        "level": np.array(ledger.levels)[ledger.ranks[rows]],
        "stage": ledger.stages[rows],
        "round": ledger.rounds[rows],
        "status": ledger.statuses[rows],
        "cost": ledger.costs[rows],
        "spent": spent[rows].round(12),
    }
    return {f"run_{name}" if name in values else name: cells.tolist() for name, cells in ours.items()} | values


def _refuse_typed_results(path: Path, campaign: Campaign) -> None:
    ours = {"id", "level", *(normal(header) for column in campaign.study.input_columns for header in column.headers)}
    sheet = read_sheet(path, ours, lambda _: False)
    columns = dict(zip(map(normal, sheet.headers or []), sheet.columns, strict=False))
    waiting = {run.id: campaign.study.level(run.level) for run in campaign.waiting}
    for row, name in enumerate(columns.get("id", [])):
        typed = any(cells[row].strip() for header, cells in columns.items() if header not in ours)
        if typed and (level := waiting.get(name.strip())) and level.data:
            raise KrigflowError(
                f"{path}, row {sheet.rows[row]}: results are typed here, where they are not read. The file is left as"
                f" it is. Append that row, with its id, to {level.data.files[-1]}, and run again."
            )
