"""A loop of rounds, as the checkpoints that its consumers must wait on next."""

import time
from collections.abc import Callable
from math import ceil

from krigflow.rounds.campaign import Campaign
from krigflow.workflow.orphans import Orphans
from krigflow.workflow.packs import Pack, share
from krigflow.workflow.results import Results
from krigflow.workflow.site import Site

PAUSES = (0.5, 60.0)  # the shortest and the longest, in seconds


class Loop:
    """Snakemake asks for a job's inputs again when a checkpoint among them ends, and only then does the answer change.

    With no `patience`, a round is one checkpoint of `rule`, whose inputs are the receipts of all its packs. With one,
    each pack's landing is a checkpoint, and so is each pause while `has_room` says that a round could be proposed.
    Nothing watches the store: a pause is a short sleep, which cannot outlast a failure for long.
    """

    def __init__(
        self,
        stage: str,
        rule: str,
        campaign: Callable[[], Campaign],
        site: Site,
        orphans: Orphans,
        patience: float | None = None,
        has_room: Callable[[], bool] = bool,
    ) -> None:
        self.stage, self.rule, self.patience = stage, rule, patience
        self._campaign, self._site, self._orphans, self._has_room = campaign, site, orphans, has_room
        self.receipts: list[str] = []  # the inputs of the round's checkpoint
        self._round = self._pause = ""
        self._flying: list[Pack] = []
        self._given: set[str] = set()  # a run that a pack leaves pending waits for the round, which says why
        self._free_since: float | None = None
        self._settled = False  # no run has been under way since the last round
        self._launched, self._number = time.monotonic(), -1

    def steps(self) -> list[str]:
        """The checkpoints under way. With none, the loop is between rounds."""
        if any(map(self._site.passed, self._open)):
            self._flying = [pack for pack in self._flying if not self._site.passed(pack.landing)]
            self._pause = "" if self._site.passed(self._pause) else self._pause
            if closed := self._site.passed(self._round):
                self._round, self._settled = "", True
                self._given = {name for pack in self._flying for name in pack.runs}
            if not self._round and (self._open or not closed):
                self._advance()
        return self._open

    def begin(self) -> list[str]:
        """Start on the runs that are due, or else on a round."""
        if self._site.leads:
            self._settled = False
            self._advance()
        return self._open

    @property
    def _open(self) -> list[str]:
        return [step for step in (self._round, self._pause, *(pack.landing for pack in self._flying)) if step]

    def _advance(self) -> None:
        packs, inherited = self._hand_out()
        self._settled &= not (packs or inherited or self._flying)
        if inherited or self._flying or (packs and self.patience is not None):
            self._flying += packs
            self._wait(inherited)
        elif not self._settled or self._has_room():
            self._close(packs)

    def _hand_out(self) -> tuple[list[Pack], bool]:
        """Packs for the due runs that no job has, and whether the jobs of an earlier launch have any."""
        held = self._orphans.holding(self._campaign())
        campaign = self._campaign()  # again, since a job that has just let go may have stored its runs
        due = campaign.due(self.stage)
        fresh = [run for run in due if run.id not in held and run.id not in self._given]
        self._given |= {run.id for run in fresh}
        packs = share(campaign, fresh, self._site.cores, together=self.patience is None)
        return packs, any(run.id in held for run in due)

    def _wait(self, inherited: bool) -> None:
        """Count the patience down while there is room. Snakemake cannot see inherited jobs end, so look for that."""
        now = time.monotonic()
        if self.patience is None or not self._has_room():
            self._free_since = None
            if inherited:
                self._sleep(2 + (now - self._launched) / 4, PAUSES[1])
            return
        self._free_since = self._free_since or now
        if (waited := now - self._free_since) < self.patience:
            self._sleep(waited, self.patience - waited)
        else:
            self._close([])

    def _close(self, packs: list[Pack]) -> None:
        self._round, self._free_since = self._step(self.rule), None
        self.receipts = [pack.receipt for pack in packs]

    def _sleep(self, seconds: float, most: float) -> None:
        """Pauses grow with the wait, so that they are few, and one that is no longer needed soon ends."""
        seconds = min(max(seconds, PAUSES[0]), most, PAUSES[1])
        self._pause = self._pause or self._step(f"pause/{self.stage}/{ceil(10 * seconds) / 10}")

    def _step(self, folder: str) -> str:
        """Numbered by the size of the store, so that the logs of all launches sort by age."""
        campaign = self._campaign()
        self._number = max(self._number + 1, campaign.store.size())
        return Results(campaign.study) / f"steps/{folder}/{self._number}"
