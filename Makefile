PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Tests and benchmarks on third-party data take it from this folder, and skip without it.
WAAC_DATA ?= $(abspath $(wildcard ../shared/data))
export WAAC_DATA

.PHONY: demo test lint data bench reproduce defaults scaling interruptions race

$(VENV)/installed-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable $(if $(filter base,$*),.,".[$*]")
	touch $@

demo: $(VENV)/installed-base
	$(BIN)/waac run configs/solubility.yaml --force
	$(BIN)/waac evaluate runs/solubility --external data/solubility/test.csv

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile -q

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

data: $(VENV)/installed-data
	$(BIN)/python data/prepare.py $(if $(SOURCE),--source "$(SOURCE)")

bench: $(VENV)/installed-bench
	$(BIN)/python -m benchmarks.kernels
	$(BIN)/python -m benchmarks.experiments
	$(BIN)/python -m benchmarks.searches
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.reading

reproduce defaults scaling interruptions: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks.$@

race: $(VENV)/installed-bench
	$(BIN)/python -m benchmarks.race
