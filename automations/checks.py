"""System checks."""

from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from automations.conf import SETTINGS, Config, config
from automations.errors import suggestion


@checks.register()
def check_settings(**_: Any) -> list[checks.CheckMessage]:
    try:
        return list(_problems(config()))
    except ImproperlyConfigured as error:
        return [checks.Error(str(error), id="automations.E001")]


def _problems(given: Config) -> Iterator[checks.CheckMessage]:
    for name in dir(settings):
        if name.startswith("AUTOMATIONS_") and name not in SETTINGS:
            yield checks.Warning(f"{name} is not a setting.{suggestion(name, SETTINGS)}", id="automations.W001")
    if given.organization_model != Config.organization_model and given.access_backend == Config.access_backend:
        message = "With an organization model of your own, set AUTOMATIONS_ACCESS_BACKEND too."
        yield checks.Error(message, id="automations.E002")
    if connection.vendor not in ("postgresql", "sqlite"):
        yield checks.Error("The default database must be PostgreSQL or SQLite.", id="automations.E003")
