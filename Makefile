PYTHON ?= python$(shell cat .python-version 2> /dev/null || echo 3)
BIN := .venv/bin
INSTALLED := .venv/.installed
DEV_INSTALLED := .venv/.dev-installed
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c envs/requirements.lock

.PHONY: all test test-slow lint full paper-size accept slice accept-slice bench

all: $(INSTALLED)
	$(BIN)/snakemake --cores 8 reports/all
	$(BIN)/indoorlab check

test: $(DEV_INSTALLED)
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

test-slow: $(DEV_INSTALLED)
	$(BIN)/pytest -m slow

lint: $(DEV_INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/ty check
	$(BIN)/lint-imports

full: $(INSTALLED)
	$(BIN)/indoorlab data get $(if $(FROM),--from "$(FROM)")
	$(MAKE) all

paper-size: full
	$(BIN)/snakemake --cores 8 reports/all --configfile workflow/configs/paper-size.yaml
	$(BIN)/indoorlab check

accept: $(INSTALLED)
	$(BIN)/indoorlab accept

slice: $(INSTALLED)
	.ci/slice/run check "$(or $(FROM),../shared/data)"

accept-slice: $(INSTALLED)
	.ci/slice/run accept "$(or $(FROM),../shared/data)"

bench: $(DEV_INSTALLED)
	$(BIN)/python -m benchmarks.run $(ROWS)

$(INSTALLED): envs/requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) -e .
	touch $@

$(DEV_INSTALLED): $(INSTALLED)
	$(PIP_INSTALL) -e ".[dev]"
	touch $@
