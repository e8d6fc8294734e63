import os

import pytest
from django.conf import settings
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from automations.runs.process import process
from devtools.servers import Postgres, Redis, find_program
from tests.endpoint import Endpoint
from tests.mailbox import Mailbox
from tests.processes.site import Site

ON_SERVERS = "server" in os.environ.get("TEST_PROFILE", "")
collect_ignore = [] if ON_SERVERS else ["runs/worker/test_lost_connection.py"]
pytest_plugins = ["tests.organizations"]

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if ON_SERVERS or not item.get_closest_marker("two_writers")]
    for item in items:
        if "acme" in item.fixturenames and item.path.parent.name != "modules":
            item.add_marker("access")


def need(program):
    if not find_program(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")


@pytest.fixture(scope="session")
def postgres():
    need("initdb")
    with Postgres() as server:
        yield server


@pytest.fixture
def redis():
    need("redis-server")
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if ON_SERVERS:
        for database in settings.DATABASES.values():
            database["PORT"] = request.getfixturevalue("postgres").port


@pytest.fixture(scope="session")
def template(request, tmp_path_factory):
    """A migrated database, to copy for each site."""
    urls, folder = {}, tmp_path_factory.mktemp("template")
    if ON_SERVERS:
        urls["DATABASE_URL"] = request.getfixturevalue("postgres").create("template")
        urls["REDIS_URL"] = "redis://127.0.0.1:0"
    Site(folder, urls).ask("migrate")
    return folder / "data"


@pytest.fixture(autouse=True)
def _present_time(monkeypatch):
    monkeypatch.setattr(process, "skipped_seconds", 0.0)


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        yield server


@pytest.fixture
def owner(db, django_user_model):
    return django_user_model.objects.create_superuser("owner")


@pytest.fixture
def flows(owner):
    from tests.harness import Flows

    return Flows(owner)


@pytest.fixture
def unchecked(monkeypatch):
    """Lets a flow that cannot work be published, to test that its runs are refused too."""
    monkeypatch.setattr("automations.flows.problems.require_none", lambda *_: None)


@pytest.fixture
def on_call(monkeypatch):
    """Sets what the probe nodes do."""
    from tests.probes.automations import hook

    return lambda function: monkeypatch.setitem(hook, "call", function)


@pytest.fixture
def mailbox(settings):
    with Mailbox() as box:
        box.use(settings)
        yield box
