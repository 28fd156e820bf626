import numpy as np
import pylhe
import pytest

from krigflow.errors import KrigflowError
from krigflow.storage.leshouches import CHUNK, write

IDS, COLOURS = [2, -2, 6, -6], [[501, 0], [0, 502], [501, 0], [0, 502]]
HEADER = {"beams": ([2212, -2212], [980, 970]), "value": 7.0, "error": 0.25}


def tops(weights):
    """Pairs of 173 GeV, at 500 GeV."""
    n = len(weights)
    p = np.random.default_rng(0).normal(size=(n, 3))
    p *= np.sqrt(250**2 - 173**2) / np.linalg.norm(p, axis=1, keepdims=True)
    beam = np.tile([150, 0, 200.0], (n, 1)) + 1e-14 * p
    momenta = np.dstack([np.full((n, 4), 250), np.stack([beam, -beam, p, -p], axis=1)])
    tags = {"ids": np.broadcast_to(IDS, (n, 4)), "colours": np.broadcast_to(COLOURS, (n, 4, 2))}
    return {"weight": np.array(weights), "momenta": momenta, "scale": 100.0 + np.arange(n), **tags}


@pytest.mark.parametrize(("last", "code"), [(1, 4), (2.5, 4), (-3, -4)])
def test_pylhe_reads_back_every_field(tmp_path, last, code):
    weights = np.r_[np.ones(CHUNK + 1 if last == 1 else 5), last]
    weights *= 7 / weights.sum()
    batches = [tops(weights[:-1]), tops([]), tops(weights[-1:])]
    write(tmp_path / "a.lhe", iter(batches), count=len(weights), **HEADER)

    file = pylhe.LHEFile.fromfile(tmp_path / "a.lhe")
    start, (process,), events = file.init.initInfo, file.init.procInfo, list(file.events)
    assert (start.beamA, start.beamB, start.energyA, start.energyB) == (2212, -2212, 980, 970)
    assert (start.weightingStrategy, start.numProcesses, process.xSection, process.error) == (code, 1, 7, 0.25)
    read = np.array([event.eventinfo.weight for event in events])
    assert read.mean() == pytest.approx(7) and process.unitWeight == np.abs(read).max()
    np.testing.assert_allclose(read, weights * len(weights))
    momenta = [[[p.e, p.px, p.py, p.pz] for p in event.particles] for event in events]
    np.testing.assert_allclose(momenta, np.concatenate([batch["momenta"] for batch in batches]), rtol=1e-10)
    info, legs = events[3].eventinfo, events[3].particles
    assert (info.nparticles, info.pid, info.scale) == (4, process.procId, 103)
    assert [p.id for p in legs] == IDS and [[p.color1, p.color2] for p in legs] == COLOURS
    assert [(p.status, p.mother1, p.mother2, p.m) for p in legs] == [(-1, 0, 0, 0)] * 2 + [(1, 1, 2, 173)] * 2


@pytest.mark.parametrize(
    ("batch", "error", "message"),
    [
        (tops([np.nan]), KrigflowError, 'not all finite in "weight"'),
        ({"weight": np.ones(1)}, KrigflowError, 'have no "momenta"'),
        (tops([1.0, 1.0]), ValueError, "3 events were given"),
    ],
)
def test_a_fault_leaves_the_earlier_file(tmp_path, batch, error, message):
    (tmp_path / "a.lhe").write_text("earlier")
    with pytest.raises(error, match=message):
        write(tmp_path / "a.lhe", [tops([1.0]), batch], count=2, **HEADER)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
