import json

import pytest

from krigflow.rounds.campaign import Campaign
from krigflow.simulators.runner import Runner
from krigflow.storage.store import Run
from krigflow.study.files import load_study, validate
from krigflow.workflow.checks import check
from krigflow.workflow.simulation import simulate


class Rig:
    """A study of one level, run without Snakemake."""

    def __init__(self, folder):
        self.folder, self.simulator, self.resources, self.tries = folder, {}, {}, 0
        level = {"name": "fine", "simulator": self.simulator, "resources": self.resources}
        self.keys = {"name": "rig", "inputs": {"x": {"bounds": [0, 1]}}, "outputs": {"y": {}}, "fidelities": [level]}

    def write(self, name, content, mode=0o644):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        return path

    def script(self, text):
        """Make the simulator a shell script, which gets x and writes text."""
        self.write("solve.sh", text)
        self.simulator.update(command="sh solve.sh {x}", results="out.txt")

    @property
    def study(self):
        """As a job gets it."""
        study = load_study(self.write("study.yaml", json.dumps(self.keys)))
        return validate(study.model_dump(mode="json", exclude_unset=True), study.folder)

    @property
    def campaign(self):
        return Campaign(self.study)

    def check(self):
        check(self.campaign)

    def run(self, **inputs):
        """One run outside the store, in the folder `last`."""
        study, self.tries = self.study, self.tries + 1
        self.last = self.folder / "tries" / str(self.tries)
        with Runner(study, study.top) as runner:
            return runner.run({"x": 0.5} | inputs, self.last)

    def propose(self, *values):
        runs = [Run.proposed("fine", "1", {"x": x}) for x in values]
        self.campaign.store.add_round("design", runs, drawn=[])
        return runs

    def simulate(self):
        """Do what is due, and return every run's outcome."""
        campaign = self.campaign
        pack = {run.id: campaign.store.events(run) for run in campaign.due("design")}
        simulate(campaign.study, campaign.study.top, pack)
        return [run.outcome for run in self.campaign.runs]


@pytest.fixture
def rig(tmp_path):
    (folder := tmp_path / "my $study").mkdir()
    return Rig(folder)
