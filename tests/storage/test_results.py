import h5py
import numpy as np
import pytest

from krigflow.errors import KrigflowError
from krigflow.storage.results import read_results
from krigflow.study.space import Column

COLUMNS = [Column("drag"), Column("p", 2)]


def read(path):
    return {name: np.ravel(values).tolist() for name, values in read_results(path, COLUMNS).items()}


@pytest.mark.parametrize(
    "text",
    [
        b"drag = 1.5D-03\np = (2 3)\n",
        b"Solver 4.1, 20 \xb0C\r\n  DRAG: 0.0015 N\r\ndragging 7\r\np [2.0, 3.0]\r\n# drag 9\r\n",
        b"p_1,3\np_0,2\ndrag,1.5e-3\n",
        b"p_0,p_1,lift,drag\n2,3,high,0.0015\n",
        b"#  drag  p_0  p_1\n 1.5d-3  2  3\n",
        b"drag;p_0;p_1\n0,0015;2;3\n",
        b"# the drag first, and then p\n0.0015 2 3\n",
        b"# made today\n  1.5D-03  2.0\n  3.0",
    ],
)
def test_text_in_each_form(tmp_path, text):
    (tmp_path / "out.dat").write_bytes(text)
    assert read(tmp_path / "out.dat") == {"drag": [0.0015], "p": [2, 3]}


def test_a_field_may_be_a_column_and_no_row_is_chosen_for_a_scalar(tmp_path):
    (tmp_path / "out.csv").write_text("x,p,drag\n0,2,5\n1,3,6\n")
    assert read(tmp_path / "out.csv") == {"drag": [5, 6], "p": [2, 3]}


def test_arrays_by_name_or_in_order(tmp_path):
    np.save(tmp_path / "row.npy", [[0.5, 2, 3]])
    np.save(tmp_path / "record.npy", np.array([([2, 3], 0.5)], [("p", float, 2), ("drag", float)]))
    np.savez(tmp_path / "named.npz", p=[2, 3], drag=0.5, mesh=np.ones((2, 2, 2)))
    with h5py.File(tmp_path / "nested.h5", "w") as file:
        file["forces/Drag"], file["p"], file["title"] = 0.5, [2, 3], "wing"
    assert [read(path) for path in tmp_path.iterdir()] == [{"drag": [0.5], "p": [2, 3]}] * 4


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("out.txt", "drag = 1\ndrag = 2\n", 'gives "drag" twice'),
        ("out.txt", "1 2\n", "give 3 numbers, not 2"),
        ("out.txt", "(1) 2 3\n", "nothing but their numbers"),
        ("out.txt", "", "give 3 numbers, not 0"),
        ("out.txt", "diverged at step 1 2 3\n", r"names drag, p \(2\)"),
        ("out.txt", "# first p and then drag\n2 3 1\n", "another order"),
        ("out.json", '{"drag": 1', "not JSON .* line 1"),
        ("out.h5", "text", "cannot be read"),
        ("out.npy", np.ones((3, 2)), "a single row"),
        ("out.npy", np.array([{"drag": 1}]), "cannot be read"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content) if isinstance(content, str) else np.save(tmp_path / name, content)
    with pytest.raises(KrigflowError, match=message):
        read(tmp_path / name)
