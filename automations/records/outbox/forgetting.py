"""Dropping the writes to one record that have yet to become runs."""

from collections.abc import Collection

from automations.records.outbox.databases import database, is_supported
from automations.records.outbox.dialect import OUTBOX
from automations.records.outbox.watches import database_of, model_sources, topic_of


def forget_writes(models: Collection[str], id: object) -> None:
    """If a worker is turning them into runs just now, this waits until those are committed."""
    for source in model_sources():
        if source.name in models and is_supported(alias := database_of(source)) and database(alias).has_tables():
            db, key = database(alias), source.model._meta.pk
            as_stored = str(key.get_db_prep_value(key.to_python(id), db.connection))
            db.run(f"DELETE FROM {OUTBOX} WHERE record = %s AND own AND topic || '' = %s", as_stored, topic_of(source))
