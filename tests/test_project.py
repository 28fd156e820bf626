"""The docs, the schema and the pins agree with the code, and imports point one way."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from krigflow.study.model import Study
from krigflow.study.schema import schema

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("*/README.md"), *ROOT.glob("examples/*/README.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("docs/python.md", "python")), {})
    assert (tmp_path / "model.h5").exists()


def test_the_page_of_integrals_runs():
    exec(blocks("docs/integrals.md", "python")[0], scope := {})
    assert scope["events"].x.shape == (10_000, 4) and scope["r"].error < 1e-3


def test_the_tutorial_runs(tmp_path):
    (tmp_path / "ball.py").write_text(blocks("docs/tutorial.md", "python")[0])
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for addition, commands in zip(blocks("docs/tutorial.md", "yaml"), blocks("docs/tutorial.md", "sh"), strict=True):
        with (tmp_path / "study.yaml").open("a") as study:
            study.write(addition)
        done = subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert "distance_mean" in done.stdout
    assert "The model can explain the observation" in (tmp_path / "results/ball/report.html").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_schema_and_the_reference_have_every_key():
    assert (ROOT / "config/schema.json").read_text().strip() == schema(), "run `make schema`"
    pages = ["config/README.md", "docs/simulators.md", "docs/clusters.md", "docs/events.md", "docs/flows.md"]
    described, reference = Study.model_json_schema(), "".join((ROOT / page).read_text() for page in pages)
    sections = [described, *(part for name, part in described["$defs"].items() if name not in ("Reading", "Source"))]
    assert [key for part in sections for key in part["properties"] if f"`{key}`" not in reference] == []


def test_the_conda_environments_have_the_pinned_versions():
    pinned = set((ROOT / "envs/requirements.txt").read_text().split())
    for environment in ROOT.glob("envs/*.yaml"):
        assert set() < set(re.findall(r"\S+==\S+", environment.read_text())) <= pinned


def test_imports_point_down_the_table_of_subpackages():
    order = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    for file in ROOT.glob("src/krigflow/*/*.py"):
        modules = [node.module for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.ImportFrom)]
        used = {module.split(".")[1] for module in modules if module.startswith("krigflow.")}
        assert not used & set(order[: order.index(file.parent.name)]), file
