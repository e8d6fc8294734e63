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
NOT_ON_SERVER := $(addprefix --ignore=tests/,graph net references test_fuzzing.py nodes/ai nodes/integrations)
IN_PROCESS := $(addprefix --ignore=tests/,processes browser docs)
# The lanes that only compute give way to those in which a lease or a time-out could run out.
YIELDING := nice -n 10
WITH_TENANTS := access and not built_in
EDITOR_DIR := automations/editor
# Installing builds the editor's bundle from these.
SOURCES := pyproject.toml $(wildcard examples/*.json examples/*/*.json $(EDITOR_DIR)/*.json) $(shell find $(EDITOR_DIR)/src -type f)

.PHONY: run test test-embedded test-server test-tenants check docs bench chaos soak
.PHONY: test-processes-embedded test-processes-server test-browser test-newest test-newest-server test-newest-embedded

run: .venv/installed-full ## Start everything, with the example flows
	$(BIN)/automations up --load examples

# Three at a time, longest first, since the tests of real processes spend much of their time waiting.
test: .venv/installed-dev $(if $(ALSO),$(NEWEST)/installed) ## All tests. With ALSO=test-newest, on the newest Django too
	$(MAKE) --no-print-directory --jobs=3 --output-sync=target test-processes-server test-processes-embedded \
		test-embedded test-browser test-server $(ALSO:%=%-server) $(ALSO:%=%-embedded) test-tenants

test-embedded: .venv/installed-dev ## On SQLite, in the tests' own process
	TEST_PROFILE=embedded $(YIELDING) $(BIN)/pytest -q $(IN_PROCESS)

test-server: .venv/installed-dev ## The same on PostgreSQL, less what test-tenants runs there
	TEST_PROFILE=server $(YIELDING) $(BIN)/pytest -q -m "not ($(WITH_TENANTS))" $(IN_PROCESS) $(NOT_ON_SERVER)

test-processes-embedded: .venv/installed-dev ## The real program on SQLite, and the code in the docs
	TEST_PROFILE=embedded $(BIN)/pytest -q tests/processes tests/docs

test-processes-server: .venv/installed-dev ## The real program on PostgreSQL and Redis
	TEST_PROFILE=server $(BIN)/pytest -q tests/processes

test-browser: .venv/installed-dev ## In Chromium
	TEST_PROFILE=embedded $(BIN)/pytest -q tests/browser

test-tenants: .venv/installed-dev ## On PostgreSQL, in a project with its own tenants, users and settings
	TEST_PROFILE=tenants-server $(YIELDING) $(BIN)/pytest -q -m "$(WITH_TENANTS)"

test-newest: $(NEWEST)/installed ## On the newest Django, with psycopg2 and without django-celery-beat
	$(MAKE) --no-print-directory --jobs=2 --output-sync=target test-newest-server test-newest-embedded

test-newest-server: $(NEWEST)/installed
	TEST_PROFILE=server $(NEWEST)/bin/pytest -q $(NEWEST_ON_SERVER)

test-newest-embedded: $(NEWEST)/installed
	TEST_PROFILE=embedded $(YIELDING) $(NEWEST)/bin/pytest -q $(NEWEST_EMBEDDED)
	TEST_PROFILE=tenants $(YIELDING) $(NEWEST)/bin/pytest -q -m "$(WITH_TENANTS)" tests/events tests/records tests/triggers

check: .venv/installed-dev .venv/installed-bench ## Style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	cd $(EDITOR_DIR) && npm run --silent check

docs: .venv/installed-dev ## The generated reference
	$(BIN)/python -m devtools.reference

bench: .venv/installed-dev .venv/installed-bench ## Every figure of docs/performance.md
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
	$(BIN)/python -m benchmarks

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
