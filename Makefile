# Each target sets up what it needs in .venv, so it works on a fresh clone.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint oldest arm bench

demo: $(VENV)/.has-core
	$(BIN)/samecluster demo

# The tests run in two processes, whose own threads would only wait for each other.
test: $(VENV)/.has-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile

lint: $(VENV)/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The golden fingerprints on the oldest supported libraries. NumPy 1.26 needs Python 3.11 or 3.12.
oldest:
	$(PYTHON) -m venv $(VENV)-oldest
	$(VENV)-oldest/bin/pip install -q -c .ci/oldest.txt .
	$(VENV)-oldest/bin/samecluster selftest
	$(VENV)-oldest/bin/python .ci/oldest_check.py

# The goldens and pins on emulated 64-bit ARM. It is too slow for CI.
arm: $(BIN)/pip
	PIP=$(BIN)/pip .ci/arm $(VENV)-arm

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks.default_fit
	$(BIN)/python -m benchmarks.replication
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.pooling

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("samecluster needs Python 3.11 or later: set PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
