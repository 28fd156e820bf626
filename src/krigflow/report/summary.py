"""Each stage's headline numbers, as summary.json has them."""

from typing import Any

import numpy as np

from krigflow.fidelity.model import Model
from krigflow.fidelity.validation import Check
from krigflow.report.findings import Findings
from krigflow.search.progress import Progress
from krigflow.storage.runs import Runs
from krigflow.study.space import Space
from krigflow.uncertainty.observation import Inference

Numbers = dict[str, Any]


def summary(findings: Findings) -> Numbers:
    model, stages = findings.model, {"ingest": _ingest(findings)}
    if findings.latents:
        stages["reduce"] = _reduce(findings)
    stages["surrogate"] = {name: _output(findings, name) for name in model.outputs}
    if predictions := findings.predictions:
        stages["predict"] = {"points": len(predictions.x), "outside_bounds": int(predictions.outside.sum())}
    if findings.progress:
        stages["optimize"] = _optimize(findings.progress, model)
    if findings.inference:
        stages["infer"] = _infer(findings.inference, model.space)
    return stages


def _ingest(findings: Findings) -> Numbers:
    ledger, model, made = findings.ledger, findings.model, findings.ledger.statuses != "pending"
    levels = {
        name: ledger.counts(rank)
        | {
            "outside_bounds": int(model.space.outside(runs.x).sum()),
            "cost": round(float(ledger.costs[(ledger.ranks == rank) & made].sum()), 12),
        }
        for rank, (name, runs) in enumerate(zip(model.levels, model.runs, strict=True))
    }
    return {"levels": levels, "set_aside": ledger.aside}


def _reduce(findings: Findings) -> Numbers:
    keys, outputs = ("method", "size", "error", "pca_error", "reason"), findings.model.outputs
    return {
        name: {key: getattr(latent, key) for key in keys}
        | {"used": name not in outputs or bool(outputs[name].basis.latent)}
        for name, latent in findings.latents.items()
    }


def _output(findings: Findings, name: str) -> Numbers:
    model, validation = findings.model, findings.validation
    levels, worth = model.describe()[name], validation.worth[name]
    numbers: Numbers = {"levels": {level: about | {"worth": worth.get(level)} for level, about in levels.items()}}
    numbers["relevance"] = dict(sorted(validation.relevance[name].items(), key=lambda item: -item[1]))
    numbers["leave_one_out"] = _check(validation.leave_one_out[name])
    return numbers | ({"held_out": _check(validation.held_out[name])} if name in validation.held_out else {})


def _check(check: Check) -> Numbers:
    return {"runs": len(check.truth)} | {
        key: getattr(check, key) for key in ("rmse", "mae", "relative_error", "coverage")
    }


def _optimize(progress: Progress, model: Model) -> Numbers:
    ledger, best = progress.ledger, progress.best
    numbers: Numbers = {"goal": progress.goal, "outputs": list(progress.outputs), "budget": progress.budget}
    numbers |= {"spent": ledger.spent, "pending": int(np.sum(ledger.statuses == "pending")), "reason": progress.reason}
    if best is not None:
        numbers["best"] = _run(ledger.runs, best, model) | {"value": float(progress.values[best, 0])}
    if progress.goal == "pareto":
        numbers["front"] = [_run(ledger.runs, row, model) for row in progress.front]
    return numbers


def _run(runs: Runs, row: int, model: Model) -> Numbers:
    outputs = {
        c.name: runs.y[c.name][row, slice(None) if c.size else 0].tolist()
        for c in model.columns
        if runs.has(c.name)[row]
    }
    return {"id": str(runs.ids[row]), "inputs": model.space.values(runs.x[row]), "outputs": outputs}


def _infer(inference: Inference, space: Space) -> Numbers:
    inputs: Numbers = {}
    for axis, x in space.split(inference.x):
        column = axis.column
        if column.choices:
            inputs[column.name] = {"shares": {str(c): float(np.mean(x == i)) for i, c in enumerate(column.choices)}}
        else:
            values = x if column.size else x[:, 0]
            lower, median, upper = np.quantile(values, [0.025, 0.5, 0.975], axis=0).tolist()
            moments = {"mean": values.mean(axis=0).tolist(), "std": values.std(axis=0).tolist()}
            inputs[column.name] = moments | {"median": median, "lower": lower, "upper": upper}
    posterior = inference.posterior
    numbers = {"draws": len(inference.x), "effective_draws": posterior.effective, "proposed": posterior.proposed}
    return numbers | {"p_value": inference.p_value, "inputs": inputs}
