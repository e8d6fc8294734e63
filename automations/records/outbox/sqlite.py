"""The triggers on SQLite.

The outbox gets a column for each watched one, of the same type. SQLite's JSON would round floats and refuse blobs.
"""

from collections import Counter
from collections.abc import Collection
from zlib import crc32

from automations.records.outbox.dialect import OPERATIONS, OUTBOX, Dialect, newest_listener, operations_of, text
from automations.records.outbox.watches import Watch, models_by_table

MARK_FUNCTION = "automations_mark"
# Temporary, and so only on our own connections: other programs lack the function, and their writes would fail.
MARKING_TRIGGER = f"""
    CREATE TEMP TRIGGER IF NOT EXISTS automations_marking AFTER INSERT ON main.{OUTBOX}
    BEGIN UPDATE {OUTBOX} SET mark = coalesce({MARK_FUNCTION}(), mark) WHERE id = NEW.id; END
"""


class SQLite(Dialect):
    now = "(julianday('now') * 86400)"

    def has_tables(self) -> bool:
        return bool(self.columns_of(OUTBOX))

    def create_outbox(self) -> None:
        self.run(
            f"""CREATE TABLE {OUTBOX} (
                id integer PRIMARY KEY AUTOINCREMENT, listener integer, at real DEFAULT {self.now}, existed integer,
                topic text, part text, key text, record text, mark text, copied text)"""
        )
        self.run(f"CREATE INDEX {OUTBOX}_topic ON {OUTBOX} (topic)")

    def columns_of(self, table: str) -> Collection[str]:
        found = self.run(
            "SELECT c.name FROM sqlite_master t, pragma_table_xinfo(t.name) c"
            " WHERE t.type = 'table' AND t.name = %s COLLATE NOCASE",
            table,
        )
        return {name for (name,) in found}

    def installed(self, *, even_in_part: bool = False) -> list[Watch]:
        found = self.run("SELECT sql FROM sqlite_master WHERE type = 'trigger' AND name GLOB 'automations_[0-9a-f]*'")
        counted = Counter(Watch.from_label(source) for (source,) in found)
        return [watch for watch, count in counted.items() if even_in_part or count == len(operations_of(watch))]

    def install(self, watch: Watch) -> None:
        self.remove(watch)
        present = self.columns_of(OUTBOX)
        for name, kind in self._copies(watch).values():
            if name not in present:
                self.run(f"ALTER TABLE {OUTBOX} ADD COLUMN {self.quoted(name)} {kind}")
        moved = self._differs({watch.key, watch.record or watch.key})
        bodies = {
            "INSERT": self._copy(watch, "NEW"),
            "UPDATE": self._copy(watch, "OLD", self._differs(watch.columns)) + self._copy(watch, "NEW", moved),
            "DELETE": self._copy(watch, "OLD"),
        }
        for operation in operations_of(watch):
            self.run(
                f"CREATE TRIGGER {watch.name}_{operation} AFTER {operation} ON {self.quoted(watch.table)}"
                f" WHEN {newest_listener(watch)} IS NOT NULL BEGIN {watch.label()} {bodies[operation]} END"
            )

    def remove(self, watch: Watch) -> None:
        for operation in OPERATIONS:
            self.run(f"DROP TRIGGER IF EXISTS {watch.name}_{operation}")

    def fill_in(self, watch: Watch) -> None:
        for column, (name, _) in self._copies(watch).items():
            self.run(
                f"UPDATE {OUTBOX} AS o SET {self.quoted(name)} = t.{self.quoted(column)}"
                f" FROM {self.quoted(watch.table)} t WHERE t.{self.quoted(watch.key)} = o.key"
                f" AND o.topic = {text(watch.topic)} AND o.part = {text(watch.table)}"
                f" AND NOT instr(o.copied, {text(_code(name))})"
            )

    def real_table(self, watch: Watch) -> str:
        return f"main.{self.quoted(watch.table)}"

    def past_rows(self, watch: Watch, ids: str) -> str:
        cells = (f"{self.quoted(name)} AS {self.quoted(column)}" for column, (name, _) in self._copies(watch).items())
        return f"SELECT existed AS automations_existed, {', '.join(cells)} FROM {OUTBOX} WHERE id IN ({ids})"

    def _copies(self, watch: Watch) -> dict[str, tuple[str, str]]:
        """By watched column, the name and type of its copy. The type decides how SQLite compares values."""
        fields = models_by_table()[watch.table]._meta.local_concrete_fields
        kinds = {field.column: str(field.db_type(self.connection)).partition("(")[0] for field in fields}
        return {column: (f"old {column} {kinds[column]}".lower(), kinds[column]) for column in watch.columns}

    def _differs(self, columns: Collection[str]) -> str:
        return " OR ".join(f"OLD.{name} IS NOT NEW.{name} COLLATE BINARY" for name in map(self.quoted, columns))

    def _copy(self, watch: Watch, row: str, condition: str = "1") -> str:
        names = [name for name, _ in self._copies(watch).values()]
        record = f"{row}.{self.quoted(watch.record)}" if watch.record else "''"
        return (
            f"INSERT INTO {OUTBOX} (topic, part, key, record, existed, listener, mark, copied, {self.quoted(*names)})"
            f" SELECT {text(watch.topic)}, {text(watch.table)}, {row}.{self.quoted(watch.key)}, {record},"
            f" {int(row == 'OLD')}, {newest_listener(watch)}, julianday('now'), {text(''.join(map(_code, names)))},"
            f" {self.quoted(*watch.columns, prefix=f'{row}.')} WHERE {condition};"
        )


def _code(name: str) -> str:
    """Each entry lists its columns in this short form, so that one which it lacks is not taken for a null."""
    return f"{crc32(name.encode()):x} "
