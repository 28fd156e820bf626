"""The integrate stage, through Snakemake."""

import os
import re

import h5py
import pylhe
import pytest

from krigflow.cli.campaigns import show_status


def planned(bench, *arguments):
    return set(re.findall(r"^(\w+) +\d+$", bench.run(*arguments, "--dry-run"), re.M)) - {"total", "integrate"}


def test_an_integral_and_its_events_rerun_only_what_a_change_touches(peak, monkeypatch, capsys):
    peak.stage |= {"events": 301, "beams": {"ids": [11, -11], "energies": [45.6, 45.6]}}
    (peak.folder / "tensorflow.py").write_text("raise ImportError('only a flow may import this')")
    peak.run(env={"PYTHONPATH": f"{peak.folder}:{os.environ.get('PYTHONPATH', '')}"})
    found = peak.summary()["integrate"]
    assert abs(found["value"] - 2) < 4 * found["error"] < 0.02
    assert (found["events"], found["method"], found["doubt"]) == (301, "mixture", "")
    with h5py.File(peak.results / "events.h5") as file:
        assert file["weights"][:].sum() == pytest.approx(found["value"], rel=1e-2)
        assert file["details/momenta"].shape == (301, 3, 4)
    assert len(list(pylhe.LHEFile.fromfile(peak.results / "events.lhe").events)) == 301
    assert "which agrees" in (peak.results / "report.html").read_text()
    monkeypatch.chdir(peak.folder)
    show_status(peak.save())
    assert "The integral is " in capsys.readouterr().out

    peak.stage["events"] = 400
    assert planned(peak, "integrate") == {"unweight", "merge_events", "write_les_houches"}
    (peak.folder / "card.dat").write_text("3")
    assert "train" in planned(peak, "integrate")
    show_status(peak.save())
    assert re.search("no integral of the study as it stands.*An earlier training has", capsys.readouterr().out, re.S)
    assert 'The stage "predict" needs `outputs` and `fidelities`' in peak.run("predict", fails=True)


def test_the_surrogate_is_scanned_and_integrated_with_its_uncertainty(bench):
    """On so few calls, each training ends before its flow."""
    bench.table(bench.high, [(0.1, 0.2), (0.9, 0.1), (0.5, 0.5), (0.2, 0.9), (0.8, 0.8), (0.4, 0.1), (0.7, 0.4)])
    bench.study["fidelities"] = [bench.high]
    bench.study["integrate"] = {"integrand": {"surrogate": "y"}, "train_calls": 200, "calls": 2048}
    bench.study["integrate"]["scan"] = {"candidates": 2}
    bench.run()
    found = bench.summary()["integrate"]
    assert len(found["scan"]["candidates"]) == 2
    assert found["error"] > found["surrogate_error"] > 3 * found["sampling_error"]
    assert abs(found["value"] - (0.37 / 3 + 0.28 / 3 + 0.3 / 8)) < 4 * found["error"]
    assert {"The integral", "The surrogate"} <= set(
        re.findall("<h2>(.*)</h2>", (bench.results / "report.html").read_text())
    )
