"""The triggers on SQLite.

The outbox gets a column for each watched one, of the same type. SQLite's JSON would round floats and refuse blobs.
"""

from collections import Counter
from collections.abc import Collection
from zlib import crc32

from automations.records.outbox.dialect import OPERATIONS, OUTBOX, Dialect, newest_listener, text
from automations.records.outbox.renames import Rename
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
                topic text, part text, key text, record text, mark text, own integer, copied text)"""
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
        return [watch for watch, count in counted.items() if even_in_part or count == len(OPERATIONS)]

    def install(self, watch: Watch) -> None:
        """Always anew: the newest trigger fires first, and so before a project's own that writes to the row again."""
        self.remove(watch)
        for column, (name, kind) in self._copies(watch).items():
            self._add_copy(name, kind)
            for earlier in self._copies_of(column):  # from when the column had another type
                self._carry_over(watch.table, earlier, name)
        moved = self._differs({watch.key, watch.record or watch.key})
        bodies = {
            "INSERT": self._copy(watch, "NEW"),
            "UPDATE": self._copy(watch, "OLD", self._differs(watch.columns)) + self._copy(watch, "NEW", moved),
            "DELETE": self._copy(watch, "OLD"),
        }
        for operation in OPERATIONS:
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
                f"UPDATE {OUTBOX} AS o SET {self.quoted(name)} = t.{self.quoted(column)},"
                f" copied = copied || {text(_code(name))}"
                f" FROM {self.quoted(watch.table)} t WHERE t.{self.quoted(watch.key)} = o.key"
                f" AND o.topic = {text(watch.topic)} AND o.part = {text(watch.table)}"
                f" AND NOT instr(o.copied, {text(_code(name))})"
            )

    def follow(self, rename: Rename) -> None:
        for earlier in self._copies_of(rename.old):
            kind = earlier.removeprefix(f"old {rename.old} ".lower())
            self._add_copy(name := f"old {rename.new} {kind}".lower(), kind)
            self._carry_over(rename.table, earlier, name)

    def real_table(self, watch: Watch) -> str:
        return f"main.{self.quoted(watch.table)}"

    def past_rows(self, watch: Watch, condition: str) -> str:
        cells = (f"{self.quoted(name)} AS {self.quoted(column)}" for column, (name, _) in self._copies(watch).items())
        entries = f"{OUTBOX} o WHERE o.topic = {text(watch.topic)} AND {condition}"
        return f"SELECT {', '.join(cells)} FROM {entries}"

    def _copies(self, watch: Watch) -> dict[str, tuple[str, str]]:
        """By watched column, the name and type of its copy. The type decides how SQLite compares values."""
        fields = models_by_table()[watch.table]._meta.local_concrete_fields
        kinds = {field.column: str(field.db_type(self.connection)).partition("(")[0] for field in fields}
        return {column: (f"old {column} {kinds[column]}".lower(), kinds[column]) for column in watch.columns}

    def _copies_of(self, column: str) -> list[str]:
        return [name for name in self.columns_of(OUTBOX) if name.startswith(f"old {column} ".lower())]

    def _add_copy(self, name: str, kind: str) -> None:
        if name not in self.columns_of(OUTBOX):
            self.run(f"ALTER TABLE {OUTBOX} ADD COLUMN {self.quoted(name)} {kind}")

    def _carry_over(self, table: str, earlier: str, name: str) -> None:
        had, lacks = text(_code(earlier)), text(_code(name))
        self.run(
            f"UPDATE {OUTBOX} SET {self.quoted(name)} = {self.quoted(earlier)}, copied = copied || {lacks}"
            f" WHERE part = {text(table)} AND instr(copied, {had}) AND NOT instr(copied, {lacks})"
        )

    def _differs(self, columns: Collection[str]) -> str:
        return " OR ".join(f"OLD.{name} IS NOT NEW.{name} COLLATE BINARY" for name in map(self.quoted, columns))

    def _copy(self, watch: Watch, row: str, condition: str = "1") -> str:
        names = [name for name, _ in self._copies(watch).values()]
        cells = {
            "topic": text(watch.topic),
            "part": text(watch.table),
            "key": f"{row}.{self.quoted(watch.key)}",
            "record": f"{row}.{self.quoted(watch.record or watch.key)}",
            "own": str(int(bool(watch.record))),
            "existed": str(int(row == "OLD")),
            "listener": newest_listener(watch),
            "mark": "julianday('now')",
            "copied": text("".join(map(_code, names))),
            **{name: f"{row}.{self.quoted(column)}" for name, column in zip(names, watch.columns, strict=True)},
        }
        return f"INSERT INTO {OUTBOX} ({self.quoted(*cells)}) SELECT {', '.join(cells.values())} WHERE {condition};"


def _code(name: str) -> str:
    """Each entry lists its columns in this short form, so that one which it lacks is not taken for a null."""
    return f"{crc32(name.encode()):x} "
