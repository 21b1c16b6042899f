PYTHON ?= $(or $(shell command -v python$(file <.python-version)),python3)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt

.PHONY: help run test test-containers lint format check bench chaos migration constraints

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
	@echo
	@echo 'Pass options on with ARGS, as in: make run ARGS="--port 9000"'

run: $(VENV)/.has-rota ## Install Rota and start it, with its own Postgres and NATS
	@exec $(BIN)/rota up $(ARGS)

test: $(VENV)/.has-test ## Run the tests, on real servers
	@.ci/install-programs
	$(BIN)/pytest $(ARGS)

test-containers: $(VENV)/.has-test ## Run the tests with Postgres and NATS in Docker
	@.ci/install-programs
	$(BIN)/pytest --containers $(ARGS)

lint: $(VENV)/.has-test ## Check style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.has-test ## Mend what ruff can
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

check: lint test ## All that CI runs

bench: $(VENV)/.has-test $(VENV)/.has-bench ## Measure Rota beside DBOS and Procrastinate
	@.ci/install-programs wrk
	$(BIN)/python -m benchmarks $(ARGS)

chaos: $(VENV)/.has-test ## Break things under load, then audit every trigger
	@.ci/install-programs dovecot
	$(BIN)/python -m tests.chaos $(ARGS)

migration: $(VENV)/.has-test ## Write the migration for a change of tables: NAME="Add run labels"
	$(BIN)/python -m tests.migrations.draft "$(NAME)"

constraints: ## Pin every package anew, at its latest version
	PYTHON=$(PYTHON) .ci/pin

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit(\
		"Rota needs Python 3.14 or later. Name one, as in: make run PYTHON=/usr/local/bin/python3.14")'
	$(PYTHON) -m venv $(VENV)

# Each of these files marks a finished install, which is repeated when the requirements change.
$(VENV)/.has-rota: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@$(BIN)/python -m compileall -q cli contracts core services
	@touch $@

$(VENV)/.has-test $(VENV)/.has-bench: $(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[$*]'
	@$(BIN)/python -m compileall -q cli contracts core services
	@touch $@ $(VENV)/.has-rota
