import shutil

import pytest

from tests.conftest import ON_SERVERS
from tests.processes.site import Site

# These are slow, so those that cannot tell the profiles apart run on only one.
_ON_SERVERS = ["test_chaos.py", "test_deploying.py", "test_faults.py", "test_openapi.py", "test_races.py"]
_EMBEDDED = ["test_cli.py", "test_mcp.py", "test_plain_install.py"]
collect_ignore = _EMBEDDED if ON_SERVERS else _ON_SERVERS


@pytest.fixture
def site(request, template, tmp_path):
    urls = {}
    if ON_SERVERS:
        postgres, redis = map(request.getfixturevalue, ("postgres", "redis"))
        urls = {"DATABASE_URL": postgres.create("site", "template"), "REDIS_URL": redis.url()}
    else:
        shutil.copytree(template, tmp_path / "data")
    with Site(tmp_path, urls) as made:
        yield made
