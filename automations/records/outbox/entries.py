"""Reading and deleting the entries of one model's outbox."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS

from automations.records.outbox import marking
from automations.records.outbox.databases import database
from automations.records.outbox.dialect import OUTBOX, RECEIPTS, numbers, text
from automations.transactions import bounded

_COLUMNS = "id, part, key, record, listener, mark, existed"


class Entry(NamedTuple):
    """One row of one table, as it was before a write. In a table that only access checks read, `record` is its key."""

    id: int
    part: str
    key: str
    record: str
    listener: int
    mark: str
    existed: bool

    @property
    def write(self) -> str:
        return marking.write_of(self.mark)

    @property
    def row(self) -> tuple[str, str]:
        return self.part, self.key


class Overtaken(Exception):
    """Another worker has handled these entries."""


def waiting_topics(alias: str, topics: Collection[str]) -> dict[str, float]:
    """For how many seconds each has had an entry. One probe of the index for each, however long the backlog."""
    db, rows = database(alias), " UNION ALL ".join(f"SELECT {text(topic)} AS name" for topic in topics)
    oldest = f"SELECT {db.now} - at FROM {OUTBOX} WHERE topic = name ORDER BY id LIMIT 1"
    found = db.run(f"SELECT name, ({oldest}) FROM ({rows}) topics") if db.has_tables() else []
    return {name: seconds for name, seconds in found if seconds is not None}


class Outbox:
    def __init__(self, alias: str, topic: str) -> None:
        self.alias, self.topic, self.db = alias, topic, database(alias)
        self._ours = f"{OUTBOX} WHERE topic = {text(topic)}"

    def oldest(self, most: int) -> list[Entry]:
        return self._read(f"own ORDER BY id LIMIT {most}")

    def next_of_each_row(self, batch: Collection[Entry]) -> list[Entry]:
        """The first entry after the batch, for each row of its records."""
        records = list({entry.record for entry in batch})
        # The topic is not indexed here, or with old statistics PostgreSQL would read the whole backlog.
        firsts = (
            f"SELECT min(id) FROM {OUTBOX} WHERE record IN ({', '.join(['%s'] * len(records))})"
            f" AND own AND topic || '' = %s AND id NOT IN ({numbers(entry.id for entry in batch)})"
            " GROUP BY record, part, key"
        )
        ids = [id for (id,) in self.db.run(firsts, *records, self.topic)]
        return self._read(f"id IN ({numbers(ids)}) ORDER BY id") if ids else []

    def for_access(self, until: int) -> list[Entry]:
        return self._read(f"NOT own AND id <= {until} ORDER BY id")

    def has_any(self, part: str) -> bool:
        """For a table that only access checks read."""
        return bool(self.db.run(f"SELECT 1 FROM {self._ours} AND NOT own AND part = {text(part)} LIMIT 1"))

    def drop_spent_access_entries(self) -> None:
        """Those that come before every waiting entry of a record, and belong to none of their writes."""
        records = f"{self._ours} AND own"
        self.db.run(
            f"DELETE FROM {self._ours} AND NOT own"
            f" AND id < coalesce((SELECT id FROM {records} ORDER BY id LIMIT 1), id + 1)"
            f" AND substr(mark, 1, {marking.WRITE_LENGTH}) NOT IN"
            f" (SELECT DISTINCT substr(mark, 1, {marking.WRITE_LENGTH}) FROM {records})"
        )

    @contextmanager
    def taking(self, batch: Collection[Entry]) -> Iterator[None]:
        """Delete the entries if and only if what the block writes to the default database is committed.

        Two databases cannot commit together. So the block commits first, with a receipt that `settle` goes by.
        """
        ids = [entry.id for entry in batch]
        if len(self._delete(ids)) < len(ids):
            raise Overtaken
        if self.alias == DEFAULT_DB_ALIAS:
            yield
            return
        with bounded():
            receipt = f"INSERT INTO {RECEIPTS} VALUES (%s, %s) ON CONFLICT DO NOTHING RETURNING topic"
            if not _at_home(receipt, self.topic, json.dumps(ids)):
                raise Overtaken
            yield

    def settle(self) -> None:
        """Delete the entries whose runs are stored, if a worker died before it could, and then their receipt."""
        if self.alias != DEFAULT_DB_ALIAS:
            for (ids,) in _at_home(f"SELECT ids FROM {RECEIPTS} WHERE topic = %s", self.topic):
                self._delete(json.loads(ids))
                _at_home(f"DELETE FROM {RECEIPTS} WHERE topic = %s AND ids = %s", self.topic, ids)

    def _delete(self, ids: Collection[int]) -> list[tuple[int]]:
        return self.db.run(f"DELETE FROM {self._ours} AND id IN ({numbers(ids)}) RETURNING id")

    def _read(self, condition: str) -> list[Entry]:
        return [Entry(*row) for row in self.db.run(f"SELECT {_COLUMNS} FROM {self._ours} AND {condition}")]


def _at_home(sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    return database(DEFAULT_DB_ALIAS).run(sql, *parameters)
