import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from krigflow.errors import KrigflowError
from krigflow.study.files import load_study

STUDY = """\
name: artery
inputs:
  resistance: {bounds: [1e10, 1e11], scale: log}
  graft: {choices: [no, yes]}
outputs:
  systolic:
  wave: {size: 3}
fidelities:
  - name: lumped
    cost: 0.001
    simulator: {python: "my solver.py:run", version: 2024-03-01, constants: {mesh: [4, 8], tol: 0.1}}
  - name: lab
    data: mesuré [1].csv
optimize: {match: {systolic: "47.5"}, budget: 20}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my [étude]")
    for name in ("my solver.py", "mesuré [1].csv", "b.csv"):
        (folder / name).touch()
    return folder


def load(folder, text, **overrides):
    (folder / "study.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
    return load_study(folder / "study.yaml", overrides)


@pytest.mark.parametrize("text", [STUDY, "\ufeff" + STUDY.replace("\n", "\r\n")], ids=["plain", "Windows"])
def test_values_mean_what_they_look_like(folder, text):
    study = load(folder, text)
    assert study.inputs["resistance"].bounds == (1e10, 1e11)
    assert study.inputs["graft"].choices == ["no", "yes"]
    assert study.level("lumped").version == "2024-03-01"
    assert json.dumps(study.level("lumped").simulator.constants) == '{"mesh": [4, 8], "tol": 0.1}'
    assert study.optimize.match["systolic"].numbers == [47.5]
    assert study.level("lab").data.tables == [folder / "mesuré [1].csv"]
    assert study.store_folder == folder / "runs" / "artery"


@pytest.mark.parametrize("pattern", ["*.csv", "~/*.csv"])
def test_a_glob_is_sorted_and_lists_no_table_twice(folder, monkeypatch, pattern):
    monkeypatch.setenv("HOME", str(folder))
    study = load(folder, STUDY.replace("mesuré [1].csv", f"['{pattern}', b.csv]"))
    assert [path.name for path in study.level("lab").data.tables] == ["b.csv", "mesuré [1].csv"]


def test_overrides_change_only_their_keys(folder):
    study = load(folder, STUDY.replace("name: artery\n", ""), optimize={"budget": 5})
    assert (study.name, study.optimize.budget, list(study.optimize.match)) == ("study", 5, ["systolic"])


def test_an_earlier_value_may_be_a_boolean_choice(folder):
    assert load(folder, STUDY.replace("[no, yes]", "[false, true], was: true")).inputs["graft"].was is True


BOUNDS = "bounds: [1e10, 1e11], scale: log"
MISTAKES = [
    ("bounds", "bonds", 'line 3, inputs.resistance.bonds: unknown key "bonds". Did you mean "bounds"?'),
    ("cost", "costs", 'line 10, fidelities[0].costs: unknown key "costs". Did you mean "cost"?'),
    ("  graft", "  resistance", 'line 4: not valid YAML (found duplicate key "resistance")'),
    ("  graft", "\tgraft", "line 4: not valid YAML"),
    ("artery", "../artery", "line 1, name: '../artery' cannot name a folder"),
    ("artery", "", "line 1, name: the value is empty"),
    ("artery", "!!bool maybe", "not valid YAML"),
    ("artery", "[" * 600 + "]" * 600, "not valid YAML"),
    ("artery", "&a [*a, *a]", "line 1, name: found"),
    ("name: artery", "? [[1]]\n: 2", "not valid YAML"),
    ("1e10, 1e11", "1e11, 1e10", "inputs.resistance.bounds: the lower bound"),
    ("1e10, 1e11", "0, 1", "a log scale needs positive"),
    ("1e10, 1e11", "1", "give two values"),
    ("1e10, 1e11", "1, .inf", "finite"),
    (BOUNDS, "bounds: [0.5, 2], integer: true", "whole numbers"),
    (BOUNDS, "size: 4", "both `size` and `samples`"),
    (BOUNDS, "distribution: {name: nrom}", 'Did you mean "norm"?'),
    (BOUNDS, "distribution: {name: norm, mean: 1}", "takes the parameters loc, scale"),
    (BOUNDS, "distribution: {name: norm, scale: -1}", "not valid for norm"),
    (BOUNDS, "distribution: {name: uniform}, bounds: [2, 3]", "outside the bounds"),
    (BOUNDS, BOUNDS + ", was: high", "inputs.resistance.was: give one number"),
    (BOUNDS, BOUNDS + ", was: [1, 2]", "give one number"),
    (BOUNDS, BOUNDS + ", was: 0", "needs a positive value"),
    ("[no, yes]", "[no, yes], was: yess", 'Did you mean "yes"?'),
    ("[no, yes]", "[no, yes], scale: log", "inputs.graft.scale"),
    ("[no, yes]", "[no, no]", "listed twice"),
    ("  graft", "  Wave_1", "names two columns"),
    ("  graft", "  id", '"id" is reserved'),
    ("name: lab", "name: a/b", "fidelities[1].name: 'a/b' cannot name a folder"),
    ("name: lab", "name: Lumped", "two levels are called"),
    ("name: lab", "name: lab\n    was: lumped", 'two levels claim the runs of "lumped"'),
    ("cost: 0.001", "cost: 2", "cheapest first"),
    ("cost: 0.001", "lacks: [wave, systolic]", "fidelities[0].lacks: a level needs an input and an output"),
    ("cost: 0.001", "columns: {systole: p}", 'Did you mean "systolic"?'),
    ("tol:", "graft:", '"graft" is also an input'),
    (".py:run", ".py", "FILE.py:FUNCTION"),
    ('python: "my solver.py:run"', 'command: "solve | tee log"', "no shell reads this"),
    ("mesuré [1].csv", "bb.csv", 'Did you mean "b.csv"?'),
    ("mesuré [1].csv", "~$b.csv", "line 13, fidelities[1].data: there is no file"),
    ("mesuré [1].csv", "b" * 300, "there is no file"),
    ("mesuré [1].csv", "{inputs: b.csv}", "give both"),
    ('match: {systolic: "47.5"}', "minimize: wave", "a field has no minimum"),
    (", budget: 20", "", "line 14, optimize: `budget` is missing"),
    (STUDY, "", "holds no keys"),
    (STUDY, "inputs: {x: {bounds: [0, 1]}}", "`outputs` is missing"),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[message for *_, message in MISTAKES])
def test_a_mistake_is_named_with_its_place(folder, old, new, message):
    with pytest.raises(KrigflowError) as caught:
        load(folder, STUDY.replace(old, new))
    assert str(caught.value).startswith(str(folder / "study.yaml")) and message in str(caught.value)


def test_an_unreadable_file_is_named(folder):
    with pytest.raises(KrigflowError, match=r"study\.yaml, position \d+: .*UTF-8"):
        load(folder, STUDY.encode("latin-1"))
    with pytest.raises(KrigflowError, match=r"gone\.yaml: no such file"):
        load_study(folder / "gone.yaml")


DOCUMENT = {
    "store": "kept",
    "inputs": {
        "x": {"bounds": [1, 2], "distribution": {"name": "norm", "loc": 1}, "was": 1},
        "c": {"choices": ["a", 1], "was": "a"},
        "v": {"size": 2, "samples": "b.csv"},
    },
    "outputs": {"y": {}},
    "fidelities": [{"name": "a", "data": ["b.csv"], "simulator": {"command": "solve", "depends": "b.csv"}}],
    "infer": {"observed": {"y": "b.csv"}, "noise": {"y": 1}},
}
scalars = st.sampled_from([None, True, 0, -1, 2.5, 10**400, "", "x", "~nobody/a", "*", "a\0b", "'", "/", "b.csv"])
values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.sampled_from(["name", "y", "file"]), scalars)


def places(node, keys=()):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield (*keys, key)
        yield from places(node[key], (*keys, key))


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.sampled_from(list(places(DOCUMENT))), values)
def test_any_value_in_any_place_is_taken_or_refused_by_name(folder, keys, value):
    node = document = copy.deepcopy(DOCUMENT)
    for key in keys[:-1]:
        node = node[key]
    node[keys[-1]] = value
    try:
        assert load(folder, json.dumps(document)).store_folder.is_absolute()
    except KrigflowError as error:
        assert str(error).startswith(str(folder / "study.yaml"))
