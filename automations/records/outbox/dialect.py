"""What the outbox needs from a kind of database."""

from collections.abc import Collection, Iterable
from typing import Any

from django.db import transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from automations.records.outbox.renames import Rename
from automations.records.outbox.watches import Watch

OUTBOX, LISTENERS, RECEIPTS = TABLES = "automations_outbox", "automations_outbox_listener", "automations_outbox_receipt"
OPERATIONS = ("INSERT", "UPDATE", "DELETE")


class Dialect:
    now: str  # SQL for the time, in seconds

    def __init__(self, connection: BaseDatabaseWrapper) -> None:
        self.connection = connection

    def run(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with self.connection.cursor() as cursor:
            cursor.execute(sql, parameters or None)
            return list(cursor.fetchall()) if cursor.description else []

    def quoted(self, *names: str, prefix: str = "") -> str:
        return ", ".join(prefix + self.connection.ops.quote_name(name) for name in names)

    def create_tables(self) -> None:
        """Not in a migration, as a project's routers may keep ours out of the database that holds its model."""
        if self.has_tables():
            return
        with transaction.atomic(self.connection.alias):
            self.create_outbox()
            self.run(f"CREATE INDEX {OUTBOX}_record ON {OUTBOX} (record)")
            self.run(f"CREATE INDEX {OUTBOX}_access ON {OUTBOX} (topic, part, existed, id) WHERE NOT own")
            self.run(f"CREATE TABLE {LISTENERS} (topic text, id bigint, since float, PRIMARY KEY (topic, id))")
            self.run(f"CREATE TABLE {RECEIPTS} (topic text PRIMARY KEY, ids text NOT NULL)")

    def empty_tables(self) -> None:
        for table in TABLES if self.has_tables() else ():
            self.run(f"DELETE FROM {table}")

    def count_entries(self) -> int:
        return int(self.run(f"SELECT count(*) FROM {OUTBOX} WHERE own")[0][0]) if self.has_tables() else 0

    def has_tables(self) -> bool:
        raise NotImplementedError

    def create_outbox(self) -> None:
        raise NotImplementedError

    def columns_of(self, table: str) -> Collection[str]:
        """Empty for a view, or a table that is not there."""
        raise NotImplementedError

    def installed(self, *, even_in_part: bool = False) -> list[Watch]:
        raise NotImplementedError

    def install(self, watch: Watch) -> None:
        raise NotImplementedError

    def remove(self, watch: Watch) -> None:
        raise NotImplementedError

    def fill_in(self, watch: Watch) -> None:
        """Give the waiting entries the present values of columns that were not watched when they were made."""
        raise NotImplementedError

    def follow(self, rename: Rename) -> None:
        """Give the waiting entries a column's values under its new name too."""
        raise NotImplementedError

    def real_table(self, watch: Watch) -> str:
        """Its name where a CTE stands in for it."""
        return self.quoted(watch.table)

    def past_rows(self, watch: Watch, condition: str) -> str:
        """A query for the watched columns of the entries `o` that meet the condition."""
        raise NotImplementedError

    def set_locally(self, name: str, value: str) -> None:
        """A setting of PostgreSQL's, for the rest of the transaction."""

    def try_lock(self, topic: str) -> bool:
        return True


def text(value: str) -> str:
    """A literal, for DDL, which takes no parameters."""
    return "'" + value.replace("'", "''") + "'"


def numbers(ids: Iterable[int]) -> str:
    return ", ".join(str(int(each)) for each in ids) or "NULL"


def newest_listener(watch: Watch, schema: str = "") -> str:
    """Null if nobody listens. An entry keeps it, so that a flow which is enabled later does not hear the write."""
    return f"(SELECT max(id) FROM {schema}{LISTENERS} WHERE topic = {text(watch.topic)})"
