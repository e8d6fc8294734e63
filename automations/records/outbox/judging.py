"""Whether a user could see a record at the time of a write."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from django.db import connections, transaction
from django.db.models import QuerySet

from automations import values
from automations.errors import Invalid
from automations.records.databases import on_primary
from automations.records.model_source import ModelSource
from automations.records.outbox import installing
from automations.records.outbox.past import Moment, Past
from automations.records.outbox.watches import database_of
from automations.records.sources import SOURCES, Reach
from automations.values import Json


def require_audible(model: str, reach: Reach, *, publishing: bool) -> None:
    """That writes are heard, and can be judged for this user. Another kind of source reports its own."""
    if isinstance(source := SOURCES.get(model), ModelSource):
        checks = [] if (rows := _check(source, reach)) is None else [rows]
        installing.require(source, checks, installing.widen(source, checks, from_nothing=publishing))


def visible_at(moments: Iterable[Moment], past: Past, source: ModelSource, reach: Reach) -> set[Moment]:
    source.require(reach, "view")
    with transaction.atomic(past.outbox.alias):  # a savepoint, since a project's `visible` may break a query
        if (rows := _check(source, reach)) is None:
            return set(moments)
        installing.require(source, [rows], past.watches)
        return set(past.read(moments, rows, _ids))


def _check(source: ModelSource, reach: Reach) -> QuerySet[Any] | None:
    """None if the user sees every row of the organization."""
    if not (source.visible or source.model._default_manager.all().query.has_filters()):
        return None
    with on_primary(), connections[database_of(source)].execute_wrapper(partial(_refuse_reading, source)):
        return source.narrowed(reach)


def _refuse_reading(source: ModelSource, execute: Callable[..., Any], sql: Any, *rest: Any) -> Any:
    if connections[database_of(source)].ops.quote_name(source.model._meta.db_table) in str(sql):
        raise Invalid(
            f"`visible` of {source.name} fetches its rows in Python, so it cannot judge one as it was at a write. "
            "Have it only add filters, with subqueries if need be."
        )
    return execute(sql, *rest)


def _ids(rows: QuerySet[Any]) -> dict[Json, None]:
    return dict.fromkeys(values.copy(list(rows.order_by().values_list("pk", flat=True))))
