"""Templates, case folders and the words of a command."""

import json
import os

import pytest

from krigflow.errors import KrigflowError
from krigflow.simulators import fingerprint as fingerprints
from krigflow.simulators.decks import filled
from krigflow.simulators.fingerprint import differences, fingerprint_of


@pytest.fixture
def case(rig):
    rig.write("case/Allrun", "#!/bin/sh\nmkdir 100 post; touch 100/U post/a.vtk mesh/new\n. ./system/control\n", 0o755)
    rig.write("case/system/control", "echo y {{ x }} >post/out.txt; exit {{ (x > 0.9) | int }}\n")
    rig.write("case/mesh/points", "{{ not a template }}")
    rig.write("case/post.old/out.txt", "y 99\n")
    (rig.folder / "case/empty").mkdir()
    rig.simulator.update(command="./Allrun", case="case", render="system", link="mesh", results="post/out.txt")
    return rig


def listing(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir() or path.is_symlink()}


def test_a_deck_keeps_its_bytes_and_every_digit(rig):
    deck = rig.write("deck", b"* 20 \xb0C\r\n{{ x }} {{ name }} {{ parameters['a b'][1] }}\r\n")
    values = {"x": 0.1 + 0.2, "name": "{{ x }}<é>", "a b": [1, 1e-300]}
    assert filled(deck, values) == b"* 20 \xb0C\r\n0.30000000000000004 {{ x }}<\xc3\xa9> 1e-300\r\n"


def test_a_command_gets_the_filled_deck_and_not_its_template(rig):
    rig.write("deck.txt", "{% if x %}{% set k = gain %}{% else %}{% set k = 0 %}{% endif %}y = {{ k * x }}\n")
    rig.simulator.update(command="cp deck.txt {results}", templates="deck.txt", results="a/out", constants={"gain": 3})
    rig.check()
    assert rig.run().outputs == {"y": 1.5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\n{% if x > 2 %}{{ xx }}{% endif %}", 'line 2: "xx" is not an input or constant.*Did you mean "x"'),
        ("a\n\n{{ x.size }}", "line 3: cannot be filled"),
        ("${#list}", "line 1: Missing end of comment.*raw"),
        ("{% include 'other' %}", "cannot use another"),
        ("{{ x }}".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_mistake_in_a_template_is_found_before_any_run(rig, text, message):
    rig.write("deck.inp.j2", text)
    rig.simulator.update(command="true", templates=["deck.inp.j2"])
    with pytest.raises(KrigflowError, match=f"deck.inp.j2.*{message}"):
        rig.check()


def test_a_case_is_copied_rendered_and_linked(case):
    before = listing(case.folder / "case")
    case.check()
    assert case.run().outputs == {"y": 0.5}
    assert (case.last / "mesh/points").readlink() == case.folder / "case/mesh/points"
    assert (case.last / "empty").is_dir() and (case.last / "100/U").exists()
    assert listing(case.folder / "case") == before


def test_results_that_were_there_before_are_never_read(case):
    case.simulator.update(command="cat post.old/out.txt", results="post.old/out.txt")
    assert case.run().status == "failed"
    case.write("out.txt", "y 99\n")
    case.simulator.update(command="test ! -e out.txt", results="out.txt")
    assert "wrote no {results}" in case.run().message


def test_only_what_is_to_be_kept_stays_of_a_finished_run(case):
    outside = case.write("outside/precious", "")
    control = case.folder / "case/system/control"
    control.write_text(f"ln -s '{outside.parent}' far; ln -s 100 latest\n{control.read_text()}")
    case.simulator["keep"] = ["*.vtk", "latest"]
    assert case.run().status == "finished"
    notes = {"log.txt", "parameters.json", ".krigflow/start.json", ".krigflow/end.json"}
    assert listing(case.last) == notes | {"post/out.txt", "post/a.vtk", "latest", "100/U"}
    assert json.loads((case.last / ".krigflow/end.json").read_text())["seconds"] > 0
    assert outside.exists() and (case.folder / "case/mesh/points").exists()
    assert case.run(x=1).status == "failed"
    assert {"Allrun", "far", "mesh/points", "system/control"} < listing(case.last)


@pytest.mark.parametrize("name", ["mesh/points", "system/control", "system/new"])
def test_an_edited_case_stops_the_next_job(case, name):
    case.propose(0.1)
    case.simulate()
    case.write("case/post/out.txt", "from a run by hand")
    case.check()
    case.propose(0.2)
    case.write(f"case/{name}", "edited")
    for step in (case.check, case.simulate):
        with pytest.raises(KrigflowError, match=f"has changed.*case/{name}"):
            step()
    assert [run.status for run in case.campaign.runs] == ["finished", "pending"]


def test_a_large_mesh_is_read_once_by_all_jobs_until_it_changes(case, monkeypatch):
    mesh, read, checksum = case.write("case/mesh/points", bytes(fingerprints.LARGE)), [], fingerprints.checksum
    monkeypatch.setattr(fingerprints, "SETTLED", -1)
    monkeypatch.setattr(fingerprints, "checksum", lambda path: read.append(path) or checksum(path))

    def in_a_new_job():
        fingerprints._stamped_checksum.cache_clear()
        return fingerprint_of(case.study, case.study.top)

    before, stamp = in_a_new_job(), mesh.stat()
    assert in_a_new_job() == before and read.count(mesh) == 1
    mesh.write_bytes(b"1" * fingerprints.LARGE)
    os.utime(mesh, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert differences(before, in_a_new_job()) == "case/mesh/points"


def test_values_are_arguments_and_never_shell_text(rig, caplog):
    text = "$(touch a); {x} 'b' solve.sh"
    rig.script('printf "%s\\n" "$@"; echo 1 >out.txt')
    rig.simulator["command"] = "sh solve.sh {x} --name={name} {v} -v={v} {on} 'echo {name}' -c {name} {}"
    rig.simulator["constants"] = {"name": text, "v": [1, 2.5], "on": True}
    rig.check()
    assert "{name} is not filled" in caplog.text
    rig.run(x=1 / 3)
    expected = [repr(1 / 3), f"--name={text}", "1", "2.5", "-v=1,2.5", "true", "echo {name}", "-c", "{name}", "{}"]
    assert (rig.last / "log.txt").read_text().splitlines() == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"command": "./Allrun {xx}"}, '{xx} in .* has no value. Did you mean "x"'),
        ({"command": "./system/control"}, "case/system/control: .* not executable"),
        ({"render": "sistem"}, 'has no "sistem" .* Did you mean "system"'),
        ({"case": "."}, "a folder of its own"),
        ({"case": "missing"}, "simulator.case: there is no folder"),
        ({"case": None}, "simulator.render: .* `case`"),
        ({"results": "../out.txt"}, "simulator.results: .* not inside"),
        ({"templates": {"post/out.txt": "case/Allrun"}}, "a run's own file"),
        ({"extract": "./Allrun"}, "simulator.extract: .* {results}"),
        ({"umbridge": {"url": "http://127.0.0.1"}}, "give one of"),
    ],
)
def test_mistakes_are_named(case, change, message):
    case.simulator.update(change)
    with pytest.raises(KrigflowError, match=message):
        case.check()


def test_a_blank_in_a_file_that_is_not_rendered_is_refused(case):
    case.write("case/forgotten", "speed {{ x }};\n")
    with pytest.raises(KrigflowError, match='Add "forgotten" to `render`'):
        case.check()
