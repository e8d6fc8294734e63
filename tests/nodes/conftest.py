import pytest

from automations.access import secrets
from automations.testing import Engine
from tests.conftest import ON_SERVERS

# Our database has no part in what these nodes do.
_ONCE = ["documents", "isolation", "lists", "mail", "sql", "sql_tls", "sql_values", "values"]
collect_ignore = ["integrations", *(f"test_{name}.py" for name in _ONCE)] if ON_SERVERS else []


@pytest.fixture
def engine(owner):
    with Engine(owner) as made:
        yield made


@pytest.fixture
def output(engine):
    def run(kind, item=None, /, **settings):
        step = engine.run_node(kind, settings, item=item)
        assert step["error"] is None
        return step["output"]

    return run


@pytest.fixture
def error(engine):
    return lambda kind, item=None, /, **settings: engine.run_node(kind, settings, item=item)["error"]


@pytest.fixture
def store(engine):
    return lambda name, value, **options: secrets.set_secret(engine.user, engine.organization, name, value, **options)
