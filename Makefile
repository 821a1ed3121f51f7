PYTHON ?= python3
DATA ?= ../shared/data
BIN = .venv/bin

# Modules are compiled once, when first used: most of PyTorch and SciPy never is.
unexport PYTHONDONTWRITEBYTECODE
INSTALL = $(BIN)/python -m pip install --quiet --no-compile

.PHONY: demo test lint bench

demo: .venv/installed
	$(BIN)/python examples/demo.py demo

# With a process on each core, threads that spin would only slow the others.
test: .venv/installed-test
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python benchmarks/publish.py $(DATA) $(if $(ONLY),--only $(ONLY))

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --constraint constraints.txt --editable '.[$*]'
	touch $@
