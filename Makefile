PYTHON ?= python3
BIN := .venv/bin
# The lane on the newest Django needs a newer Python, and an environment of its own.
NEWEST_PYTHON ?= python3.13
NEWEST ?= .venv/newest
# The tests that Django, its driver or beat can affect, in two halves of about the same length.
NEWEST_ON_SERVER := $(addprefix tests/,api approvals events flows runs triggers modules/test_data.py \
	nodes/test_records.py nodes/test_state.py processes/test_up.py)
NEWEST_EMBEDDED := $(addprefix tests/,access admin cli released triggers modules/test_admin_pages.py nodes/test_mail.py \
	processes/test_plain_install.py processes/test_waiting.py test_setup.py)
EDITOR_DIR := automations/editor
# Installing builds the editor's bundle from these.
SOURCES := pyproject.toml $(wildcard examples/*.json examples/*/*.json $(EDITOR_DIR)/*.json) $(shell find $(EDITOR_DIR)/src -type f)

.PHONY: run test test-embedded test-server test-tenants test-tenants-server check docs bench chaos soak
.PHONY: test-newest test-newest-server test-newest-embedded

run: .venv/installed-full ## Start everything, with the example flows
	$(BIN)/automations up --load examples

test: .venv/installed-dev ## All tests but test-newest, in two lanes at once
	$(MAKE) --no-print-directory --jobs=2 --output-sync=target test-server test-embedded test-tenants test-tenants-server

test-embedded: .venv/installed-dev ## On SQLite, with the browser and the docs
	TEST_PROFILE=embedded $(BIN)/pytest -q

test-server: .venv/installed-dev ## On PostgreSQL and Redis
	TEST_PROFILE=server $(BIN)/pytest -q

test-tenants test-tenants-server: .venv/installed-dev ## In a project with its own tenants, users and settings
	TEST_PROFILE=$(@:test-%=%) $(BIN)/pytest -q -m "access and not built_in"

test-newest: $(NEWEST)/installed ## On the newest Django, with psycopg2 and without django-celery-beat
	$(MAKE) --no-print-directory --jobs=2 --output-sync=target test-newest-server test-newest-embedded

test-newest-server: $(NEWEST)/installed
	TEST_PROFILE=server $(NEWEST)/bin/pytest -q $(NEWEST_ON_SERVER) --ignore tests/runs/test_state_machine.py

test-newest-embedded: $(NEWEST)/installed
	TEST_PROFILE=embedded $(NEWEST)/bin/pytest -q $(NEWEST_EMBEDDED)

check: .venv/installed-dev .venv/installed-bench ## Style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	cd $(EDITOR_DIR) && npm run --silent check

docs: .venv/installed-dev ## The generated reference
	$(BIN)/python -m devtools.reference

bench: .venv/installed-dev .venv/installed-bench ## Every figure of docs/performance.md
	$(BIN)/python -m benchmarks
	$(BIN)/python -m benchmarks.triggering
	$(BIN)/python -m benchmarks.waiting
	$(BIN)/python -m benchmarks.stored
	$(BIN)/python -m benchmarks.history
	$(BIN)/python -m benchmarks.history --sqlite
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.scale --sqlite
	$(BIN)/python -m benchmarks.canvas
	$(BIN)/python -m benchmarks.limits

chaos: .venv/installed-dev ## Five rounds of 10,000 runs, while processes and servers are killed, frozen and restarted
	$(BIN)/python -m chaos --seeds 1 2 3 4 5

soak: .venv/installed-dev ## Twenty minutes of steady load, in which memory, connections and tables must stay flat
	$(BIN)/python -m chaos.soak

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(NEWEST)/installed: $(SOURCES)
	$(NEWEST_PYTHON) -m venv $(NEWEST)
	$(NEWEST)/bin/python -m pip install --quiet --no-compile --editable '.[newest]'
	touch $@

.venv/installed-%: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
