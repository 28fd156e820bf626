import io

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from krigflow.errors import KrigflowError
from krigflow.storage.tables import as_csv, cells_of, read_coordinates, read_inputs, read_table, read_value
from krigflow.study.space import Column
from krigflow.study.values import Reading

COLUMNS = [Column("x"), Column("speed"), Column("y")]
VALUES = np.array([[0.5, 1250, -3.25], [1.5, 20, 0.004]])
BODY = "0.5,1250,-3.25\n1.5,20,0.004\n"
CLEAN = "x,speed,y\n" + BODY
REVERSED = "-3.25,1250,0.5\n0.004,20,1.5\n"
GRAFT = Column.of("graft", None, ["none", "very long", "=odd", 2, True])
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my résultats")

    def write(content, name="runs.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


def refusal(path, *arguments, read=read_inputs):
    with pytest.raises(KrigflowError) as caught:
        read(path, *arguments)
    assert str(caught.value).startswith(str(path))
    return str(caught.value)


SAME = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'x,speed,y\n"0,5",1250,"-3,25"\n"1,5",20,"0,004"\n',
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": "  x    speed \t y\n  0.5  1250  -3.25 \n  1.5    20   0.004\n",
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "titles": "Wind tunnel, March\n2024\n\n" + CLEAN,
    "title with every name": "Table of y against x and speed\n" + CLEAN,
    "comment with every name": "# y speed x\n" + CLEAN,
    "comments": "% rig 2\nx,speed,y\n0.5,1250,-3.25\n  # 9,9,9\n1.5,20,0.004\n# end\n",
    "NumPy": "# y speed x\n" + REVERSED.replace(",", " "),
    "NumPy, spaces over commas": "# y speed x\n" + REVERSED,
    "NumPy, commas over spaces": "# y, speed, x\n" + REVERSED.replace(",", " "),
    "OpenFOAM": "# Probe 0\n" * 150 + "#\ty\tspeed\tx\n" + REVERSED.replace(",", "\t"),
    "empty rows": "\nx,speed,y\n,,\n0.5,1250,-3.25\n \n1.5,20,0.004\n,,\n",
    "case and spaces": " X , SPEED,Y \n" + BODY,
    "extra columns": ',y,note,speed,x\n0,-3.25,"a, b\nc",1250,0.5\n1,0.004,,20,1.5\n',
    "numbered runs": "run,x,speed,y\n#1,0.5,1250,-3.25\n#2,1.5,20,0.004\n",
    "error in a spare column": "ratio,x,speed,y\n#DIV/0!,0.5,1250,-3.25\n#N/A,1.5,20,0.004\n",
    "final delimiters": CLEAN.replace("\n", ",\n"),
    "Fortran": "x speed y\n5.0D-01 1.25D+03 -3.25d0\n1.5D0 2.0D+01 4.0D-03\n",
    "no header": BODY,
    "no header, a title": "Wind tunnel\n" + BODY,
    "no header, a comment": "# columns: x speed y\n" + BODY + "# x speed y\n",
    "no header, spaces and decimal commas": BODY.replace(",", " ").replace(".", ","),
    "no header, semicolons": BODY.replace(",", ";").replace(".", ","),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_as_people_save_it_reads_as_the_clean_one(write, form):
    assert_array_equal(read_inputs(write(SAME[form]), COLUMNS), VALUES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "1,fast,2\n", 'row 4, column "speed": "fast" is not a number'),
        (CLEAN + "#DIV/0!,1,2\n", 'row 4, column "x": "#DIV/0!" is not a number'),
        (CLEAN + "#####,1,2\n", 'row 4, column "x"'),
        (CLEAN + ",1,2\n", 'row 4, column "x": this value is empty'),
        (CLEAN + "1,2\n", "row 4: has 2 cells where row 1 has 3"),
        (CLEAN + "1,5,2,3\n", "row 4: has 4 cells"),
        (CLEAN + CLEAN, 'row 4, column "x"'),
        (BODY + CLEAN, "row 1: values above the header"),
        ('x,speed,y,note\n1,2,3,ok\n1,2,3,"5 inch\n4,5,6,ok\n', "row 3: a quoted cell does not end"),
        ('x,speed,y\n1,"1,250",3\n', "decimals or thousands"),
        ("x;speed;y\n0,5;1.250;3\n", "decimals or thousands"),
        ("x;speed;y\n1;1.250;3\n2;20;4\n", 'row 2, column "speed": the point in "1.250"'),
        ("x,sped,y\n" + BODY, 'no column "speed". Did you mean "sped"?'),
        ("a,b,c\n" + BODY, 'no column "x"'),
        ("x,x,speed,y\n1,2,3,4\n", 'two columns are called "x"'),
        ("# columns: y speed x\n" + REVERSED, "row 1: names the columns in another order"),
        ("0,1,2\n0.5,1250.0,-3.25\n", "row 1: may be a run"),
        ("1,2\n3,4\n", "no header and 2 columns, where 3 are declared"),
        ("about 1,2,3\n" + BODY, 'row 1, column 1: "about 1"'),
        ("1 2 3\n" + BODY, "row 2: has 3 cells where row 1 has 1"),
        ("x,speed,y\n", "has no rows"),
        ("", "has no rows"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_place(write, text, message):
    assert message in refusal(write(text), COLUMNS)


def test_a_missing_file_is_named(tmp_path):
    assert "Check the path" in refusal(tmp_path / "gone.csv", COLUMNS)


def test_one_column_does_not_pass_for_a_table_of_semicolons(write):
    assert "decimals or thousands" in refusal(write("x\n1,250\n2,500\n"), COLUMNS[:1])
    assert_array_equal(read_inputs(write("x\n1,25\n2,5\n"), COLUMNS[:1]), [[1.25], [2.5]])


def test_empty_and_failed_outputs_keep_their_rows(write):
    table = read_table(write("1,2,\n3,4,failed\n5,6,N/A\n7,8,9\n"), COLUMNS)
    assert_array_equal(table.values["y"].ravel(), [np.nan, np.inf, np.nan, 9])


@pytest.mark.parametrize("header", [True, False])
def test_a_long_field_is_read(write, header):
    field, values = Column("w", 8000), np.random.default_rng(0).random((2, 8000))
    text = as_csv(cells_of([field], values))
    assert_array_equal(read_inputs(write(text if header else text.partition("\n")[2]), [field]), values)


def test_a_field_is_found_by_stem_or_list_and_never_cut_short(write):
    path, field = write("p_1,p_0,p_2\n1,2,3\n"), [Column("w", 3)]
    assert_array_equal(read_inputs(path, field, {"w": "p"}), [[2, 1, 3]])
    assert_array_equal(read_inputs(path, field, {"w": ["p_2", "p_1", "p_0"]}), [[3, 1, 2]])
    assert '"p_2", but "p" has size 2' in refusal(path, [Column("p", 2)])
    assert "lists 1 headers" in refusal(path, field, {"w": ["p_0"]})


def test_one_column_does_not_serve_two_names(write):
    assert 'both "x" and "y"' in refusal(write(CLEAN), COLUMNS, {"y": "X"})


def test_choices_are_read_however_spelt(write):
    path = write("graft,x\nNone,1\n very long ,1\n2.0,1\nTRUE,1\n")
    assert_array_equal(read_inputs(path, [GRAFT]).ravel(), [0, 1, 3, 4])
    assert 'Did you mean "very long"?' in refusal(write("graft\nvery lng\n"), [GRAFT])


def test_a_log_input_must_be_positive(write):
    assert 'row 2, column "y": this value is not positive' in refusal(write(CLEAN), [Column("y", positive=True)])


def binary(kind):
    buffer, named = io.BytesIO(), dict(zip(["X", "speed", "y"], VALUES.T, strict=True))
    records = np.rec.fromarrays(VALUES.T[::-1], names="y,speed,x")
    form, suffix = kind.split(".")
    arrays = {"matrix": {"data": VALUES}, "records": {"data": records}, "named": named | {"mesh": np.ones(7)}}[form]
    if suffix == "npy":
        np.save(buffer, arrays["data"])
    elif suffix == "npz":
        np.savez_compressed(buffer, **arrays)
    else:
        with h5py.File(buffer, "w") as file:
            file.update({f"runs/{name}": array for name, array in arrays.items()} | {"title": "tunnel"})
    return buffer.getvalue()


KINDS = ["matrix.npy", "records.npy", "matrix.npz", "records.npz", "named.npz", "matrix.h5", "records.h5", "named.h5"]


@pytest.mark.parametrize("kind", KINDS)
def test_arrays_read_as_text_does_unless_cut_short(write, kind):
    assert_array_equal(read_inputs(write(binary(kind), kind), COLUMNS), VALUES)
    for length in (0, 20, -9):
        refusal(write(binary(kind)[:length], kind), COLUMNS)


def test_arrays_hold_fields_and_choices(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"w": [[1, 2], [3, 4]], "v": [[5], [6]], "graft": ["very long", "none"]})
    found = read_inputs(tmp_path / "a.h5", [Column("w", 2), Column("v", 1), GRAFT])
    assert_array_equal(found, [[1, 2, 5, 1], [3, 4, 6, 0]])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ones(3), '"y" has 3 rows, but "x" has 2'),
        (np.ones(2, complex), 'no column "y"'),
        (np.ones(2, "datetime64[D]"), 'no column "y"'),
        (np.array([{}, {}]), "cannot be read"),
    ],
)
def test_unfit_arrays_are_refused(tmp_path, y, message):
    np.savez(tmp_path / "a.npz", x=np.ones(2), speed=np.ones(2), y=y)
    assert message in refusal(tmp_path / "a.npz", COLUMNS)


