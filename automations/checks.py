"""System checks. Each says what a project lacks, and how to add it."""

import sqlite3
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from celery import current_app
from django.apps import apps
from django.conf import settings
from django.core import checks
from django.core.checks import CheckMessage, Error, Warning
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from automations.conf import SETTINGS, Config, config
from automations.errors import suggestion
from automations.extras import missing_extra
from automations.links import link
from automations.records.outbox.installing import missing

_ACTOR_MIDDLEWARE = "automations.actor_middleware"
_BUNDLE = Path(__file__).parent / "static/automations/editor/editor.js"


@checks.register("automations")
def check_settings(**_: Any) -> list[CheckMessage]:
    try:
        return [*_own_settings(config()), *_database(), *_celery(), *_pages()]
    except ImproperlyConfigured as error:
        return [Error(str(error), id="automations.E001")]


@checks.register(checks.Tags.database)
def check_triggers(databases: Sequence[str] | None = None, **_: Any) -> list[CheckMessage]:
    """For `check --database`. `migrate` runs these checks too, and is about to mend what they would report."""
    if sys.argv[1:2] == ["migrate"]:
        return []
    return [Warning(str(each), id="automations.W011") for alias in databases or () for each in missing(alias)]


def _own_settings(given: Config) -> Iterator[CheckMessage]:
    for name in dir(settings):
        if name.startswith("AUTOMATIONS_") and name not in SETTINGS:
            yield Warning(f"{name} is not a setting.{suggestion(name, SETTINGS)}", id="automations.W001")
    if given.organization_model != Config.organization_model and given.access_backend == Config.access_backend:
        text = "With an organization model of your own, set AUTOMATIONS_ACCESS_BACKEND too."
        yield Error(text, id="automations.E002")
    if given.send_email and not given.base_url:
        yield Warning("Links in mail will not work.", "Set AUTOMATIONS_BASE_URL.", id="automations.W002")
    if given.metrics_secret and (remedy := missing_extra("metrics", "AUTOMATIONS_METRICS_SECRET")):
        yield Warning(remedy, id="automations.W020")


def _database() -> Iterator[CheckMessage]:
    if connection.vendor not in ("postgresql", "sqlite"):
        yield Error("The default database must be PostgreSQL or SQLite.", id="automations.E003")
    if connection.vendor == "sqlite" and sqlite3.sqlite_version_info < (3, 35):
        yield Error("SQLite must be 3.35 or later.", id="automations.E004")
    mode = str(connection.settings_dict["OPTIONS"].get("transaction_mode")).upper()
    if connection.vendor == "sqlite" and mode not in ("IMMEDIATE", "EXCLUSIVE"):
        hint = 'Give the default database the OPTIONS {"transaction_mode": "IMMEDIATE", "timeout": 60}.'
        yield Warning("On SQLite, writers will fail instead of waiting for each other.", hint, id="automations.W003")


def _celery() -> Iterator[CheckMessage]:
    if current_app.main == "default":
        hint = "Make a Celery app, and import it in your project's __init__.py."
        yield Warning("No Celery app is loaded, so no worker will be woken.", hint, id="automations.W004")
    elif not (current_app.conf.broker_url or current_app.conf.broker_write_url):
        yield Warning("The Celery app names no broker.", "Set CELERY_BROKER_URL.", id="automations.W005")
    beat_is_aware = apps.is_installed("django_celery_beat") and getattr(settings, "DJANGO_CELERY_BEAT_TZ_AWARE", True)
    if beat_is_aware and not settings.USE_TZ:
        hint = "Set DJANGO_CELERY_BEAT_TZ_AWARE = False."
        yield Warning("With USE_TZ off, django-celery-beat's scheduler may fail.", hint, id="automations.W006")


def _pages() -> Iterator[CheckMessage]:
    if not (getattr(settings, "ROOT_URLCONF", None) and link("automations:inbox")):
        hint = 'Add path("automations/", include("automations.urls")) to your urlpatterns, outside any namespace.'
        yield Warning("Webhooks, the REST API and the inbox have no URLs.", hint, id="automations.W007")
    if _ACTOR_MIDDLEWARE not in settings.MIDDLEWARE:
        hint = f'Add "{_ACTOR_MIDDLEWARE}" to MIDDLEWARE.'
        yield Warning("Runs will not know which user caused them.", hint, id="automations.W008")
    if not apps.is_installed("django.contrib.admin"):
        yield Warning("There is no editor.", 'Add "django.contrib.admin" to INSTALLED_APPS.', id="automations.W009")
    elif not _BUNDLE.exists():
        yield Warning("The editor has not been built.", "Install the package with pip.", id="automations.W010")
