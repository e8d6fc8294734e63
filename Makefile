PYTHON ?= python3
BIN := .venv/bin
# The lane on the newest Django needs a newer Python, and an environment of its own.
NEWEST_PYTHON ?= python3.13
NEWEST ?= .venv/newest
# The tests that Django, its driver or beat are most likely to affect.
NEWEST_ON_SERVER := $(addprefix tests/,api records runs/worker runs/test_control.py runs/test_own_connection.py \
	triggers/test_writes.py triggers/test_writes_and_access.py triggers/test_relay.py \
	triggers/test_installing.py triggers/test_http.py processes/test_up.py)
NEWEST_EMBEDDED := $(addprefix tests/,admin cli nodes/test_mail.py test_setup.py)
# Plain Python, or calls to other services, where the database makes no difference.
NOT_ON_SERVER := $(addprefix --ignore=tests/,graph references test_fuzzing.py nodes/ai nodes/integrations)
WITH_TENANTS := access and not built_in
EDITOR_DIR := automations/editor
# Installing builds the editor's bundle from these.
SOURCES := pyproject.toml $(wildcard examples/*.json examples/*/*.json $(EDITOR_DIR)/*.json) $(shell find $(EDITOR_DIR)/src -type f)

.PHONY: run test test-embedded test-server test-tenants check docs bench chaos soak
.PHONY: test-newest test-newest-server test-newest-embedded

run: .venv/installed-full ## Start everything, with the example flows
	$(BIN)/automations up --load examples

test: .venv/installed-dev ## All tests, in two lanes at once. With ALSO=test-newest, on the newest Django too
	$(MAKE) --no-print-directory --jobs=2 --output-sync=target test-embedded test-server $(ALSO:%=%-server) $(ALSO:%=%-embedded) test-tenants

test-embedded: .venv/installed-dev ## On SQLite, with the browser and the docs
	TEST_PROFILE=embedded $(BIN)/pytest -q

test-server: .venv/installed-dev ## On PostgreSQL and Redis, less what test-tenants runs there
	TEST_PROFILE=server $(BIN)/pytest -q -m "not ($(WITH_TENANTS))" $(NOT_ON_SERVER)

test-tenants: .venv/installed-dev ## On PostgreSQL, in a project with its own tenants, users and settings
	TEST_PROFILE=tenants-server $(BIN)/pytest -q -m "$(WITH_TENANTS)"

test-newest: $(NEWEST)/installed ## On the newest Django, with psycopg2 and without django-celery-beat
	$(MAKE) --no-print-directory --jobs=2 --output-sync=target test-newest-server test-newest-embedded

test-newest-server: $(NEWEST)/installed
	TEST_PROFILE=server $(NEWEST)/bin/pytest -q $(NEWEST_ON_SERVER)

test-newest-embedded: $(NEWEST)/installed
	TEST_PROFILE=embedded $(NEWEST)/bin/pytest -q $(NEWEST_EMBEDDED)
	TEST_PROFILE=tenants $(NEWEST)/bin/pytest -q -m "$(WITH_TENANTS)" tests/events tests/records tests/triggers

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
	$(BIN)/python -m benchmarks.hearing
	$(BIN)/python -m benchmarks.hearing --sqlite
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
