"""The integrate stage, through Snakemake."""

import re

import h5py
import pylhe
import pytest

from krigflow.cli.campaigns import show_status


def planned(bench, *arguments):
    return set(re.findall(r"^(\w+) +\d+$", bench.run(*arguments, "--dry-run"), re.M)) - {"total", "integrate"}


def test_an_integral_and_its_events_rerun_only_what_a_change_touches(peak, monkeypatch, capsys):
    peak.stage |= {"events": 301, "beams": {"ids": [11, -11], "energies": [45.6, 45.6]}}
    peak.run()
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

    events = {"unweight", "merge_events", "write_les_houches"}
    peak.stage["events"] = 400
    assert planned(peak, "integrate") == events
    peak.stage["calls"] = 10**5
    assert planned(peak, "integrate") == events | {"estimate", "merge_tallies"}
    (peak.folder / "card.dat").write_text("3")
    assert "train" in planned(peak, "integrate")
    show_status(peak.save())
    assert re.search("no integral of the study as it stands.*An earlier training has", capsys.readouterr().out, re.S)
    assert 'The stage "predict" needs `outputs` and `fidelities`' in peak.run("predict", fails=True)


def test_a_scan_has_a_job_a_candidate(peak):
    """On so few calls, training ends before any flow."""
    peak.stage |= {"method": "auto", "train_calls": 200, "scan": {"candidates": 2}}
    peak.run("results/peak/integrate/sampler.h5")
    assert set(peak.stamps()) == {
        f"integrate/{name}.h5" for name in ("candidates/0", "candidates/1", "scan", "sampler")
    }
    assert peak.count() == 200


def test_the_surrogate_is_integrated_with_its_uncertainty(bench):
    bench.table(bench.high, [(0.1, 0.2), (0.9, 0.1), (0.5, 0.5), (0.2, 0.9), (0.8, 0.8), (0.4, 0.1), (0.7, 0.4)])
    bench.study["fidelities"] = [bench.high]
    bench.study["integrate"] = {"integrand": {"surrogate": "y"}, "method": "sobol", "calls": 2048}
    bench.run()
    found = bench.summary()["integrate"]
    assert found["error"] > found["surrogate_error"] > 3 * found["sampling_error"]
    assert abs(found["value"] - (0.37 / 3 + 0.28 / 3 + 0.3 / 8)) < 4 * found["error"]
    assert {"The integral", "The surrogate"} <= set(
        re.findall("<h2>(.*)</h2>", (bench.results / "report.html").read_text())
    )
