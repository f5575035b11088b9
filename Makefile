PYTHON ?= python3
BIN := .venv/bin
PACKAGES := cli conformance contract generated server

# The real clients and servers that some tests drive, and the accessibility checker. Without them those tests skip.
NPM_TOOLS := @openai/codex@0.177.3 @modelcontextprotocol/sdk@1.32.3 axe-core@4.14.1 \
	@modelcontextprotocol/server-memory@2026.8.31

.PHONY: serve test test-all lint docs install dev tools

serve: install
	$(BIN)/troth serve $(ARGS)

test: dev
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

test-all: dev
	$(BIN)/pytest -n auto --dist worksteal -m '' $(ARGS)

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@mkdir -p build/typing/troth
	@for package in $(PACKAGES); do ln -sfn ../../../$$package build/typing/troth/$$package; done
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/troth generate --check
	$(BIN)/python -m docs.generate --check

docs: dev
	$(BIN)/python -m docs.generate

install: .venv/.core
dev: .venv/.dev
tools: .tools/.installed

.tools/.installed: Makefile
	@mkdir -p .tools
	npm install --prefix .tools --no-package-lock --no-audit --no-fund --no-update-notifier --ignore-scripts \
		--save-exact $(NPM_TOOLS)
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Troth needs Python 3.11 or later: make PYTHON=/path/to/python")'
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	@$(BIN)/python -m compileall -q $(PACKAGES)
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@$(BIN)/python -m compileall -q $(PACKAGES) tests/second
	@touch $@ .venv/.core
