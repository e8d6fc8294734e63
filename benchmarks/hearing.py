"""What a listening flow costs a write, beside the same write to a table that is not exposed.

Usage: python -m benchmarks.hearing [--sqlite]
"""

import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.db import connection
from django.db.models import F

import automations
from benchmarks.ours import set_up_site
from devtools.building import flow, node
from devtools.servers import Postgres, Redis

SAVES, ROWS, UPDATES = 1_000, 100_000, 3


def _seconds(act: Callable[[], object]) -> float:
    started = perf_counter()
    act()
    return perf_counter() - started


def main() -> None:
    from django.contrib.auth.models import User

    from automations.access.rules import choose_organization
    from automations.flows.editing import import_flow
    from automations.flows.publishing import set_enabled
    from automations.models import Run
    from automations.triggers.relay import relay
    from benchmarks.bench_nodes.models import HeardOrder, PlainOrder

    user = User.objects.get()
    models: list[Any] = [PlainOrder, HeardOrder]
    for model in models:
        model.objects.bulk_create(model(customer=number % 1_000) for number in range(ROWS))
    fields = ["id", "customer", "status", "total", "placed_at"]
    automations.expose(HeardOrder, fields=fields, visible=lambda user, rows: rows.filter(customer__gte=0))
    call_command("migrate", verbosity=0)
    document = flow(node("in", "trigger.record", model=HeardOrder._meta.label))
    listener = import_flow(user, document, choose_organization(user), publish=True).flow

    def save(model: Any, number: int) -> float:
        order = model.objects.get(pk=number + 1)
        order.total += 1
        return _seconds(order.save)

    def update(model: Any, number: int) -> float:
        connection.cursor().execute("VACUUM" + " ANALYZE" * (connection.vendor == "postgresql"))
        return _seconds(lambda: model.objects.update(total=F("total") + 1))

    def hear() -> None:
        while relay():
            pass

    print("| Median | Not exposed | Exposed | Ratio | Turned into runs |\n|---|---|---|---|---|")
    for enabled, label in [(False, "no flow listens"), (True, "one flow listens")]:
        set_enabled(user, listener, enabled)
        for name, write, times in [("`save()`", save, SAVES), (f"`update()` of {ROWS:,} rows", update, UPDATES)]:
            with automations.acting_as(user):
                pairs = [[write(model, number) for model in models] for number in range(times)]
            plain, heard = (median(each) * 1000 for each in zip(*pairs, strict=True))
            before, took = Run.objects.count(), _seconds(hear)
            runs = Run.objects.filter(actor=user).count() - before
            assert runs == enabled * times * (ROWS if write is update else 1), runs
            rate = f"{runs / took:,.0f}/s" if enabled else ""
            print(f"| {name}, {label} | {plain:,.2f} ms | {heard:,.2f} ms | {heard / plain:.1f} | {rate} |", flush=True)


if __name__ == "__main__":
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if "--sqlite" in sys.argv:
            set_up_site("", "", folder)
        else:
            set_up_site(stack.enter_context(Postgres()).create("hearing"), stack.enter_context(Redis()).url(), folder)
        with connection.schema_editor() as editor:
            for each in apps.get_app_config("bench_nodes").get_models():
                editor.create_model(each)
        main()
