"""A copy of the listeners beside each outbox. Triggers read it, and write nothing while it has none for their model."""

import time
from collections import defaultdict
from typing import Any

from django.db import DEFAULT_DB_ALIAS

from automations.events.types import RECORD_PREFIX
from automations.models import Listener
from automations.records.outbox.databases import database, is_supported
from automations.records.outbox.dialect import LISTENERS, OUTBOX
from automations.records.outbox.entries import waiting_topics
from automations.records.outbox.watches import database_of, model_sources, topic_of

# In a second database, a copy is committed before its listener is.
COMMIT_SECONDS = 60


def databases() -> dict[str, str]:
    """By topic."""
    found = {topic_of(source): database_of(source) for source in model_sources()}
    return {topic: alias for topic, alias in found.items() if is_supported(alias)}


def note_saved(instance: Listener, **_: Any) -> None:
    if (alias := databases().get(instance.topic)) and database(alias).has_tables():
        _add(alias, instance.topic, instance.pk)


def note_deleted(instance: Listener, **_: Any) -> None:
    """Only where it is one transaction. In a second database a copy too many is harmless until the chore comes."""
    if databases().get(instance.topic) == DEFAULT_DB_ALIAS and database(DEFAULT_DB_ALIAS).has_tables():
        _remove(DEFAULT_DB_ALIAS, instance.topic, instance.pk)


def listened_to() -> dict[str, list[str]]:
    """The topics that have a listener, by database."""
    homes, found = databases(), defaultdict[str, list[str]](list)
    for topic in Listener.objects.filter(topic__in=homes).values_list("topic", flat=True).distinct():
        found[homes[topic]].append(topic)
    return found


def bring_in_step(alias: str) -> None:
    """With the last copy for a model go its entries, which nobody is left to hear."""
    if not (db := database(alias)).has_tables():
        return
    copies = {(topic, id): since for topic, id, since in db.run(f"SELECT topic, id, since FROM {LISTENERS}")}
    real = set(Listener.objects.filter(topic__startswith=RECORD_PREFIX).values_list("topic", "id"))
    homes = databases()
    for topic, id in real - copies.keys():
        if homes.get(topic) == alias:
            _add(alias, topic, id)
    for topic, id in copies.keys() - real:
        if alias == DEFAULT_DB_ALIAS or copies[topic, id] < time.time() - COMMIT_SECONDS:
            _remove(alias, topic, id)
    unheard = f"{OUTBOX} WHERE topic NOT IN (SELECT topic FROM {LISTENERS})"
    if db.run(f"SELECT 1 FROM {unheard} LIMIT 1"):  # asked first, as on SQLite a DELETE waits for every writer
        db.run(f"DELETE FROM {unheard}")


def _add(alias: str, topic: str, listener_id: int) -> None:
    database(alias).run(
        f"INSERT INTO {LISTENERS} VALUES (%s, %s, %s) ON CONFLICT DO NOTHING", topic, listener_id, time.time()
    )


def _remove(alias: str, topic: str, listener_id: int) -> None:
    database(alias).run(f"DELETE FROM {LISTENERS} WHERE topic = %s AND id = %s", topic, listener_id)


def seconds_waiting() -> float:
    """For how long the oldest write has been waiting to start its runs."""
    ages = (seconds for alias, topics in listened_to().items() for seconds in waiting_topics(alias, topics).values())
    return max(ages, default=0)
