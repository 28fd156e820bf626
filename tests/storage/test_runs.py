from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from krigflow.errors import KrigflowError
from krigflow.storage.layouts import Layout
from krigflow.storage.runs import as_numbers, read_level, read_runs
from krigflow.storage.tables import read_inputs, read_value
from krigflow.study.files import load_study
from krigflow.study.space import Column

DATA = Path(__file__).parents[3] / "shared" / "data"
real = pytest.mark.skipif(not DATA.is_dir(), reason=f"the real studies are not in {DATA}")


@pytest.fixture
def read(tmp_path):
    def read(*tables, data="'*.csv'", top=True, was="null", lacks="[]"):
        for name, text in zip("ab", tables, strict=False):
            (tmp_path / f"{name}.csv").write_text(text)
        (tmp_path / "study.yaml").write_text(
            f"inputs: {{x: {{bounds: [0, 9]}}, z: {{bounds: [0, 9], was: {was}}}}}\n"
            f"outputs: {{y: , w: {{size: 2}}}}\nfidelities: [{{name: lab, data: {data}, lacks: {lacks}}}]"
        )
        study = load_study(tmp_path / "study.yaml")
        return read_level(study, study.fidelities[0], top)

    return read


PAIR = "{inputs: a.csv, outputs: b.csv}"


def test_tables_join_in_order_and_mark_failures(read):
    runs = read("1 2 3 4 5", "ID,z,x,y,w_0,w_1\nR1,7,6,failed,,\nr2,,,\nr3,1,1,8,9,")
    assert_array_equal(runs.x, [[1, 2], [6, 7], [np.nan, np.nan], [1, 1]])
    assert runs.ids.tolist() == ["", "r1", "r2", "r3"]
    assert runs.failed.tolist() == [False, True, True, False]
    assert runs.blank.tolist() == [False, False, True, False]
    assert runs.take(runs.has("w")).y["w"].tolist() == [[4, 5]]


def test_inputs_and_outputs_may_be_two_tables(read):
    runs = read("1 2", "3 4 5", data=PAIR)
    assert (runs.x.tolist(), runs.y["y"].tolist()) == ([[1, 2]], [[3]])


def test_an_absent_input_takes_its_earlier_value(read):
    assert read("x,y,w_0,w_1\n1,2,3,4", "5,6,7,8,9", was=2.5).x.tolist() == [[1, 2.5], [5, 6]]


def test_what_a_cheap_level_lacks_is_nan(read):
    for runs in (read("x,y\n1,2", top=False), read("1,2", lacks="[z, w]")):
        assert_array_equal(runs.x, [[1, np.nan]])
        assert runs.has("y").all() and not runs.has("w").any()


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        (["1 2\n3 4", "3 4 5"], {"data": PAIR}, r"b.csv: has 1 rows, but .*a.csv has 2"),
        (["id,x,z\np,1,2\nq,3,4", "id,y,w_0,w_1\nq,1,2,3\np,4,5,6"], {"data": PAIR}, 'b.csv, row 2: has the id "q"'),
        (["x,y\n1,2"], {}, 'no column "z"'),
        (["x,zz,y\n1,2,3"], {"top": False}, 'no column "z".*`lacks`'),
        (["x,z\n1,2"], {"top": False}, "none of the outputs"),
        (["x,y\n1,2", "x,z,y\n1,2,3"], {"top": False}, r'a.csv: no column "z", which .*b.csv has'),
        (["id,x,z,y,w_0,w_1\nr1,,2,3,4,5"], {}, 'row 2, column "x"'),
    ],
)
def test_tables_that_do_not_fit_are_refused(read, tables, options, message):
    with pytest.raises(KrigflowError, match=message):
        read(*tables, **options)


@pytest.mark.parametrize("value", [None, "text", [1, 2, 3], {}, 10**400], ids=type)
def test_a_stored_value_that_does_not_fit_is_nan(value):
    assert np.isnan(as_numbers(Column("w", 2), value)).all()


@real
def test_the_wind_farm_reads_as_numpy_reads_it():
    study = load_study(DATA / "windfarm_les" / "study.yaml")
    for level, top in zip(study.fidelities, [False, True], strict=True):
        runs = read_level(study, level, top)
        expected = np.loadtxt(level.data.tables[0], delimiter=",", skiprows=1)[:, 1:5]
        assert_array_equal(np.hstack([runs.x, runs.y["thrust"]]), expected)


@real
def test_the_power_spectrum_reads_as_numpy_reads_it():
    study = load_study(DATA / "matter_power_spectrum" / "study.yaml")
    for source in [*(level.data for level in study.fidelities), study.surrogate.validation]:
        runs = read_runs(Layout(study, {}, ""), source, {})
        assert_array_equal(runs.x, np.loadtxt(source.inputs))
        assert_array_equal(runs.y["power"], np.loadtxt(source.outputs))
    assert read_inputs(study.predict.points, study.input_columns).shape == (10, 5)
    observed = study.infer.observed["power"]
    assert_array_equal(read_value(observed, study.output_columns[0], ""), np.loadtxt(observed.file))
