PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGES := analysis cli configs formats hw models sim

.PHONY: run test test-full lint bench imports clean

run: $(VENV)/.installed
	$(BIN)/foveate run $(ARGS)

test: lint
	$(BIN)/pytest

test-full: test
	$(BIN)/pytest -m full

lint: $(VENV)/.installed-dev imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=build/imports $(BIN)/lint-imports

bench: $(VENV)/.installed-dev
	for script in benchmarks/*.py; do $(BIN)/python $$script || exit 1; done

# Static tools cannot follow setuptools' package-dir mapping, so they get the package as links.
imports:
	@mkdir -p build/imports/foveate
	@for name in $(PACKAGES); do ln -sfn ../../../$$name build/imports/foveate/$$name; done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e '.[dev]'
	touch $@ $(VENV)/.installed

clean:
	rm -rf build out *.egg-info .mypy_cache .pytest_cache .ruff_cache .import_linter_cache .hypothesis