@pytest.mark.parametrize(
    "text", ["1 2.5 3", "1\n2.5\n3", "w_2,w_0,w_1\n3,1,2.5", "t;W\n0;1\n1;2,5\n2;3", "pressure\n1\n2.5\n3"]
)
def test_an_observation_is_a_row_or_a_column(write, text):
    assert_array_equal(read_value(Reading.model_construct(file=write(text)), Column("w", 3), ""), [1, 2.5, 3])


@pytest.mark.parametrize("text", ["", "1 2 3", "1 2\n3 4", "1,,3,4"])
def test_an_observation_of_the_wrong_shape_is_refused(write, text):
    with pytest.raises(KrigflowError, match="needs 4 finite values"):
        read_value(Reading.model_construct(file=write(text)), Column("w", 4), "")


def test_one_number_stands_for_a_whole_field():
    assert_array_equal(read_value(Reading(numbers=[2]), Column("w", 3), "noise"), [2, 2, 2])
    with pytest.raises(KrigflowError, match="noise: has 2 values"):
        read_value(Reading(numbers=[1, 2]), Column("w", 3), "noise")


finite = st.floats(allow_nan=False, allow_infinity=False)


@seeded
@given(st.lists(st.tuples(st.integers(0, 4), finite, finite), min_size=1, max_size=4))
def test_our_own_tables_read_back_exactly(write, rows):
    columns = [GRAFT, Column("-w", 2)]
    text = as_csv(cells_of(columns, np.array(rows)))
    assert "\n=" not in text
    assert_array_equal(read_inputs(write(text), columns), rows)


