import pytest

from automations.access import secrets
from automations.testing import Engine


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
