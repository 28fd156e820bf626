import hashlib
import json

import h5py
import numpy as np
import pytest

from krigflow.errors import KrigflowError
from krigflow.records import record
from krigflow.storage.artifacts import FORMAT, load, save
from krigflow.storage.files import atomically, write_if_changed
from krigflow.storage.runs import Runs


@record
class Parcel:
    content: object
    seed: int = 7


NUMBERS = np.linspace(1, 2, 50)


@pytest.fixture
def path(tmp_path):
    save(tmp_path / "parcel.h5", Parcel(NUMBERS))
    return tmp_path / "parcel.h5"


@pytest.mark.parametrize(
    "content",
    [
        *(None, True, 3, 0.1, "", "é/.", (), {}, tuple(range(12))),
        {"z": (None, {"a/b": 1.5}), "@type": "x", ".": np.eye(2)},
        *(np.array(2.0), np.empty((0, 3)), np.array([], str), np.array(["é", ""]), np.array([True, False])),
    ],
)
def test_a_record_comes_back_as_it_was(path, content):
    save(path, Parcel(Parcel(content, 8)))
    parcel = load(path, Parcel)
    assert (parcel.seed, parcel.content.seed) == (7, 8)
    assert repr(parcel.content.content) == repr(content)


def test_a_tuple_may_be_the_whole_artifact(path):
    save(path, (1, "a"))
    assert load(path, tuple) == (1, "a")


def test_h5py_alone_reads_the_numbers_and_their_origin(path, tmp_path):
    (source := tmp_path / "runs.csv").write_bytes(b"1,2")
    save(path, Runs(np.eye(2), {"lift": np.ones((2, 1))}, np.array(["a", "b"])), seed=5, sources=[source])
    with h5py.File(path) as file:
        assert file["y/lift"][...].tolist() == [[1], [1]]
        assert (file.attrs["format_version"], file.attrs["seed"]) == (FORMAT, 5)
        assert json.loads(file.attrs["package_versions"])["numpy"] == np.__version__
        assert json.loads(file.attrs["input_checksums"]) == {str(source): hashlib.sha256(b"1,2").hexdigest()}


def test_the_same_record_gives_the_same_bytes(path):
    before = path.read_bytes()
    save(path, Parcel(NUMBERS))
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-100],
        lambda data: data.replace(NUMBERS[9].tobytes(), NUMBERS[8].tobytes()),
        lambda data: data.replace(b"seed", b"weed"),
    ],
)
def test_a_damaged_artifact_is_refused_by_name(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(KrigflowError, match=r"parcel\.h5: damaged"):
        load(path, Parcel)


def test_a_newer_foreign_or_absent_artifact_is_refused_by_name(path):
    with pytest.raises(KrigflowError, match=r"parcel\.h5: is of the kind Parcel, not Runs"):
        load(path, Runs)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = FORMAT + 1
    with pytest.raises(KrigflowError, match=r"parcel\.h5: written by a newer"):
        load(path, Parcel)
    with pytest.raises(KrigflowError, match=r"gone\.h5: no such file"):
        load(path.with_name("gone.h5"), Parcel)


def test_a_failed_write_leaves_the_old_file_and_no_draft(path):
    before = path.read_bytes()
    with pytest.raises(TypeError):
        save(path, Parcel(object()))
    with pytest.raises(FileExistsError), atomically(path, overwrite=False) as draft:
        draft.write_text("other")
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_unchanged_text_is_not_written_again(tmp_path):
    write_if_changed(path := tmp_path / "new" / "a.txt", "é")
    first = path.stat().st_ino
    write_if_changed(path, "é")
    assert path.stat().st_ino == first
    write_if_changed(path, "b")
    assert path.read_text() == "b"
