"""The `integrate` stage: its integrand, its events, and how its calls are shared among jobs."""

from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from krigflow.study.integrals import Integration
from krigflow.study.resources import Resources
from krigflow.study.scans import Scan
from krigflow.study.simulators import Command, Function, Simulator
from krigflow.study.values import Files, Mistake, Positive, Section

TRAINING = 200_000  # calls, for events or a scan, when nothing else sets them
FEWEST = 32  # calls of a shard
CELLED = 3  # axes, up to which `auto` may choose cells
ParticleId = Annotated[int, Field(gt=-(2**31), lt=2**31)]


class Origin(Section):
    """The integrand: a Python function, a long-lived process, or an output of the study's surrogate."""

    python: Function | None = Field(None, description="FILE.py:FUNCTION")
    command: Command | None = None
    surrogate: str | None = Field(None, description="The name of a scalar output.")
    depends: Files = Field([], description="Further files whose change makes this a different integrand.")
    timeout: Positive | None = Field(None, description="The most seconds that a command may take over a batch.")
    version: str = "1"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if sum(map(bool, [self.python, self.command, self.surrogate])) != 1:
            raise Mistake("give one of `python`, `command` and `surrogate`.")
        if self.timeout and not self.command:
            raise Mistake("only a command can be timed out. Remove this key.", "timeout")
        return self

    @property
    def simulator(self) -> Simulator:
        """A simulator with the same call and files, and so the same fingerprint."""
        return Simulator.model_construct(python=self.python, command=self.command, depends=self.depends)


class Beams(Section):
    """The two beams of a Les Houches file: their PDG codes, and their energies in GeV."""

    ids: tuple[ParticleId, ParticleId]
    energies: tuple[Positive, Positive]


class Integrate(Integration):
    """An integral over the study's inputs, and unweighted events."""

    integrand: Origin
    events: Annotated[int, Field(gt=0, le=10**12)] | None = Field(None, description="How many to make.")
    shards: Annotated[int, Field(gt=0, le=1000)] = Field(1, description="Jobs that share the calls, and the events.")
    beams: Beams | None = Field(None, description="Asks for a Les Houches file.")
    scan: Scan | None = None
    resources: Resources = Resources()

    @field_validator("train_calls", "calls", "events", mode="before")
    @classmethod
    def _reads_powers_of_ten(cls, count: Any) -> Any:
        """Snakemake's `--config` leaves 1e6 as text."""
        with suppress(ValueError):
            return float(count) if isinstance(count, str) else count
        return count

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.beams and not self.events:
            raise Mistake("a Les Houches file holds events. Give their number, as `events`.", "beams")
        if self.beams and self.integrand.surrogate:
            raise Mistake("a surrogate gives no momenta for a Les Houches file. Remove this key.", "beams")
        if self.share < FEWEST:
            raise Mistake(f"each needs {FEWEST} calls. Use fewer, or allow more `calls`.", "shards")
        if self.scan and not (self.method in ("auto", "flow") and self.training):
            raise Mistake("a scan trains flows. Use `method: flow`, and allow `train_calls`.", "scan")
        if self.scan and not self.scan.ranges(self.flow):
            raise Mistake("`flow` sets all that is scanned by default. Say what to vary, in `over`.", "scan")
        return self

    @property
    def training(self) -> int | None:
        """A tolerance alone would pick the quickest integrator: no efficient generator, nor flows at equal calls."""
        budget = super().training
        return TRAINING if budget is None and (self.events or self.scan) else budget

    @property
    def share(self) -> int:
        """The most calls of one shard of the estimate."""
        return self.limit // self.shards

    @property
    def counts(self) -> list[int]:
        """The events of each shard that has any."""
        events = self.events or 0
        return [len(range(shard, events, self.shards)) for shard in range(min(self.shards, events))]

    def for_training(self, dimension: int) -> Integration:
        """All that training knows. On a fixed budget it plans for an estimate of that size, whatever `calls` is.

        Each cell is called in every shard, so a plan that may have cells is quartered until a shard can afford them.
        """
        method, budget = "flow" if self.scan else self.method, self.training
        celled = method in ("foam", "vegas") or (method == "auto" and dimension <= CELLED)
        calls = self.share if budget is None else max(budget, FEWEST)
        while celled and calls > 4 * self.share:
            calls //= 4
        own = {"method": method, "train_calls": budget, "calls": calls, "tolerance": None if self.scan else self.goal}
        return Integration.model_validate({key: getattr(self, key) for key in Integration.model_fields} | own)
