"""Training: which samplers are tried, and on how many calls."""

import logging
from dataclasses import replace

import numpy as np

from krigflow.errors import KrigflowError
from krigflow.integrals.candidate import Candidate, Witnesses
from krigflow.integrals.contest import Contest
from krigflow.integrals.flowing import refine
from krigflow.integrals.foaming import foam
from krigflow.integrals.integrand import Integrand
from krigflow.integrals.journal import Journal, Memory, forgetful
from krigflow.integrals.spectrum import Spectrum
from krigflow.integrals.survey import Survey
from krigflow.integrals.trained import History, Trained
from krigflow.integrals.unseen import Unseen
from krigflow.sampling.channels import Channels
from krigflow.study.integrals import MOST_TRAINING, Integration

log = logging.getLogger(__name__)

SCOUTED, SURVEYED, TRIED = 0.3, 0.45, 0.03  # shares of the training calls
FEWEST = 300  # calls, below which all are scouts
FEW_HITS, MOST_SCOUTED = 6, 0.7  # scouts that met the support, and the share of the calls that may look for more
FOAMING = 3  # axes
FLAT = 0.05  # a relative variance that leaves little for cells or a flow to gain
BROAD = 3e4  # a relative variance from which a flow can still find its way
VALUED = 5e-5  # seconds that even a free call is worth, to one who gives a number of calls
FITTING, FLOWING = 0.15, 20.0  # seconds, roughly
SHOWN = 2**14


def train(f: Integrand, settings: Integration, seed: int, memory: Memory = forgetful) -> Trained:
    """Without a number of training calls, they grow fourfold while that saves time in reaching the tolerance."""
    trainer = Trainer(f, settings, Journal(seed, memory))
    if settings.training is not None:
        trainer.spend(settings.training)
        return trainer.result()
    trainer.survey.scout(2**8)
    cost = trainer.contest.cost
    first = budget = 2**16 if cost < 1e-4 else 2**14 if cost < 1e-2 else 2**11
    most = min(MOST_TRAINING, settings.limit)
    while trainer.spend(min(budget, most)) and budget < (most if trainer.survey.found else min(most, 16 * first)):
        budget *= 4
    return trainer.result()


def no_support(calls: int) -> KrigflowError:
    return KrigflowError(
        f"The integrand is zero at all {calls:,} points tried, so no support was found. If it is not zero everywhere, "
        "give a point where it is not in `hints`, narrow the bounds, or allow more `train_calls`."
    )


