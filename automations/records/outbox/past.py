"""Reading records as they were. A CTE with a table's name stands in for it, so any queryset sees the past."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

from django.db.models import QuerySet

from automations import values
from automations.records.outbox.dialect import numbers
from automations.records.outbox.entries import Entry, Outbox
from automations.records.outbox.watches import Watch, Watches
from automations.values import Json

Found = TypeVar("Found")


class Moment(NamedTuple):
    """One record at one time."""

    record: str
    undone: frozenset[Entry]  # of its own rows
    access_since: int  # the entries of other tables are undone from this id on


class Past:
    def __init__(self, outbox: Outbox, watches: Watches) -> None:
        self.outbox, self.watches = outbox, watches
        has_others = not all(watch.record for watch in watches.values())
        self.changed_for_access = outbox.parts_for_access() & watches.keys() if has_others else set()

    def read(
        self, moments: Iterable[Moment], rows: QuerySet[Any], read: Callable[[QuerySet[Any]], Mapping[Json, Found]]
    ) -> dict[Moment, Found]:
        """What `read` gives by id for each of these moments, if the record was among `rows` then."""
        found, key = dict[Moment, Found](), rows.model._meta.pk
        for group in _readable_together(moments):
            ids = {moment: key.to_python(moment.record) for moment in group}
            with self.outbox.db.connection.execute_wrapper(partial(_under, self._stand_ins(group))):
                by_id = read(rows.using(self.outbox.alias).filter(pk__in=ids.values()))
            as_json = zip(ids, values.copy(list(ids.values())), strict=True)
            found |= {moment: by_id[id] for moment, id in as_json if id in by_id}
        return found

    def _stand_ins(self, group: Collection[Moment]) -> dict[str, str]:
        """By the table's quoted name."""
        undone = defaultdict[str, list[int]](list)
        for entry in (entry for moment in group for entry in moment.undone if entry.part in self.watches):
            undone[entry.part].append(entry.id)
        since = next(iter(group)).access_since
        ids = {part: self.outbox.firsts_for_access(part, since) for part in self.changed_for_access}
        ids |= {part: numbers(each) for part, each in undone.items()}
        return {self.outbox.db.quoted(part): self._stand_in(self.watches[part], each) for part, each in ids.items()}

    def _stand_in(self, watch: Watch, ids: str) -> str:
        """The condition is outside the union, so that the database still uses the real table's indexes."""
        db = self.outbox.db
        columns, key = db.quoted(*watch.columns), db.quoted(watch.key)
        return f"""
            WITH past AS ({db.past_rows(watch, ids)})
            SELECT {columns} FROM (
                SELECT {columns}, 0 AS automations_past FROM {db.real_table(watch)}
                UNION ALL SELECT {columns}, 1 FROM past WHERE automations_existed
            ) merged WHERE automations_past = 1 OR {key} NOT IN (SELECT {key} FROM past)"""


def _readable_together(moments: Iterable[Moment]) -> Iterable[list[Moment]]:
    """One query sees each record at one time only, and the other tables at one time for all."""
    groups, seen = defaultdict[tuple[int, int], list[Moment]](list), defaultdict[tuple[int, str], int](int)
    for moment in dict.fromkeys(moments):
        seen[moment.access_since, moment.record] += 1
        groups[moment.access_since, seen[moment.access_since, moment.record]].append(moment)
    return groups.values()


def _under(stand_ins: dict[str, str], execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
    definitions = []
    for table, query in stand_ins.items():
        if table in sql:
            name = table.replace('"."', ".")  # a CTE's name has no schema
            sql = sql.replace(table, name)
            definitions.append(f"{name} AS NOT MATERIALIZED ({query.replace('%', '%%')})")
    return execute(f"WITH {', '.join(definitions)} {sql}" if definitions else sql, *rest)
