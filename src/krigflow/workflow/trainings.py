"""A study's trainings, each resumed from its checkpoints in the run store."""

import logging
from contextlib import suppress
from pathlib import Path

from krigflow.integrals.ranking import Ranking
from krigflow.integrals.trained import Trained
from krigflow.integrals.training import train
from krigflow.storage.artifacts import load
from krigflow.storage.checkpoints import Checkpoints, Surveyed, sweep
from krigflow.storage.files import checksum, digest
from krigflow.study.flows import FlowSettings
from krigflow.study.model import Study
from krigflow.workflow.integrands import domain_of, opened
from krigflow.workflow.results import Results
from krigflow.workflow.settings import Settings

log = logging.getLogger(__name__)


class Trainings:
    """One for each of `flows`: the study's own settings, or a scan's candidates.

    The `shared` folder is named by all that a training depends on but its flow, so no other integrand has its points.
    """

    def __init__(self, study: Study) -> None:
        assert study.integrate
        self.study, self.stage, self.root = study, study.integrate, study.store_folder / "checkpoints"
        self.flows = self.stage.scan.flows(self.stage.flow, study.seed) if self.stage.scan else [self.stage.flow]
        key, model = Settings(study).train(), Results(study).path("surrogate.h5")
        del key["training"]["flow"], key["over"]
        self.shared = self.root / digest([key, self.stage.integrand.surrogate and model.exists() and checksum(model)])

    @property
    def folders(self) -> list[Path]:
        return [self.shared, *dict.fromkeys(map(self._own, self.flows))]

    def survey(self) -> None:
        """Take the steps that a scan's candidates share."""
        for flow in {flow.start: flow for flow in self.flows}.values():
            with suppress(Surveyed):
                self._train(flow, None)

    def train(self, index: int = 0) -> Trained:
        return self._train(self.flows[index], self._own(self.flows[index]))

    def rank(self, candidates: list[str]) -> Ranking:
        assert self.stage.scan
        names = self.stage.scan.ranges(self.stage.flow)
        settings = [{name: getattr(flow, name) for name in names} for flow in self.flows]
        return Ranking.of(settings, (load(path, Trained) for path in candidates))

    def sweep(self) -> None:
        sweep(self.root, self.folders)

    def _train(self, flow: FlowSettings, own: Path | None) -> Trained:
        settings = self.stage.for_training(domain_of(self.study).dimension).model_copy(update={"flow": flow})
        memory = Checkpoints(self.shared, own, self.study.seed)
        with opened(self.study) as f:
            trained = train(f, settings, self.study.seed, memory)
        restored = f", with {memory.restored} steps from checkpoints" * bool(memory.restored)
        log.info("Trained %s on %s calls%s", trained.method, f"{trained.calls:,}", restored)
        return trained

    def _own(self, flow: FlowSettings) -> Path:
        return self.shared.with_name(f"{self.shared.name}-{digest(flow.model_dump())}")
