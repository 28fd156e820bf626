import pytest

from krigflow.simulators.fingerprint import differences, fingerprint
from krigflow.storage.files import digest
from krigflow.study.simulators import Simulator

FILES = {
    "solver.py": "import numpy, mesh\ndef run(inputs):\n    from physics.flow import speed\n",
    "mesh.py": "import solver\n",
    "physics/__init__.py": "",
    "physics/flow.py": "from . import laws\n",
    "physics/laws.py": "not Python at all",
    "deck.txt": "",
    "notes.py": "",
}
CALLS = [
    {"python": "solver.py:run", "depends": "*.txt"},
    {"command": "python {study}/solver.py --deck=deck.txt {parameters}"},
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my study" / "physics").mkdir(parents=True)
    for name, text in FILES.items():
        (tmp_path / "my study" / name).write_text(text)
    return tmp_path / "my study"


def simulator(folder, keys):
    return Simulator.model_validate(keys, context={"folder": folder})


def taken(folder, keys):
    return fingerprint(simulator(folder, keys), folder)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("name", FILES)
def test_it_changes_with_exactly_the_files_in_use(folder, call, name):
    before = taken(folder, call)
    (folder / name).write_text(FILES[name] + "# edited\n")
    assert differences(before, taken(folder, call)) == ("" if name == "notes.py" else name)


@pytest.mark.parametrize(
    ("change", "part"),
    [
        ({"constants": {"cells": 8}}, "the constants"),
        ({"python": "solver.py:other"}, "the call"),
        ({"depends": ["deck.txt", "notes.py"]}, "notes.py"),
        ({"timeout": 5, "keep_runs": True}, ""),
    ],
)
def test_it_changes_with_the_settings_that_change_results(folder, change, part):
    assert differences(taken(folder, CALLS[0]), taken(folder, CALLS[0] | change)) == part


@pytest.mark.parametrize("call", CALLS)
def test_it_stays_when_the_folder_moves(folder, call):
    assert taken(folder, call) == taken(folder.rename(folder.with_name("moved")), call)


@pytest.mark.parametrize("name", ["deck.txt", "mesh.py"])
def test_a_file_that_vanishes_is_a_change(folder, name):
    loaded = simulator(folder, CALLS[0])
    before = fingerprint(loaded, folder)
    (folder / name).unlink()
    assert differences(before, fingerprint(loaded, folder)) == name


def test_it_is_what_existing_stores_hold(folder):
    assert [digest(taken(folder, call)) for call in CALLS] == ["31a524841b32", "9d3cef000adc"]
