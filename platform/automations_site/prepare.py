"""Getting the database ready before a command uses it."""

from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core.management import call_command
from django.db import DatabaseError, connection

from automations.access.backends import backend
from automations.errors import Error
from automations_site import folder


def prepare(*, upgrade: bool) -> None:
    """Set up a new database. One that a server already uses is only upgraded when that is asked for."""
    if not _missing(_applied()) and get_user_model().objects.exists():
        return
    with folder.lock():
        applied = _applied()
        if _missing(applied):
            if applied and not (upgrade or settings.EMBEDDED):
                raise Error("The database needs migrating: run `automations migrate`.")
            if settings.EMBEDDED:
                connection.cursor().execute("PRAGMA journal_mode=WAL")
            call_command("migrate", verbosity=0, skip_checks=True)
        backend().default_organization()
        if not get_user_model().objects.exists():
            get_user_model().objects.create_superuser("admin", "", None)


def _applied() -> set[tuple[str, str]]:
    try:
        connection.ensure_connection()
    except DatabaseError as error:
        raise Error(f"Cannot reach the database: {error}") from None
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT app, name FROM django_migrations")
            return set(cursor.fetchall())
    except DatabaseError:
        return set()


def _missing(applied: set[tuple[str, str]]) -> bool:
    # By file name, as loading the migrations would slow every command down.
    return any(
        (app.label, path.stem) not in applied
        for app in apps.get_app_configs()
        for path in Path(app.path).glob("migrations/[0-9]*.py")
    )
