PYTHON ?= python3
VENV ?= .venv
JOBS ?= 5
BIN := $(VENV)/bin
LOWEST := .tools/lowest

# The tests start hundreds of processes, and each would compile every library afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo quick test test-lowest lint

demo: $(VENV)/.installed
	SEMIONT_JOBS_HOME=.demo $(BIN)/semiont-jobs annotate examples/herschel.md --entities Person,Organization,Location --html .demo/herschel.html

quick: lint
	$(BIN)/pytest --quick --quiet -n 2 $(ARGS)

# Most tests wait on other processes, so more of them run at once than a small machine has cores.
test: $(VENV)/.installed-dev
	@sh tests/install-servers.sh
	$(BIN)/pytest -n $(JOBS) $(ARGS)

ON_LOWEST := tests/transport tests/test_library.py tests/documents tests/workflows/test_web_app.py \
	tests/worker/test_attempts.py tests/worker/bridge tests/inference/test_providers.py \
	tests/readers/test_markup.py tests/server/test_lists.py

test-lowest: $(LOWEST)/.installed-lowest
	@sh tests/install-servers.sh
	$(LOWEST)/bin/pytest -n $(JOBS) $(or $(ARGS),$(ON_LOWEST))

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

# Each bound is taken by itself, so the install fails if one cannot be met beside the others.
$(LOWEST)/.installed-lowest: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST)/bin/python --resolution lowest-direct --no-deps \
		--no-emit-package pydantic-core --output-file $(LOWEST)/bounds.txt pyproject.toml
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST)/bin/python -r $(LOWEST)/bounds.txt --editable '.[dev]'
	@touch $@ $(LOWEST)/.installed
