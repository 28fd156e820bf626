"""Drawing from a trained sampler in independent shards, and merging them."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from math import sqrt
from pathlib import Path

from krigflow.fidelity.model import Model
from krigflow.integrals.census import Census
from krigflow.integrals.integral import Integral
from krigflow.integrals.tally import Tally
from krigflow.integrals.trained import Trained
from krigflow.report.digits import with_error
from krigflow.storage import events, leshouches
from krigflow.storage.artifacts import load
from krigflow.study.integrate import Beams
from krigflow.study.model import Study
from krigflow.uncertainty.quadrature import Estimate, surrogate_error
from krigflow.workflow.integrands import domain_of, opened
from krigflow.workflow.results import Results

log = logging.getLogger(__name__)
Name = Path | str


def estimate(study: Study, trained: Trained, shard: int) -> Tally:
    """A shard's share of the calls. The mean of n shards, each to sqrt(n) times the tolerance, meets it."""
    stage = study.integrate
    assert stage
    part, tolerance = replace(trained, needed=trained.needed // stage.shards), stage.goal
    with opened(study) as f:
        return part.estimate(f, stage.share, tolerance and tolerance * sqrt(stage.shards), study.seed, shard)


def merge_tallies(study: Study, trained: Trained, tallies: Sequence[Tally]) -> Estimate:
    assert study.integrate
    unknown = 0.0
    if output := study.integrate.integrand.surrogate:
        unknown = surrogate_error(load(Results(study) / "surrogate.h5", Model), output, trained.domain, study.seed)
    merged = Estimate.of(Integral.of(trained, tallies, study.integrate.goal), unknown)
    log.info("The integral is %s", with_error(merged.integral.value, merged.integral.error))
    return merged


def unweight(study: Study, trained: Trained, integral: Integral, shard: int, path: Name) -> None:
    """Stream a shard's events to a file, with weights over the ceiling."""
    assert study.integrate
    census = Census()
    with opened(study) as f, events.writing(path, study.seed, []) as file:
        for batch in integral.unweight(f, trained, study.integrate.counts[shard], study.seed, shard):
            file.add(batch.x, batch.weights, batch.details)
            census += Census.of(batch)
        file.note(census)


def merge_events(study: Study, merged: Estimate, shards: Sequence[Name], path: Name, sources: Sequence[Name]) -> None:
    """Stream the shards into one file, whose absolute weights sum to the integral of |f|."""
    integral, census = merged.integral, sum((events.noted(shard, Census) for shard in shards), Census())
    ceiling, unit = integral.spectrum.ceiling, integral.magnitude / census.absolute_sum
    value, error = census.estimate(ceiling)
    if not census.agrees(ceiling, integral.value, merged.sampling_error):
        log.warning(
            "The events give an integral of %s, which disagrees with %s. Check that the integrand gives the same "
            "value at the same point in every process, or allow more calls.",
            with_error(value, error),
            with_error(integral.value, merged.sampling_error),
        )
    with events.writing(path, study.seed, sources) as file:
        for batch in (batch for shard in shards for batch in events.batches(shard)):
            file.add(batch.x, batch.weights * unit, batch.details)
        figures = {"value": integral.value, "error": integral.error, "events_value": value, "events_error": error}
        file.note(census, ceiling=ceiling, unit=unit, columns=domain_of(study).names, **figures)


def write_les_houches(beams: Beams, integral: Integral, source: Name, path: Name) -> None:
    batches = ({**batch.details, "weight": batch.weights} for batch in events.batches(source))
    count, pair = events.noted(source, Census).count, (beams.ids, beams.energies)
    leshouches.write(Path(path), batches, beams=pair, value=integral.value, error=integral.error, count=count)
