"""Turning entries into changes: one for each record and write, however many tables the write touched."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import QuerySet

from automations.records.model_source import ModelSource
from automations.records.outbox.entries import Entry, Outbox
from automations.records.outbox.past import Moment, Past
from automations.records.sources import Record, RecordChange
from automations.values import Json

Write = list[Entry]


class Heard(NamedTuple):
    change: RecordChange
    entry: Entry
    before: Moment
    after: Moment
    span: range  # the ids of all entries of its write

    def for_every_row(self) -> "Heard":
        record, nothing = self.entry.record, frozenset[Entry]()
        start = min(self.span.start, self.before.since)
        return self._replace(before=Moment(record, nothing, start), after=Moment(record, nothing, self.span.stop))


def next_batch(outbox: Outbox, most: int, *, several_tables: bool) -> list[Entry]:
    """The oldest entries, with the rest of their writes: a large delete goes table by table."""
    batch = outbox.oldest(most)
    if len(batch) < most or not several_tables:
        return batch
    by_record = _writes_by_record(batch + outbox.next_of_each_row(batch))
    begun = (write for writes in by_record.values() for write in writes if write[0].id <= batch[-1].id)
    return sorted(entry for write in begun for entry in write)


def changes_in(batch: list[Entry], outbox: Outbox, past: Past, source: ModelSource) -> list[Heard]:
    writes = sorted(_moments(batch, outbox, past))
    moments = (moment for _, *around in writes for moment in around if moment.may_exist(source.model._meta.db_table))
    states = past.read(moments, source.model._base_manager.all(), lambda rows: _by_id(source, rows))
    spans = {entry.id: range(each[0].id, each[-1].id + 1) for each in _writes(batch) for entry in each}
    heard = []
    for entry, before, after in writes:
        id, previous, old_home = states.get(before, (None, None, None))
        if after not in states:
            change = None if previous is None else RecordChange("deleted", id, previous, None, old_home)
        else:
            id, record, home = states[after]
            # A row that moves in from another organization brings none of its past along.
            if previous is None or old_home != home:
                change = RecordChange("created", id, record, None, home)
            else:
                change = None if previous == record else RecordChange("updated", id, record, previous, home)
        if change:
            heard.append(Heard(change, entry, before, after, spans[entry.id]))
    return heard


def _by_id(source: ModelSource, rows: QuerySet[Any]) -> dict[Json, tuple[Json, Record, object]]:
    return {id: (id, *state) for id, state in source.snapshot(rows).items()}


def _moments(batch: list[Entry], outbox: Outbox, past: Past) -> Iterator[tuple[Entry, Moment, Moment]]:
    """Each write's first entry, and its record before and after it."""
    for_access = outbox.for_access(until=batch[-1].id) if past.changed_for_access else []
    ids = [*(entry.id for entry in for_access), batch[-1].id]
    starts = {entry.write: entry.id for entry in reversed(for_access)}
    undone = defaultdict[str, dict[tuple[str, str], Entry]](dict)
    for entry in outbox.next_of_each_row(batch):
        undone[entry.record][entry.row] = entry

    def moment(record: str, position: int) -> Moment:
        return Moment(record, frozenset(undone[record].values()), ids[bisect_left(ids, position)])

    for record, writes in _writes_by_record(batch).items():
        for write in reversed(writes):
            first, after = write[0], moment(record, write[-1].id)
            undone[record] |= {entry.row: entry for entry in write}
            # A cascade deletes what gave access to a row before it deletes the row.
            yield first, moment(record, min(first.id, starts.get(first.write, first.id))), after


def _writes_by_record(batch: list[Entry]) -> dict[str, list[Write]]:
    by_record = defaultdict[str, list[Entry]](list)
    for entry in batch:
        by_record[entry.record].append(entry)
    return {record: _writes(entries) for record, entries in by_record.items()}


def _writes(entries: list[Entry]) -> list[Write]:
    """A write has one mark, and changes no row twice."""
    writes, rows = list[Write](), set[tuple[str, str]]()
    for entry in entries:
        if not writes or writes[-1][0].mark != entry.mark or entry.row in rows:
            writes.append([])
            rows.clear()
        writes[-1].append(entry)
        rows.add(entry.row)
    return writes