@seeded
@given(
    st.lists(st.tuples(finite, finite, finite), min_size=1, max_size=4),
    st.permutations(range(3)),
    st.sampled_from([",.", ";.", ";,", "\t.", " ."]),
    st.sampled_from(["", "# ", "Title\n\n", "\ufeff"]),
)
def test_any_numbers_survive_any_dialect(write, rows, order, marks, start):
    cells = [[c.name for c in COLUMNS], *([repr(value).replace(".", marks[1]) for value in row] for row in rows)]
    text = start + "\r\n".join(marks[0].join(row[index] for index in order) for row in cells)
    assert_array_equal(read_inputs(write(text), COLUMNS), rows)


@seeded
@given(st.lists(st.sampled_from([*',; \t\n\n"#\0x', "y", "speed", "id", "1", "2.5", "1,2,3\n", CLEAN]), max_size=14))
def test_any_text_is_read_or_refused_for_a_known_cause(write, pieces):
    path = write("".join(pieces))
    for read in (
        lambda: read_inputs(path, COLUMNS),
        lambda: read_value(Reading.model_construct(file=path), Column("y", 3), "")[None],
    ):
        try:
            assert read().shape[1] == 3
        except KrigflowError as error:
            assert str(error).startswith(str(path)) and "cannot be read" not in str(error)


@pytest.mark.parametrize("text", ["0 1\n2.5 3\n", "y,x\n1,0\n3,2.5\n", ",X,Y,note\n0,0,1,wall\n1,2.5,3,\n"])
def test_a_mesh_reads_the_same_however_it_is_saved(tmp_path, text):
    (tmp_path / "mesh.csv").write_text(text)
    assert read_coordinates(Reading(file=tmp_path / "mesh.csv")).tolist() == [[0, 1], [2.5, 3]]
