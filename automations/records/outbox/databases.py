"""The databases that can have an outbox."""

from django.db import connections

from automations.records.outbox.dialect import Dialect
from automations.records.outbox.postgresql import PostgreSQL
from automations.records.outbox.sqlite import SQLite

DIALECTS: dict[str, type[Dialect]] = {"postgresql": PostgreSQL, "sqlite": SQLite}


def is_supported(alias: str) -> bool:
    return connections[alias].vendor in DIALECTS


def database(alias: str) -> Dialect:
    return DIALECTS[connections[alias].vendor](connections[alias])
