import os
import time

import urllib3
from celery.signals import after_task_publish
from django.db import connection
from pydantic import BaseModel

import automations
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
    body = {**settings.model_dump(), "worker": os.environ["CHAOS_WORKER"], "clock": time.time()}
    _http.request("POST", f"{os.environ['CHAOS_LEDGER']}/database", json=body)
    return settings
