"""The triggers on PostgreSQL. They fire once for a statement, which keeps large writes cheap."""

from collections.abc import Collection

from automations.records.outbox.dialect import OPERATIONS, OUTBOX, Dialect, newest_listener, text
from automations.records.outbox.renames import Rename
from automations.records.outbox.watches import Watch, models_by_table

MARK = "/*automations:"
NOTICE = "automations heard a write"

# SECURITY DEFINER: other programs' roles need no right to the outbox.
# No JIT: a plan that a large write made would be compiled again for every small one.
# The mark counts only among the comments that end the statement, where no value can be.
# A migration may have dropped or renamed a column. The slower statements name none, so the write never fails.
# A project's own trigger may write to the row again, and is heard first. Its entry goes, and the two are one write.
_FUNCTION = r"""
CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET jit = off AS $automations$ {label}
DECLARE
    automations_listener bigint := {listener};
    automations_mark text;
    automations_gone text[];
    automations_nested text := coalesce(current_setting('automations.{name}', true), '');
BEGIN
    IF automations_listener IS NULL THEN RETURN NULL; END IF;
    IF automations_nested = '' AND pg_trigger_depth() > 1 THEN
        PERFORM set_config('automations.{name}', nextval(pg_get_serial_sequence('{outbox}', 'id'))::text, true);
    END IF;
    automations_mark := split_part(right(current_query(), 4000), '{mark}', -1);
    automations_mark := CASE WHEN automations_mark ~ $re$^[\w=:-]+\*/(?:\s*/\*[^*]*\*/)*[\s;]*$$re$
        THEN split_part(automations_mark, '*', 1) END;
    automations_gone := ARRAY(SELECT name FROM unnest(ARRAY[{names}]) name WHERE NOT EXISTS
        (SELECT FROM pg_attribute WHERE attrelid = TG_RELID AND attname = name::name OFFSET 0));
    IF automations_gone = '{{}}' THEN {by_name} ELSE {by_json} END IF;
    IF FOUND AND automations_mark IS NOT NULL THEN RAISE INFO {notice}; END IF;
    IF automations_nested <> '' THEN
        DELETE FROM {outbox} a WHERE a.topic = {topic} AND a.id > automations_nested::bigint AND a.part = {table}
            AND a.at = {now} AND a.depth > pg_trigger_depth() AND (SELECT 1 FROM {outbox} b WHERE b.record = a.record
            AND (b.topic || '', b.part, b.key, b.at) = (a.topic, a.part, a.key, a.at) AND b.id > a.id
            AND b.depth = pg_trigger_depth() LIMIT 1) = 1;
        IF pg_trigger_depth() = 1 THEN PERFORM set_config('automations.{name}', '', true); END IF;
    END IF;
    RETURN NULL;
END $automations$
"""
# Keys are compared as text, as an extension's operators are not on our search path.
# FULL JOIN is never planned as a nested loop, which would be quadratic once a small write has fixed the plan.
_COPY = """
    INSERT INTO {schema}{outbox} (topic, part, own, key, record, existed, old, listener, mark)
    SELECT {topic}, {table}, {own}, {key}, {record}, {old_key} IS NOT NULL, {image},
        automations_listener, coalesce(automations_mark, pg_current_xact_id()::text)
    FROM (SELECT {cells} FROM {old}) automations_old FULL JOIN (SELECT {cells} FROM {new}) automations_new ON {same}
    WHERE {key} IS NOT NULL AND ({old_key} IS NULL OR {new_key} IS NULL OR automations_old *<> automations_new)
    ORDER BY coalesce({old_key}, {new_key});
"""
_SCHEMA = f"SELECT relnamespace::regnamespace || '.' FROM pg_class WHERE oid = '{OUTBOX}'::regclass"
_ROWS = {
    "INSERT": ("NEW TABLE new_rows", "new_rows t LIMIT 0", "new_rows t"),
    "UPDATE": ("OLD TABLE old_rows NEW TABLE new_rows", "old_rows t", "new_rows t"),
    "DELETE": ("OLD TABLE old_rows", "old_rows t", "old_rows t LIMIT 0"),
}


