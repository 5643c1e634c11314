# Each target does its own set-up, given Python 3.11 or later.
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11 python3.14; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$python && break; done)
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run demo test test-system lint bench

run: $(VENV)/.service
	$(BIN)/armwise serve $(ARGS)

demo: $(VENV)/.service
	$(BIN)/armwise demo $(ARGS)

test: $(VENV)/.test
	$(BIN)/pytest $(ARGS)

# Needs Chromium, Redis and the deploy tools; .ci/run installs them.
test-system: $(VENV)/.system
	$(BIN)/pytest -m system $(ARGS)

lint: $(VENV)/.system
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs Linux, two cores, wrk, and an otherwise idle machine.
bench: $(VENV)/.test
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.speed --tenfold
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.footprint
	$(BIN)/python -m benchmarks.commands

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "armwise needs Python 3.11 or later; name it with PYTHON=..."; exit 1; }
	@echo "Setting up $(VENV), which takes about a minute the first time."
	$(PYTHON) -m venv $(VENV)

$(VENV)/.service: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[test]' --editable client
	@touch $@ $(VENV)/.service

$(VENV)/.system: $(VENV)/.test
	$(INSTALL) --editable '.[system,lint]'
	@touch $@
