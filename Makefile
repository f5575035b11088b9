PYTHON ?= python3
BIN := .venv/bin
PACKAGES := cli conformance contract generated server

# The real clients and servers that some tests drive, and the accessibility checker. Without them those tests skip.
NPM_TOOLS := @openai/codex@0.177.3 @modelcontextprotocol/sdk@1.32.3 axe-core@4.14.1 \
	@modelcontextprotocol/server-memory@2026.8.31 @modelcontextprotocol/conformance@0.2.0-alpha.12 \
	@modelcontextprotocol/server-filesystem@2026.8.31
# The other public servers that examples/ has contracts for. Those in Python cannot share an environment.
NPM_SERVERS := @kazuph/mcp-taskmanager@1.1.1 @stevestomp/ohno-mcp@0.20.0 obsidian-mcp@2.0.1
PIP_SERVER_todo := mcp-todo==0.0.4 'mcp<2'
PIP_SERVER_excel := excel-mcp-server==2.2.2
PIP_SERVER_uv := uv==0.13.15
NPM_INSTALL := PATH="$(CURDIR)/.tools/node/bin:$$PATH" npm install --no-package-lock --no-audit --no-fund --no-update-notifier \
	--ignore-scripts --save-exact

is_node_22 = $(1) -e 'process.exit(+(parseInt(process.versions.node) < 22))' 2>/dev/null

# Without cached bytecode, each worker would compile and rewrite every test again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: serve test test-slow test-all bench lint docs install dev tools public-servers node

serve: install
	$(BIN)/troth serve $(ARGS)

test: dev
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

test-slow: dev
	$(BIN)/pytest -n auto --dist worksteal -m 'slow and not thorough' $(ARGS)

test-all: dev public-servers
	$(BIN)/pytest -n auto --dist worksteal -m '' $(ARGS)
	$(if $(ARGS),,TROTH_TEST_DELAY_MS=150 $(BIN)/pytest -n auto --dist worksteal -m '' tests/pages)

bench: dev node
	@$(BIN)/python -m compileall -q $(PACKAGES)
	$(BIN)/python -m benchmarks $(ARGS)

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
public-servers: tools .tools/servers/.installed .tools/servers/todo/.installed .tools/servers/excel/.installed \
	.tools/servers/uv/.installed

# The official MCP suite and the benchmark's Node peer need Node 22. Nothing else does, so its absence is no failure.
node:
	@$(call is_node_22,.tools/node/bin/node) || $(call is_node_22,node) || \
	if command -v micromamba >/dev/null; then \
		echo 'Installing Node 22 from conda-forge in .tools/node'; \
		micromamba create --quiet --yes --prefix "$(CURDIR)/.tools/node" --override-channels -c conda-forge nodejs=22; \
	else \
		echo 'Node 22 or later is missing. Put it on PATH, or put micromamba there and run `make tools` again.' >&2; \
	fi

.tools/.installed: Makefile | node
	@mkdir -p .tools
	$(NPM_INSTALL) --prefix .tools $(NPM_TOOLS)
	@touch $@

.tools/servers/.installed: Makefile | node
	@mkdir -p $(@D)
	$(NPM_INSTALL) --prefix $(@D) $(NPM_SERVERS)
	@touch $@

.tools/servers/%/.installed: Makefile
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check $(PIP_SERVER_$*)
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
