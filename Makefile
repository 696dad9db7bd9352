PYTHON ?= python3
VENV ?= .venv
JOBS ?= 5
BIN := $(VENV)/bin

# The tests start hundreds of processes, and each would compile every library afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo quick test lint

demo: $(VENV)/.installed
	SEMIONT_JOBS_HOME=.demo $(BIN)/semiont-jobs annotate examples/herschel.md --entities Person,Organization,Location --html .demo/herschel.html

quick: lint
	$(BIN)/pytest --quick --quiet -n 2 $(ARGS)

# Most tests wait on other processes, so more of them run at once than a small machine has cores.
test: $(VENV)/.installed-dev
	@sh tests/install-servers.sh
	$(BIN)/pytest -n $(JOBS) $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.PHONY: release-fixtures
release-fixtures: $(VENV)/.installed-dev
	@sh tests/install-servers.sh
	$(BIN)/python -m tests.releases.record $(or $(COMMIT),$(error name the release: make release-fixtures COMMIT=...))

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[dev]'
	@touch $@ $(VENV)/.installed
