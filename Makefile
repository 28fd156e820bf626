PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: demo test test-cluster lint install schema pins

demo: install
	$(BIN)/snakemake --cores $(CORES)

test: demo
	$(BIN)/pytest --numprocesses auto --dist worksteal

# As root: .ci/slurm make test-cluster
test-cluster: install
	$(BIN)/pytest -p no:cacheprovider tests/cluster/test_slurm.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

install: .venv/installed

.venv/installed: pyproject.toml envs/requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement envs/requirements.txt --editable .
	touch $@

schema: install
	$(BIN)/python -m krigflow.study.schema > config/schema.json

pins:
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate \
		--output-file envs/requirements.txt
