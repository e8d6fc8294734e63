"""Our times are aware and exact, also in a project with USE_TZ off, where Django's would be naive and local."""

from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.db import models


def for_sqlite(time: datetime) -> str:
    return str(time.astimezone(UTC).replace(tzinfo=None))


class Moment(models.DateTimeField):
    def deconstruct(self) -> Any:
        name, _, args, kwargs = super().deconstruct()
        return name, "django.db.models.DateTimeField", args, kwargs  # the column is the same

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> Any:
        if settings.USE_TZ or not isinstance(value, datetime):
            return super().get_db_prep_value(value, connection, prepared)
        return for_sqlite(value) if connection.vendor == "sqlite" else value.astimezone(UTC)

    def select_format(self, compiler: Any, sql: str, params: Any) -> Any:
        # Django would drop the offset, and an hour of each year could not be told from the next.
        in_utc = not settings.USE_TZ and compiler.connection.vendor == "postgresql" and not compiler.query.subquery
        return (f"({sql} AT TIME ZONE 'UTC')" if in_utc else sql), params

    def get_db_converters(self, connection: Any) -> list[Any]:
        return [] if settings.USE_TZ else [lambda value, *_: value and value.replace(tzinfo=UTC)]
