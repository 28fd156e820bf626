import shutil
from pathlib import Path

import numpy as np
import pytest

from krigflow.rounds.campaign import Campaign
from krigflow.simulators.runner import Runner
from krigflow.study.files import load_study
from krigflow.workflow.checks import check


@pytest.mark.skipif(not shutil.which("ccx"), reason="CalculiX is not installed (Debian's calculix-ccx)")
def test_both_meshes_approach_beam_theory(tmp_path):
    study = load_study(Path(__file__).parents[2] / "examples/bracket/study.yaml", {"store": str(tmp_path)})
    check(Campaign(study))
    x = np.linspace(0, 200, 2001)
    height, moment = np.interp(x, [0, 100, 200], [26.5, 21, 12]), 1000 * (200 - x)
    bending = moment * (200 - x) / (210e3 * 10 * height**3 / 12)
    shear = 1000 / (5 / 6 * 210e3 / 2.6 * 10 * height)
    mass, deflection = 7.85e-6 * 10 * np.trapezoid(height, x), np.trapezoid(bending + shear, x)
    stress = np.max(6 * moment / (10 * height**2))

    found = []
    for level in study.fidelities:
        with Runner(study, level) as runner:
            found.append(runner.run({"root": 26.5, "middle": 21.0, "tip": 12.0}, tmp_path / level.name).outputs)
    coarse, fine = found
    assert coarse["mass"] == pytest.approx(mass, rel=1e-5) == fine["mass"]
    assert fine["deflection"] == pytest.approx(deflection, rel=0.01)
    assert coarse["deflection"] == pytest.approx(deflection, rel=0.05)
    assert coarse["stress"] < fine["stress"] == pytest.approx(stress, rel=0.05)
    kept = {".krigflow", "bracket.inp", "bracket.dat", "log.txt", "parameters.json", "results.txt"}
    assert {path.name for path in (tmp_path / "fine").iterdir()} == kept
