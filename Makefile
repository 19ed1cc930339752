PYTHON ?= python3
# One more than two cores, since many tests spend their time waiting.
WORKERS ?= 3
ROUNDS ?= 4
BIN := .venv/bin
PLATFORM = $(shell node -p 'process.platform + "-" + process.arch')
HOSTS = @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 opencode-$(PLATFORM)@1.19.5 \
	@github/copilot-$(PLATFORM)@1.0.102 @google/gemini-cli@0.72.0
ADAPTERS := @agentclientprotocol/claude-agent-acp@0.101.0 @agentclientprotocol/codex-acp@2.13.0 @playwright/mcp@0.0.86
HOOK_MANAGERS := husky@9.1.7 lefthook@2.3.3
AXE := axe-core@4.14.1
PYTEST := $(BIN)/pytest -n $(WORKERS)
MOST_TESTS := --ignore tests/hosts --ignore tests/release

# An editable install holds a copy of the migrations. Their folder is listed so that a removal counts too.
PACKAGING := pyproject.toml migrations $(wildcard migrations/*.sql)

.PHONY: run demo test test-all coverage chaos lint hosts newer-git newer-node gh bench requirements

run: .venv/.installed
	@$(BIN)/agentroom hub $(ARGS)

demo: .venv/.installed
	@$(BIN)/agentroom demo

# The hosts have a run of their own, which moves into a network namespace, where Docker's ports are out of reach.
test: .venv/.installed-dev
	$(PYTEST) $(MOST_TESTS) -m 'not long'
	$(PYTEST) tests/hosts -m smoke

test-all: test
	$(PYTEST) $(MOST_TESTS) -m long
	$(PYTEST) tests/release
	$(PYTEST) tests/hosts -m 'not smoke'

coverage: .venv/.installed-dev
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -n $(WORKERS) $(MOST_TESTS) -m 'not long'
	$(BIN)/coverage combine --quiet
	$(BIN)/coverage report

chaos: .venv/.installed-dev
	CHAOS_ROUNDS=$(ROUNDS) CHAOS_SEED=$(or $(SEED),$$$$) $(BIN)/pytest -s tests/chaos/test_faults.py tests/landing/test_landing_faults.py

bench: .venv/.installed-dev
	@$(BIN)/python -m bench $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests run the hosts' native binaries, which need no install script, and check the page with axe-core.
hosts:
	mkdir -p .tools
	npm install --prefix .tools --save-exact --ignore-scripts --no-audit --no-fund $(HOSTS) $(HOOK_MANAGERS) $(AXE)
	npm install --prefix .tools/adapters --save-exact --omit=optional --ignore-scripts --no-audit --no-fund $(ADAPTERS)

# For the tests of reftable repositories, where the system's git is older than 2.45.
newer-git:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/git --override-channels --channel conda-forge 'git>=2.45'

# For Claude Code's adapter, where the system's Node is older than 22.
newer-node:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/node --override-channels --channel conda-forge nodejs=22

# For the tests of pull requests, which never take your own.
gh:
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/gh --override-channels --channel conda-forge gh=2.102.0

# Keeps the pins that still fit pyproject.toml; ARGS=--upgrade renews them all. The last line is the project itself.
requirements: .venv/.installed-dev
	sed -i.old '/^\.$$/d' requirements.txt && rm requirements.txt.old
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate -o requirements.txt $(ARGS)
	echo . >> requirements.txt

.venv/.created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'agentroom needs Python 3.11 or newer. Name one: make PYTHON=python3.12'; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade 'pip>=25.1'
	@touch $@

.venv/.installed: $(PACKAGING) .venv/.created
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.installed-dev: $(PACKAGING) .venv/.created
	$(BIN)/python -m pip install --quiet --editable . --group dev
	@touch .venv/.installed $@
