"""The files that a study names beside its levels' tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.records import Array
from krigflow.storage.layouts import Layout
from krigflow.storage.runs import Runs, read_runs
from krigflow.storage.tables import read_inputs, read_values
from krigflow.study.model import Study
from krigflow.study.region import Region, Sums, allowed
from krigflow.study.space import Codec, Space
from krigflow.study.values import Source

FEWEST_EXAMPLES = 4


def read_examples(study: Study, name: str) -> Array:
    """The examples (n, size) of a vector input."""
    spec = study.inputs[name]
    assert spec.samples
    examples = read_inputs(spec.samples, [spec.column(name)])
    if len(examples) < FEWEST_EXAMPLES:
        raise KrigflowError(f"{spec.samples}: has {len(examples)} examples. Give at least {FEWEST_EXAMPLES}.")
    return examples


def space_of(study: Study, latents: Mapping[str, Codec]) -> Space:
    """The study's inputs, given the latent space of each vector."""
    return Space(
        tuple(
            spec.vector(name, latents[name], read_examples(study, name)) if spec.size else spec.axis(name)
            for name, spec in study.inputs.items()
        )
    )


def region_of(study: Study, space: Space) -> Region:
    """Where the study's design and search may run."""
    return Region(space, sums_of(study), read_candidates(study))


def sums_of(study: Study) -> Sums | None:
    """The constraints on inputs."""
    given = study.optimize.constraints if study.optimize else {}
    if not (rows := [(one.sum or {name: 1}, *one.ends) for name, one in given.items() if name not in study.outputs]):
        return None
    names = [column.name for column in study.input_columns for _ in range(column.width)]
    sums, low, high = zip(*rows, strict=True)
    return Sums(np.array([[terms.get(name, 0.0) for name in names] for terms in sums]), np.array(low), np.array(high))


def read_candidates(study: Study) -> Array | None:
    """The only points (n, columns) that may be run, if the study lists them."""
    if not study.optimize or not (path := study.optimize.candidates):
        return None
    x = read_inputs(path, study.input_columns, study.optimize.columns)
    if not allowed(study.input_columns, sums_of(study), x).any():
        raise KrigflowError(f"{path}: no candidate keeps to the bounds and the constraints. Widen them.")
    return x


def read_held_out(study: Study) -> Runs:
    """The validation runs. Their headers are the study's own names or else the top level's."""
    source, own = study.surrogate.validation or Source(), study.surrogate.columns
    layout = Layout.of(study, study.top.name)
    try:
        return read_runs(layout, source, study.top.columns | own, may_lack=study.outputs)
    except KrigflowError:
        if not study.top.columns:
            raise
        return read_runs(layout, source, own, may_lack=study.outputs)


def read_observation(study: Study) -> tuple[dict[str, Array], dict[str, Array], dict[str, Any]]:
    """Each output's observed values, their noise's deviations, and any matrix onto their own coordinates."""
    assert study.infer
    layout = Layout(study, study.infer.coordinates, "infer.coordinates")
    noise = read_values(study.infer.noise, layout.outputs, "infer.noise")
    for name, deviations in noise.items():
        if not (deviations > 0).all():
            raise KrigflowError(f"infer.noise.{name}: a standard deviation must be positive. Change it.")
    return read_values(study.infer.observed, layout.outputs, "infer.observed"), noise, layout.outwards
