import shutil

import pytest

from krigflow.study.files import load_study
from krigflow.workflow import shards
from krigflow.workflow.shipped import ROOT
from krigflow.workflow.trainings import Trainings


@pytest.mark.parametrize(("name", "exact"), [("camel", 0.99999514), ("ring", 0.51050881)])
def test_the_integral_is_the_readmes(tmp_path, name, exact):
    folder = shutil.copytree(ROOT / "examples" / name, tmp_path / name)
    study = load_study(folder / "study.yaml", {"integrate": {"train_calls": 3e4, "calls": 1e5}})
    trained = Trainings(study).train()
    integral = shards.merge_tallies(study, trained, [shards.estimate(study, trained, 0)]).integral
    assert abs(integral.value - exact) < 4 * integral.error < 5e-3
    assert str(exact) in (folder / "README.md").read_text()
