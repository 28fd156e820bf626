import re
import shlex
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from krigflow.errors import KrigflowError
from krigflow.simulators.pipes import Piped

SERVER = re.search(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/integrands.md").read_text(), re.S)[1]
GREET, ANSWER = 'replies.write(b"krigflow" + ', "    for _ in"
CHILD = "import subprocess; open('pid', 'w').write(str(subprocess.Popen(['sleep', '60']).pid))\n"
X = np.array([[0.5, 1.0], [1.0, 0.5]])


@pytest.fixture
def serve(tmp_path):
    def piped(source=SERVER, **options):
        (tmp_path / "my server.py").write_text(source)
        return Piped(f"{shlex.quote(sys.executable)} -S 'my server.py'", tmp_path, **options)

    return piped


def before(line, code):
    return SERVER.replace(line, f"{line[: -len(line.lstrip())]}{code}\n{line}", 1)


def ended(folder):
    try:
        process = psutil.Process(int((folder / "pid").read_text()))
        while process.status() != psutil.STATUS_ZOMBIE:
            assert time.time() - process.create_time() < 30
    except psutil.NoSuchProcess:
        pass
    return True


def test_the_documented_server_answers_batches_far_larger_than_a_pipe(serve):
    x = np.random.default_rng(0).random((2, 100_000)).T
    with serve() as f:
        assert f.dimension == 2
        for points in (x, x[:0], x[:1].astype("float32")):
            a, b = points.astype(float).T
            assert f(points).keys() == {"value"}
            np.testing.assert_allclose(f(points)["value"], 6 * a * b**2)


def test_a_row_is_unpacked_into_an_event(serve):
    source = SERVER.replace("1, 2, 0", "1, 2, 2").replace('"=d", 6 * x * y**2', '"=16d", x, y, *range(-1, 13)')
    with serve(source) as f:
        event = {name: column[1].tolist() for name, column in f(X).items()}
    momenta = [[2, 3, 4, 5], [9, 10, 11, 12]]
    assert event == {"value": 1, "scale": 0.5, "ids": [-1, 6], "colours": [[0, 1], [7, 8]], "momenta": momenta}


def test_one_process_starts_on_first_use_and_ends_with_its_children(serve, tmp_path):
    with serve(CHILD + SERVER + "open('tidied', 'w')") as f:
        assert not (tmp_path / "pid").exists()
        f(X)
        first = (tmp_path / "pid").read_text()
        f(X)
        assert (tmp_path / "pid").read_text() == first
    assert ended(tmp_path) and (tmp_path / "tidied").exists()
    assert f(X)["value"].tolist() == [3, 1.5]
    del f
    assert ended(tmp_path)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("raise OSError('no licence')", "status 1 before its greeting.*OSError: no licence"),
        (before(ANSWER, "sys.exit('bad card')"), "status 1 before its reply to 2 points.*bad card"),
        (before(ANSWER, "import os; os.kill(os.getpid(), 9)"), r"was killed \(Killed"),
        (before(GREET, "print('Hi', flush=True); sys.stdin.read()"), 'other than its greeting.*"Hi"'),
        (before(ANSWER, "print('working', flush=True)"), 'other than 1 numbers a point.*"working"'),
        (SERVER.replace('"=d", 6', '"=2d", 0, 6'), "other than 1 numbers a point"),
        (SERVER.replace('"=d", 6', '"=f", 6'), "after 16 bytes, not 24.*float64"),
        (SERVER.replace("1, 2, 0", "2, 2, 0"), "version 2 of the protocol"),
        (SERVER.replace("1, 2, 0", "1, 2, -1"), "-1 legs"),
        (SERVER.replace("1, 2, 0", "1, 3, 0"), r"3 dimensions.*\(2, 2\)"),
    ],
    ids=["load", "exit", "signal", "banner", "chatter", "long", "short", "version", "legs", "dimension"],
)
def test_a_fault_is_named_and_leaves_no_process(serve, tmp_path, source, message):
    f = serve(CHILD + source)
    with pytest.raises(KrigflowError, match=f"(?s)my server.py.*{message}"):
        f(X)
    assert ended(tmp_path)


@pytest.mark.parametrize("line", [GREET, ANSWER], ids=["greeting", "batch"])
def test_a_hang_ends_at_the_timeout_even_while_points_are_unsent(serve, line):
    with pytest.raises(KrigflowError, match=r"wrote 0 of .* in 0.5 s"):
        serve(before(line, "import time; time.sleep(60)"), timeout=0.5)(np.zeros((100_000, 2)))


@pytest.mark.parametrize(
    ("command", "folder", "message"),
    [("./absent", "", "cannot be started"), ("a 'b", "", "quotes"), ("", "", "empty"), ("true", "x", "no such folder")],
)
def test_a_command_that_cannot_start(tmp_path, command, folder, message):
    with pytest.raises(KrigflowError, match=message):
        Piped(command, tmp_path / folder)(X)
