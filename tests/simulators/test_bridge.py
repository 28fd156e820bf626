"""Against UM-Bridge's own server, on loopback."""

import socket
import subprocess
import sys

import pytest

from krigflow.errors import KrigflowError
from krigflow.simulators.runner import Runner, explain_failure

SERVER = """
import os, socket, time, umbridge
from aiohttp import web

class Model(umbridge.Model):
    def get_input_sizes(self, config): return [1, 2]
    def get_output_sizes(self, config): return [2, 1]
    def supports_evaluate(self): return True
    def __call__(self, parameters, config):
        (x,), v = parameters
        if x == 1: raise ArithmeticError
        if x == 2: return [[1.0]]
        if x == 3: time.sleep(60)
        if x == 4: os._exit(1)
        return [[config["gain"] * x, v[0]], [v[1]]]

run_app = web.run_app
web.run_app = lambda app, port: run_app(app, sock=socket.socket(fileno=0))
umbridge.serve_models([Model("forward")], max_workers=2)
"""


@pytest.fixture
def served(rig, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = subprocess.Popen([sys.executable, "-c", SERVER], stdin=listener.fileno())
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
    rig.write("v.csv", "")
    rig.keys["inputs"]["v"] = {"size": 2, "samples": "v.csv"}
    rig.keys["outputs"]["w"] = {"size": 2}
    rig.simulator.update(umbridge={"url": url}, constants={"gain": 10}, timeout=1.5)
    yield rig
    server.kill()
    server.wait()


def test_a_model_s_error_is_a_failure_and_a_lost_server_an_interruption(served):
    with Runner(served.study, served.study.top) as runner:

        def run(x):
            return runner.run({"v": [1 / 3, 2], "x": x}, served.folder / str(x))

        assert run(0.25).outputs == {"y": 2.5, "w": [1 / 3, 2]}
        for x, message in [(1, "server's own log"), (2, "InvalidOutput"), (3, "timeout of 1.5 s")]:
            outcome = run(x)
            assert outcome.status == "failed" and message in explain_failure(outcome, served.folder / str(x))
        for x in (4, 0.5):
            with pytest.raises(KrigflowError, match="no UM-Bridge server answers"):
                run(x)


def test_a_model_that_does_not_match_the_study_is_refused(served):
    served.keys["outputs"]["w"]["size"] = 3
    with pytest.raises(KrigflowError, match=r"outputs of sizes \[2, 1\], 3 values in all, .* 4: y \(1\), w \(3\)"):
        served.run()
    served.simulator["umbridge"]["model"] = "foreward"
    with pytest.raises(KrigflowError, match='Did you mean "forward"'):
        served.run()
