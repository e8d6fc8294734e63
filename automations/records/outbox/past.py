"""Reading records as they were. A CTE with a table's name stands in for it, so any queryset sees the past."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, TypeVar

from django.db.models import QuerySet

from automations.records.outbox.dialect import OUTBOX, numbers, text
from automations.records.outbox.entries import Entry, Outbox
from automations.records.outbox.watches import Watch, Watches
from automations.values import Json

Found = TypeVar("Found")

MOST_QUERIES = 128


class Moment(NamedTuple):
    """One record at one time."""

    record: str
    undone: frozenset[Entry]  # of its own rows
    since: int  # the entries of other tables are undone from this id on

    def may_exist(self, table: str) -> bool:
        return all(entry.existed for entry in self.undone if entry.part == table)


class Crowded(Exception):
    """The batch spans so many different times that it would take too long."""


class Past:
    def __init__(self, outbox: Outbox, watches: Watches) -> None:
        self.outbox, self.watches = outbox, watches
        self.changed_for_access = [part for part, each in watches.items() if not each.record and outbox.has_any(part)]

    def read(
        self,
        moments: Iterable[Moment],
        rows: QuerySet[Any],
        read: Callable[[QuerySet[Any]], Mapping[Json, Found]],
        *,
        every_row: bool = False,
    ) -> dict[Moment, Found]:
        """What `read` gives by id for each of these moments, if the record was among `rows` then.

        With `every_row`, the model's other records are taken back to `since` too, which costs more.
        """
        found, groups = dict[Moment, Found](), _readable_together(moments)
        if len(groups) > MOST_QUERIES:
            raise Crowded
        key, rows = partial(self._key, rows.model._meta.pk), rows.using(self.outbox.alias).order_by()
        for group in groups:
            ids = {key(moment.record): moment for moment in group}
            stand_ins = self._stand_ins(group, self.watches if every_row else self.changed_for_access)
            with self.outbox.db.connection.execute_wrapper(partial(_under, stand_ins)):
                found |= {ids[key(id)]: each for id, each in read(rows.filter(pk__in=list(ids))).items()}
        return found

    def _key(self, field: Any, given: Json) -> object:
        value, zone = field.to_python(given), self.outbox.db.connection.timezone
        return value.replace(tzinfo=zone) if isinstance(value, datetime) and not value.tzinfo else value

    def _stand_ins(self, group: list[Moment], wholly: Collection[str]) -> dict[str, str]:
        """By the table's quoted name."""
        undone = defaultdict[str, list[int]](list)
        for entry in (entry for moment in group for entry in moment.undone if entry.part in self.watches):
            undone[entry.part].append(entry.id)
        queries = {part: self._undoing(self.watches[part], ids) for part, ids in undone.items()}
        queries |= {part: self._undoing_since(self.watches[part], group[0].since) for part in wholly}
        return {self.outbox.db.quoted(part): query for part, query in queries.items()}

    def _undoing(self, watch: Watch, ids: list[int]) -> str:
        db, key = self.outbox.db, self.outbox.db.quoted(watch.key)
        these = f"o.id IN ({numbers(ids)})"
        return self._merged(watch, these, f"{key} NOT IN (SELECT {key} FROM ({db.past_rows(watch, these)}) past)")

    def _undoing_since(self, watch: Watch, since: int) -> str:
        """Each row asks the index for its entries, so that new rows in the backlog cost nothing."""
        db, indexed = self.outbox.db, "record" if watch.record in (None, watch.key) else "key"
        later = (
            f"SELECT 1 FROM {OUTBOX} e WHERE e.topic || '' = {text(watch.topic)} AND e.part = {text(watch.table)}"
            f" AND e.id >= {since} AND e.{indexed} ="
        )
        first = f"NOT EXISTS ({later} o.key AND e.id < o.id)"
        own = "" if watch.record else "NOT o.own AND"
        these = f"{own} o.part = {text(watch.table)} AND o.id >= {since} AND {first}"
        # The LIMIT keeps PostgreSQL from hashing the whole backlog.
        key = f"CAST(merged.{db.quoted(watch.key)} AS text)"
        return self._merged(watch, these, f"({later} {key} LIMIT 1) IS NULL")

    def _merged(self, watch: Watch, entries: str, unchanged: str) -> str:
        """The condition is outside the union, so that the database still uses the real table's indexes."""
        db = self.outbox.db
        columns, past = db.quoted(*watch.columns), db.past_rows(watch, f"o.existed = TRUE AND {entries}")
        return f"""
            SELECT {columns} FROM (
                SELECT {columns}, 0 AS automations_past FROM {db.real_table(watch)}
                UNION ALL SELECT {columns}, 1 FROM ({past}) past
            ) merged WHERE automations_past = 1 OR {unchanged}"""


def _readable_together(moments: Iterable[Moment]) -> list[list[Moment]]:
    """One query sees each record at one time only, and the other tables at one time for all."""
    groups, seen = defaultdict[tuple[int, int], list[Moment]](list), defaultdict[tuple[int, str], int](int)
    for moment in dict.fromkeys(moments):
        seen[moment.since, moment.record] += 1
        groups[moment.since, seen[moment.since, moment.record]].append(moment)
    return list(groups.values())


def _under(stand_ins: dict[str, str], execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
    definitions = []
    for table, query in stand_ins.items():
        if table in sql:
            name = table.replace('"."', ".")  # a CTE's name has no schema
            sql = sql.replace(table, name)
            definitions.append(f"{name} AS NOT MATERIALIZED ({query.replace('%', '%%')})")
    return execute(f"WITH {', '.join(definitions)} {sql}" if definitions else sql, *rest)
