import pytest

from tests.conftest import ON_SERVERS
from tests.processes.site import Site

collect_ignore = [] if ON_SERVERS else ["test_chaos.py", "test_deploying.py", "test_faults.py", "test_races.py"]


@pytest.fixture(scope="session")
def template(postgres, tmp_path_factory):
    """A migrated database, to copy for each test."""
    urls = {"DATABASE_URL": postgres.create("template"), "REDIS_URL": "redis://127.0.0.1:0"}
    Site(tmp_path_factory.mktemp("template"), urls).ask("migrate")
    return "template"


@pytest.fixture
def site(request, tmp_path):
    urls = {}
    if ON_SERVERS:
        postgres, template, redis = map(request.getfixturevalue, ("postgres", "template", "redis"))
        urls = {"DATABASE_URL": postgres.create("site", template), "REDIS_URL": redis.url()}
    with Site(tmp_path, urls) as made:
        yield made
