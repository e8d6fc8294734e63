"""Whether a user could see a record at the time of a write."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from django.db import connections, transaction
from django.db.models import QuerySet

from automations import values
from automations.errors import Invalid
from automations.records.databases import on_primary
from automations.records.model_source import ModelSource
from automations.records.outbox import installing
from automations.records.outbox.history import Heard
from automations.records.outbox.past import Moment, Past
from automations.records.outbox.watches import database_of, sql_of
from automations.records.sources import SOURCES, Reach
from automations.values import Json


def require_audible(model: str, reach: Reach, *, publishing: bool) -> None:
    """That writes are heard, and can be judged for this user. Another kind of source reports its own."""
    if isinstance(source := SOURCES.get(model), ModelSource):
        checks = [] if (rows := _check(source, reach)) is None else [rows]
        installing.require_migrated(source)
        installing.require(source, checks, installing.widen(source, checks, from_nothing=publishing))


def seen_by(reach: Reach, changes: list[Heard], past: Past, source: ModelSource) -> list[tuple[Heard, bool]]:
    """Those that the user could see, each with whether they could see the row before it."""
    source.require(reach, "view")
    with transaction.atomic(past.outbox.alias):  # a savepoint, since a project's `visible` may break a query
        if (rows := _check(source, reach)) is None:
            return [(each, True) for each in changes]
        installing.require(source, [rows], past.watches)
        if every_row := _reads_other_records(rows):
            changes = [each.for_every_row() for each in changes]
        moments: list[Moment] = [each.before for each in changes if each.change.operation != "created"]
        moments += [each.after for each in changes if each.change.operation != "deleted"]
        visible = past.read(moments, rows, _ids, every_row=every_row)
    judged_at = ((each, each.before if each.change.operation == "deleted" else each.after) for each in changes)
    return [(each, each.before in visible) for each, moment in judged_at if moment in visible]


def _check(source: ModelSource, reach: Reach) -> QuerySet[Any] | None:
    """None if the user sees every row of the organization."""
    if not (source.visible or source.model._default_manager.all().query.has_filters()):
        return None
    with on_primary(), connections[database_of(source)].execute_wrapper(partial(_refuse_reading, source)):
        return source.narrowed(reach)


def _reads_other_records(rows: QuerySet[Any]) -> bool:
    """As in a tree: the query names the model's table again under an alias, and not only to pick ids from it."""
    meta, sql = rows.model._meta, sql_of(rows.values("pk"))
    tables = "|".join(re.escape(model._meta.db_table) for model in (rows.model, *meta.all_parents))
    sql = re.sub(rf'"{meta.pk.column}" IN \(SELECT \S+( AS \S+)? FROM "({tables})"', "", sql)
    return bool(re.search(rf'"({tables})" "?[A-Z]\d', sql))


def _refuse_reading(source: ModelSource, execute: Callable[..., Any], sql: Any, *rest: Any) -> Any:
    if connections[database_of(source)].ops.quote_name(source.model._meta.db_table) in str(sql):
        raise Invalid(
            f"`visible` of {source.name} fetches its rows in Python, so it cannot judge one as it was at a write. "
            "Have it only add filters, with subqueries if need be."
        )
    return execute(sql, *rest)


def _ids(rows: QuerySet[Any]) -> dict[Json, None]:
    return dict.fromkeys(values.copy(list(rows.values_list("pk", flat=True))))
