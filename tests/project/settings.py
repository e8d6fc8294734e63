"""The site's settings, on a throwaway data folder. TEST_PROFILE=server puts the tests on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith(("AUTOMATIONS_", "DATABASE_URL", "REDIS_URL"))]:
    del os.environ[name]
os.environ["AUTOMATIONS_DATA"] = tempfile.mkdtemp(prefix="automations-")
atexit.register(shutil.rmtree, os.environ["AUTOMATIONS_DATA"])

from automations_site.settings import *  # noqa: E402, F403
from automations_site.settings import DATABASES, INSTALLED_APPS  # noqa: E402

INSTALLED_APPS += ["tests.probes", "tests.shop"]
AUTOMATIONS_ALLOW_HOSTS = ["127.0.0.1"]

if os.environ.get("TEST_PROFILE") == "tenants":
    INSTALLED_APPS += ["tests.tenants"]
    AUTOMATIONS_ORGANIZATION_MODEL = "tenants.Tenant"
    AUTOMATIONS_ACCESS_BACKEND = "tests.tenants.access.SeatAccess"

if os.environ.get("TEST_PROFILE") == "server":
    # conftest.py fills in the port, once it has started the server.
    DATABASES["default"] |= {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": "postgres",
        "USER": "postgres",
        "HOST": "127.0.0.1",
        "OPTIONS": {"prepare_threshold": 2},
    }
else:
    DATABASES["default"]["TEST"] = {"NAME": f"{os.environ['AUTOMATIONS_DATA']}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL"