class Trainer:
    def __init__(self, f: Integrand, settings: Integration, journal: Journal) -> None:
        self.settings, self.journal, self.survey = settings, journal, Survey(f, journal)
        self.hints = f.domain.position(settings.hints)
        self.contest = Contest(settings, journal)
        self.candidates = self.contest.candidates
        self.losses = np.empty(0)

    def spend(self, budget: int) -> bool:
        """Train until about `budget` calls have been made, and say whether more would pay."""
        survey, journal, method = self.survey, self.journal, str(self.settings.method)
        survey.scout(budget if budget < FEWEST else journal.calls + int(SCOUTED * (budget - journal.calls)))
        survey.hint(self.hints, (journal.calls + budget) // 2)
        self.hints = self.hints[:0]
        while not (self.settings.hints or survey.hits >= 2 * FEW_HITS):
            if journal.calls >= (most := int(MOST_SCOUTED * budget) if survey.found else budget):
                break
            survey.scout(min(most, 3 * journal.calls // 2 + 1))
        if not survey.found:
            return True
        self._try_sobol()
        if budget - journal.calls < FEWEST / 2 or (
            method == "auto" and self._is_nearly_done() and survey.channels.plain
        ):
            return not self._is_nearly_done()
        span = (budget - journal.calls) / (1 - SCOUTED)
        self._try_mixture(budget - int((1 - SURVEYED) * span), int(TRIED * span), last=method == "mixture")
        if method == "auto":
            method = self._next_method(budget)
        if method in ("foam", "vegas"):
            calls = 4 * budget if self.settings.goal else self.settings.limit
            base = survey.gridded() if method == "vegas" else survey.plain
            self.candidates[method] = foam(survey, base, budget, min(calls, self.settings.limit))
            self._review()
        elif method == "flow":
            log.info("Training a flow")
            self.candidates[method], self.losses = refine(survey, self._base(), self.settings.flow, budget)
        elif self.settings.training or not self._is_nearly_done():
            self._try_mixture(budget, int(TRIED * span), last=True)
        patience = 64 if self.contest.best.variance < FLAT else 8  # nearly level weights have little left to gain
        return not self._is_nearly_done() and self.contest.needed > patience * budget

    def result(self) -> Trained:
        journal, domain = self.journal, self.survey.f.domain
        kinds, calls, variances = (np.array([row[column] for row in journal.history]) for column in range(3))
        history = History(kinds.astype(str), calls, variances, self.losses, {})
        if not self.candidates:
            if journal.calls >= FEWEST:
                raise no_support(journal.calls)
            plain, unseen = self.survey.plain, Unseen(Witnesses.none())
            return Trained(domain, "sobol", plain, None, 0, unseen, None, None, journal.calls, 0, history)
        few = self.survey.hits * (self.survey.hits < FEW_HITS <= journal.calls / FEWEST and not self.settings.hints)
        best, keenest = self.contest.best, self.contest.generator
        return Trained(
            domain,
            self.contest.method,
            best.sampler,
            None if keenest is best else keenest.sampler,
            best.trial.offset,
            Unseen(best.witnesses, best.unresolved, self.survey.blurred(), few),
            replace(keenest.trial[:SHOWN], calls=min(keenest.trial.calls, SHOWN)),
            Spectrum.of(keenest.trial.weights),
            journal.calls,
            self.contest.needed,
            replace(history, foretold=self.contest.foretold),
        )

    def _try_sobol(self) -> None:
        whole = [one for one in self.survey.scouts if one.magnitude and len(one.x) == one.calls]
        if earlier := self.candidates.get("sobol"):
            whole.append(earlier.trial)
        if whole:
            scouts = max(whole, key=lambda one: one.calls)
            witnesses = Witnesses.of(self.survey.plain.log_density, [one.thinned() for one in self.survey.pool])
            overhead = 2e-8 + 5e-9 * self.survey.dimension
            self.candidates["sobol"] = Candidate(self.survey.plain, scouts, witnesses, overhead, scouts.foretold)

    def _try_mixture(self, until: int, tried: int, *, last: bool) -> None:
        """Unless it is the `last`, cells or a flow may follow, which do better than many channels."""
        survey = self.survey
        enough = 0 if last else 0.3 if self.settings.training is None else FLAT
        survey.adapt(until - (tried := max(tried, 32)), price=0.025 if last else 0.08, enough=enough)
        channels = survey.channels.frozen()
        log.info("Channels in the mixture after %s calls: %d", f"{self.journal.calls:,}", len(channels.parts) - 1)
        trial = self.journal.draw("trial", survey.f, channels, tried, survey.pool)
        overhead = 4e-8 * survey.dimension * len(channels.parts)
        self.candidates["mixture"] = Candidate(channels, trial, Witnesses.none(), overhead, trial.foretold)
        self._review()

    def _review(self) -> None:
        """Judge the mixture and plain Sobol points by all the points that are stored by now."""
        mixture, channels = self.candidates["mixture"], self.survey.channels.frozen()
        witnesses = self.journal.step("witnesses", lambda _: Witnesses.of(channels.log_density, self.survey.pool))
        self.candidates["mixture"] = replace(mixture, witnesses=witnesses)
        self._try_sobol()

    def _next_method(self, budget: int) -> str:
        """Cells in few dimensions. In more, a flow, if the calls that it could save take longer than it does."""
        flat = self.candidates["mixture"].variance < FLAT
        if self.survey.dimension <= FOAMING:
            return "mixture" if self._is_nearly_done() or (flat and self.survey.dimension > 1) else "foam"
        cost = self.contest.cost
        if self.settings.goal:
            worth = self.contest.seconds > 3 * FLOWING and budget * (cost + 2 * VALUED) > FLOWING
        else:
            worth = (budget + self.settings.limit) * (cost + VALUED) > FLOWING
        return "flow" if worth and not flat else "mixture"

    def _base(self) -> Channels:
        """A flow learns a function best as it is, so it starts from uniform points unless they are far too broad."""
        survey, start, trial = self.survey, self.settings.flow.start, self.candidates["mixture"].trial
        if start == "uniform" or (start == "auto" and trial.variance_under(survey.plain.log_density) < BROAD):
            return survey.plain
        return survey.gridded() if start == "grid" else survey.channels.frozen()

    def _is_nearly_done(self) -> bool:
        """Whether the tolerance can be met in less time than further training would take."""
        if self.settings.training is not None or not self.candidates:
            return False
        return self.contest.seconds < FITTING + self.journal.calls * self.contest.cost