class PostgreSQL(Dialect):
    now = "date_part('epoch', statement_timestamp())"

    def has_tables(self) -> bool:
        return bool(self.run("SELECT to_regclass(%s)", OUTBOX)[0][0])

    def create_outbox(self) -> None:
        self.run(
            f"""CREATE TABLE {OUTBOX} (
                id bigint GENERATED ALWAYS AS IDENTITY, listener bigint, at float DEFAULT {self.now}, existed boolean,
                topic text COLLATE "C", part text, key text, record text COLLATE "C", mark text, old json,
                own boolean, depth smallint DEFAULT pg_trigger_depth(), PRIMARY KEY (topic, id))"""
        )

    def columns_of(self, table: str) -> Collection[str]:
        found = self.run(
            "SELECT attname FROM pg_attribute JOIN pg_class ON oid = attrelid"
            " WHERE oid = to_regclass(%s) AND relkind IN ('r', 'p')",
            self.quoted(table),
        )
        return {name for (name,) in found}

    def installed(self, *, even_in_part: bool = False) -> list[Watch]:
        found = self.run(
            "SELECT prosrc, (SELECT count(*) FROM pg_trigger WHERE tgfoid = p.oid AND tgenabled <> 'D') FROM pg_proc p"
            " WHERE proname ~ '^automations_[0-9a-f]{16}$' AND pg_function_is_visible(p.oid)"
        )
        counted = ((Watch.from_label(source), count) for source, count in found)
        return [watch for watch, count in counted if even_in_part or count == len(OPERATIONS)]

    def install(self, watch: Watch) -> None:
        """Changing only the function takes no lock on the table."""
        [(schema,)] = self.run(_SCHEMA)
        self.run(
            _FUNCTION.format(
                name=watch.name,
                label=watch.label(),
                listener=newest_listener(watch, schema),
                names=", ".join(map(text, watch.columns)),
                by_name=self._copying(watch, schema, by_name=True),
                by_json=self._copying(watch, schema, by_name=False),
                outbox=schema + OUTBOX,
                topic=text(watch.topic),
                table=text(watch.table),
                now=self.now,
                mark=MARK,
                notice=text(NOTICE),
            )
        )
        if watch not in self.installed():
            table = self.quoted(watch.table)
            for operation in OPERATIONS:
                self.run(f"DROP TRIGGER IF EXISTS {watch.name}_{operation} ON {table}")
            for operation in OPERATIONS:
                self.run(
                    f"CREATE TRIGGER {watch.name}_{operation} AFTER {operation} ON {table}"
                    f" REFERENCING {_ROWS[operation][0]} FOR EACH STATEMENT EXECUTE FUNCTION {watch.name}()"
                )

    def remove(self, watch: Watch) -> None:
        self.run(f"DROP FUNCTION {watch.name} CASCADE")

    def fill_in(self, watch: Watch) -> None:
        self.run(
            f"UPDATE {OUTBOX} o SET old = (SELECT to_jsonb(c.*) FROM (SELECT {self._cells(watch)}) c)"
            f" || o.old::jsonb"
            f" FROM {self.quoted(watch.table)} t WHERE t.{self.quoted(watch.key)}::text = o.key"
            f" AND o.topic = {text(watch.topic)} AND o.part = {text(watch.table)}"
            f" AND NOT o.old::jsonb ?& ARRAY[{', '.join(map(text, watch.columns))}]"
        )

    def follow(self, rename: Rename) -> None:
        old, new = text(rename.old), text(rename.new)
        self.run(
            f"UPDATE {OUTBOX} SET old = old::jsonb || jsonb_build_object({new}, old -> {old})"
            f" WHERE part = {text(rename.table)} AND old -> {old} IS NOT NULL AND old -> {new} IS NULL"
        )

    def past_rows(self, watch: Watch, condition: str) -> str:
        return (
            f"SELECT {self.quoted(*watch.columns, prefix='t.')} FROM {OUTBOX} o,"
            f" json_populate_record(NULL::{self.quoted(watch.table)},"
            f" coalesce(o.old, json_build_object({text(watch.key)}, o.key))) t"
            f" WHERE o.topic = {text(watch.topic)} AND {condition}"
        )

    def set_locally(self, name: str, value: str) -> None:
        self.run("SELECT set_config(%s, %s, true)", name, value)

    def try_lock(self, topic: str) -> bool:
        return bool(self.run("SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))", f"{OUTBOX} {topic}")[0][0])

    def _copying(self, watch: Watch, schema: str, *, by_name: bool) -> str:
        def as_text(column: str) -> str:
            either = f"coalesce(automations_old.{self.quoted(column)}, automations_new.{self.quoted(column)})"
            return f"{either}::text" if by_name else f"({either} #>> '{{}}')"

        by_json = ", ".join(f"to_jsonb(t.*) -> {text(each)} AS {self.quoted(each)}" for each in watch.columns)
        identity = map(self.quoted, dict.fromkeys([watch.key, watch.record or watch.key]))
        parts = {
            "schema": schema,
            "outbox": OUTBOX,
            "image": "to_json(automations_old)" if by_name else "to_jsonb(automations_old) - automations_gone",
            "own": bool(watch.record),
            "topic": text(watch.topic),
            "table": text(watch.table),
            "key": as_text(watch.key),
            "record": as_text(watch.record or watch.key),
            "old_key": f"automations_old.{self.quoted(watch.key)}",
            "new_key": f"automations_new.{self.quoted(watch.key)}",
            "cells": self._cells(watch) if by_name else by_json,
            "same": " AND ".join(f"automations_old.{each}::text = automations_new.{each}::text" for each in identity),
        }
        cases = (
            f"WHEN '{name}' THEN {_COPY.format(**parts, old=old, new=new)}" for name, (_, old, new) in _ROWS.items()
        )
        return f"CASE TG_OP {' '.join(cases)} END CASE;"

    def _cells(self, watch: Watch) -> str:
        """An hstore goes as text, since its form in JSON cannot be read back."""
        fields = models_by_table()[watch.table]._meta.local_concrete_fields
        casts = {field.column: "::text" for field in fields if field.db_type(self.connection) == "hstore"}
        return ", ".join(f"t.{self.quoted(each)}{casts.get(each, '')} AS {self.quoted(each)}" for each in watch.columns)
