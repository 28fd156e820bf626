"""Training a flow on what a cheaper sampler leaves, in rounds that replay every point drawn so far."""

from functools import partial
from itertools import pairwise

import numpy as np

from krigflow.integrals.candidate import Candidate, Witnesses, suspects
from krigflow.integrals.pool import NOTABLE, Round, joined, latest
from krigflow.integrals.survey import Survey
from krigflow.integrals.tally import through
from krigflow.records import Array, record
from krigflow.sampling import teaching
from krigflow.sampling.channels import Channels
from krigflow.sampling.flow import Flow
from krigflow.sampling.refined import Defended, Refined, discrete_axes, lay
from krigflow.study.flows import FlowSettings

ROUNDS = 6
TRIAL = 0.06
SEARCHING = 1 / 4  # the share of training draws that skip the flow, and so show where it is too thin
REPLAYED = 2**20  # points


@record
class Taught:
    flow: Flow
    losses: Array


def refine(survey: Survey, base: Channels, settings: FlowSettings, until: int) -> tuple[Candidate, Array]:
    """A flow over `base`, and its losses."""
    journal, calls = survey.journal, until - survey.journal.calls
    inner = through(survey.f, partial(lay, base))

    def teach(flow: Flow, span: tuple[float, float], rng: np.random.Generator) -> Taught:
        lesson = joined(latest(pool, REPLAYED * base.width))
        lesson = lesson[np.isfinite(lesson.log_drawn)]
        with np.errstate(divide="ignore"):
            log_weights = np.log(np.abs(lesson.weights))
        steps = -(-teaching.default_steps(calls, settings) // ROUNDS)
        return Taught(
            *teaching.teach(flow, lesson.x, log_weights, lesson.log_drawn, rng, settings, steps=steps, span=span)
        )

    flow = journal.step("flow-start", lambda rng: Flow.start(base.width, rng, settings, discrete=discrete_axes(base)))
    pool = survey.adapted if base.plain else []
    losses: list[Array] = []
    for span in pairwise(np.linspace(0, 1, ROUNDS + 1)):
        sampler = survey.channels.frozen() if base.plain and not losses else Defended(flow, SEARCHING)
        journal.draw("flow-draw", inner, sampler, max(int(calls * (1 - TRIAL) / ROUNDS), 1), pool)
        taught = journal.step("flow-teach", partial(teach, flow, span))
        flow = taught.flow
        losses.append(taught.losses)
    trial = journal.draw("flow-trial", survey.f, Refined(base, flow), max(until - journal.calls, 1), [])
    witnesses = journal.step("flow-witnesses", lambda _: _witnesses(Refined(base, flow), pool, survey.pool))
    overhead = 4e-7 * base.width
    return Candidate(Refined(base, flow), trial, witnesses, overhead, trial.foretold), np.concatenate(losses)


def _witnesses(sampler: Refined, own: list[Round], earlier: list[Round]) -> Witnesses:
    """From the flow's own rounds, and from the earlier points that its base suits worst."""
    worst = suspects(sampler.base.log_density, earlier, NOTABLE)
    return Witnesses.of(Defended(sampler.flow).log_density, own) + Witnesses.of(sampler.log_density, [worst])
