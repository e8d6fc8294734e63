"""Which tables and columns the triggers must watch for an exposed model."""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from typing import Any, Self

from django.apps import apps
from django.contrib.auth.base_user import AbstractBaseUser
from django.core.exceptions import EmptyResultSet
from django.db import connections, router
from django.db.models import QuerySet

from automations.events.types import RECORD_PREFIX
from automations.records.model_source import ModelSource
from automations.records.sources import SOURCES

_NAMES = re.compile(r'"([^"]+)"|(\w+)')
_LABEL = "-- watches "


@dataclass(frozen=True)
class Watch:
    """One table, for one model. Without `record` it holds no part of a record, and only access checks read it."""

    topic: str
    table: str
    key: str
    record: str | None  # the column with the record's id
    columns: tuple[str, ...]

    @property
    def name(self) -> str:
        return "automations_" + sha256(f"{self.topic} {self.table}".encode()).hexdigest()[:16]

    def covers(self, other: "Watch") -> bool:
        return self.joined(other) == self

    def joined(self, other: "Watch") -> "Watch":
        return replace(other, columns=tuple(sorted({*self.columns, *other.columns})))

    def label(self) -> str:
        """A comment for the trigger's source, so that the database itself says what is installed."""
        return f"\n{_LABEL}{json.dumps(asdict(self))}\n"

    @classmethod
    def from_label(cls, source: str) -> Self:
        found = json.loads(source.partition(_LABEL)[2].partition("\n")[0])
        return cls(**found | {"columns": tuple(found["columns"])})


Watches = dict[str, Watch]  # by table


def model_sources() -> list[ModelSource]:
    return [source for source in SOURCES.values() if isinstance(source, ModelSource)]


def topic_of(source: ModelSource) -> str:
    return RECORD_PREFIX + source.name


def database_of(source: ModelSource) -> str:
    return router.db_for_write(source.model)


def models_by_table() -> dict[str, Any]:
    models = apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if not model._meta.proxy}


def obstacle(source: ModelSource) -> str | None:
    """Why its writes cannot be heard."""
    meta = source.model._meta
    if connections[database_of(source)].vendor not in ("postgresql", "sqlite"):
        return "its database is neither PostgreSQL nor SQLite"
    links = [link for model in (source.model, *meta.all_parents) for link in model._meta.parents.values() if link]
    if meta.is_composite_pk or not all(link.primary_key for link in links):
        return "its rows have more than one key"
    for name in source.many_to_many:
        if meta.get_field(name).remote_field.through._meta.is_composite_pk:
            return f"the rows behind {name} have more than one key"
    return None


def own_watches(source: ModelSource) -> Watches:
    """The model's table, its parents', and those of its exposed many-to-many fields."""
    meta, topic = source.model._meta, topic_of(source)
    fields = [meta.get_field(name) for name in source.fields]
    watches = {}
    for model in (source.model, *meta.all_parents):
        key, links = model._meta.pk.column, model._meta.parents.values()
        columns = {each.column for each in [*fields, *links] if each in model._meta.local_concrete_fields}
        watches[model._meta.db_table] = Watch(topic, model._meta.db_table, key, key, tuple(sorted({key, *columns})))
    for field in (each for each in fields if each.many_to_many):
        through = field.remote_field.through._meta
        key, record = through.pk.column, field.m2m_column_name()
        watches[through.db_table] = Watch(
            topic, through.db_table, key, record, tuple(sorted({key, record, field.m2m_reverse_name()}))
        )
    return watches


def wanted_watches(source: ModelSource, checks: Iterable[QuerySet[Any]] = ()) -> Watches:
    """With all that the path to the organization, the default manager and these querysets read."""
    watches = own_watches(source)
    base = [source.model._base_manager.values(source.organization or "pk"), source.model._default_manager.values("pk")]
    names = {name for rows in [*base, *(each.values("pk") for each in checks)] for name in _names_in(rows)}
    for table, model in models_by_table().items():
        if table.rpartition('"."')[2].strip('"') in names and (key := model._meta.pk.column):
            columns = {field.column for field in model._meta.local_concrete_fields} & names
            columns -= {"password"} if issubclass(model, AbstractBaseUser) else set()
            watch = watches.get(table) or Watch(topic_of(source), table, key, None, (key,))
            watches[table] = replace(watch, columns=tuple(sorted({*watch.columns, *columns})))
    return watches


def sql_of(rows: QuerySet[Any]) -> str:
    try:
        return rows.order_by().query.sql_with_params()[0]
    except EmptyResultSet:
        return ""


def _names_in(rows: QuerySet[Any]) -> list[str]:
    """From the SQL's text, which also shows subqueries and raw parts. A name too many only costs a column."""
    return [quoted or bare for quoted, bare in _NAMES.findall(sql_of(rows))]
