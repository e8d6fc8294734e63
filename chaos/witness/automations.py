import os
import time
from collections.abc import Callable
from typing import Any

import urllib3
from celery.signals import after_task_publish
from django.db import connection
from django.db.backends.signals import connection_created
from django.db.models import F
from django.dispatch import receiver
from pydantic import BaseModel

import automations
from chaos.ledger import RELAY
from chaos.witness.models import Counter
from chaos.witness.unfencing import unfence

if os.environ.get("CHAOS_UNFENCED"):
    unfence()

_http = urllib3.PoolManager(maxsize=16, retries=False, timeout=60)


@after_task_publish.connect(sender="automations.tick")
def _log_tick(**_: object) -> None:
    """So that the harness knows when a beat has come up."""
    os.write(2, b"Sent a tick.\n")  # Celery takes over sys.stderr


class Entry(BaseModel):
    n: int
    step: str


@automations.node("chaos.write", effect="database")
def write(ctx: automations.Context, settings: Entry) -> Entry:
    """Add a row to the ledger's table, and call the ledger before the commit, so that a fault can strike there."""
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO chaos_entry (n, step) VALUES (%s, %s)", [settings.n, settings.step])
    _visit("database", settings)
    return settings


class Row(BaseModel):
    id: int


automations.expose(Counter, fields=["id", "count"])


@automations.node("chaos.count", effect="database")
def count(ctx: automations.Context, settings: Row) -> Row:
    """Add one to a counter, which a flow hears."""
    Counter.objects.filter(pk=settings.id).update(count=F("count") + 1)
    return settings


@receiver(connection_created)
def _watch_the_relay(connection: Any, **_: object) -> None:
    if _report_taking not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _report_taking)


def _report_taking(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
    result = execute(sql, *rest)
    if sql.startswith("DELETE FROM automations_outbox ") and sql.endswith("RETURNING id"):
        _visit("outbox", Entry(n=0, step=RELAY))
    return result


def _visit(effect: str, entry: Entry) -> None:
    body = {**entry.model_dump(), "worker": os.environ["CHAOS_WORKER"], "clock": time.time()}
    _http.request("POST", f"{os.environ['CHAOS_LEDGER']}/{effect}", json=body)
