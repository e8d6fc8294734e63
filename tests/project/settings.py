"""The site's settings, on a throwaway data folder. TEST_PROFILE=server puts the tests on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

from automations.extras import is_installed

for name in [name for name in os.environ if name.startswith(("AUTOMATIONS_", "DATABASE_URL", "REDIS_URL"))]:
    del os.environ[name]
os.environ["AUTOMATIONS_DATA"] = tempfile.mkdtemp(prefix="automations-")
atexit.register(shutil.rmtree, os.environ["AUTOMATIONS_DATA"])

from automations_site.settings import *  # noqa: E402, F403
from automations_site.settings import DATABASES, INSTALLED_APPS  # noqa: E402

INSTALLED_APPS += ["tests.probes", "tests.shop", "tests.depot"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # quick
AUTOMATIONS_ALLOW_HOSTS = ["127.0.0.1"]

if "tenants" in os.environ.get("TEST_PROFILE", ""):
    INSTALLED_APPS += ["tests.tenants"]
    AUTOMATIONS_ORGANIZATION_MODEL = "tenants.Tenant"
    AUTOMATIONS_ACCESS_BACKEND = "tests.tenants.access.SeatAccess"
    # And all else in which a project may differ from the ready-made site.
    AUTH_USER_MODEL = "tenants.Person"
    USE_TZ, TIME_ZONE, DJANGO_CELERY_BEAT_TZ_AWARE = False, "America/New_York", False
    DATABASES["default"]["ATOMIC_REQUESTS"] = True
    REST_FRAMEWORK = {
        "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.BasicAuthentication"],
        "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAdminUser"],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.StaticHTMLRenderer"],
        "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.NamespaceVersioning",
        "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.UserRateThrottle"],
        "DEFAULT_THROTTLE_RATES": {"user": "1/day"},
        "PAGE_SIZE": 1,
        "UNAUTHENTICATED_USER": None,
    }

if "server" in os.environ.get("TEST_PROFILE", ""):
    # conftest.py fills in the port, once it has started the server.
    DATABASES["default"] |= {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": "postgres",
        "USER": "postgres",
        "HOST": "127.0.0.1",
        "OPTIONS": {"prepare_threshold": 2} if is_installed("psycopg") else {},
    }
else:
    DATABASES["default"]["TEST"] = {"NAME": f"{os.environ['AUTOMATIONS_DATA']}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF"

DATABASE_ROUTERS = ["tests.depot.routing.Router"]
_OTHER = "test_other" if "server" in os.environ.get("TEST_PROFILE", "") else f"{os.environ['AUTOMATIONS_DATA']}/other"
DATABASES["other"] = {**DATABASES["default"], "ATOMIC_REQUESTS": False, "TEST": {"NAME": _OTHER, "DEPENDENCIES": []}}
