"""Links the runs and notifications that earlier releases stored to their records, so that erasing finds them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import chain, islice
from typing import Any

from django.apps import apps as installed
from django.conf import settings
from django.db import migrations
from django.db.models import Q

RECORD_NODE = re.compile(r"record\.(get|find|create|update|upsert|delete)|user\.\w+")
RUN_PAGE = re.compile(r"/run/([0-9a-f-]{36})/")

# A run, its root, a model, and then either an id or a list's ids.
Link = tuple[Any, Any, str, str, str]


def fill(apps: Any, editor: Any) -> None:
    def rows(name: str) -> Any:
        return apps.get_model("automations", name).objects.using(editor.connection.alias)

    links = rows("RecordLink")
    found = chain(_in_payloads(rows("Run"), rows("Step")), _in_steps(rows))
    while some := dict.fromkeys(islice(found, 1_000)):
        links.bulk_create(
            links.model(run=run, root=root or run, model=_stored(model.lower()), record=id, listed=listed)
            for run, root, model, id, listed in some
        )
    _name_runs_in_notices(rows)


def _stored(id: Any) -> str:
    text = id if isinstance(id, str) else json.dumps(id, separators=(",", ":"), ensure_ascii=False)
    return text if re.fullmatch(r"[^\x00-\x1f]{1,200}", text) else sha256(text.encode()).hexdigest()


def _in_payloads(runs: Any, steps: Any) -> Iterator[Link]:
    def shaped(column: str) -> Q:
        return Q(**{f"{column}__startswith": '{"model":'}) | Q(**{f"{column}__startswith": '{"type":"record.'})

    waiting = runs.filter(shaped("payload")).values_list("pk", "root", "payload")
    begun = steps.filter(shaped("output"), number=0).values_list("run", "run__root", "output")
    for run, root, text in chain(waiting.iterator(200), begun.iterator(200)):
        payload = json.loads(text)
        match payload.get("data", payload):  # an outgoing webhook wraps it
            case {"model": str(model), "id": int() | str() | list() as id, "record": dict()}:
                yield run, root, model, _stored(id), ""


def _in_steps(rows: Any) -> Iterator[Link]:
    types: dict[Any, dict[tuple[Any, str], str]] = defaultdict(dict)  # by flow, and then by version and node
    for version, flow, text in rows("Version").values_list("pk", "flow", "document").iterator(50):
        for node in json.loads(text)["nodes"]:
            if RECORD_NODE.fullmatch(node["type"]) or node["type"] == "notification.send":
                types[flow][version, node["name"]] = node["type"]
    for flow, known in types.items():
        steps = rows("Step").filter(run__flow=flow, node__in={name for _, name in known}).exclude(status="skipped")
        columns = ("run", "run__root", "run__version", "node", "input", "output")
        for run, root, version, name, *texts in steps.values_list(*columns).iterator(50):
            given, output = (each if isinstance(each, dict) else {} for each in map(json.loads, texts))
            kind, id = known.get((version, name), ""), output.get("id", given.get("id"))
            model = settings.AUTH_USER_MODEL if kind.startswith("user.") else given.get("model")
            if kind == "notification.send" and isinstance(id, int):
                rows("Notification").filter(pk=id).update(run=run, root=root or run)
            elif kind == "record.find" and isinstance(model, str) and isinstance(output.get("records"), list):
                if output["records"]:
                    yield run, root, model, "", _listed(model, output["records"])
            elif kind and isinstance(model, str) and id is not None:
                yield run, root, model, _stored(id), ""


def _listed(model: str, records: list[Any]) -> str:
    """A list has ids only if the key is exposed. Otherwise it counts as holding any record of the model."""
    key = "id"
    with suppress(LookupError, ValueError):
        key = installed.get_model(model)._meta.pk.name
    if not all(isinstance(record, dict) and key in record for record in records):
        return "*"
    return "\n".join(["", *(_stored(record[key]) for record in records), ""])


def _name_runs_in_notices(rows: Any) -> None:
    """That of a failure quotes its run's error, and that of an approval the review's title."""
    notices = rows("Notification").filter(Q(topic__startswith="failure:") | Q(topic__startswith="approval:"))
    for pk, topic, text, link in list(notices.values_list("pk", "topic", "text", "link")):
        kind, flow, _ = topic.split(":", 2)
        runs, start = rows("Run").filter(flow=flow), text.removesuffix("…")
        if kind == "approval":
            runs = runs.filter(pk__in=rows("Review").filter(title__startswith=start).values("run"))
        elif page := RUN_PAGE.search(link):
            runs = runs.filter(pk=page[1])
        else:
            runs = runs.filter(status="failed", error__startswith=json.dumps(start, ensure_ascii=False)[:-1])
        for run, root in runs.order_by("pk").values_list("pk", "root")[:1]:
            notices.filter(pk=pk).update(run=run, root=root or run)


def empty(apps: Any, editor: Any) -> None:
    apps.get_model("automations", "RecordLink").objects.using(editor.connection.alias).all().delete()


class Migration(migrations.Migration):
    dependencies = [("automations", "0012_records_and_keys")]

    operations = [migrations.RunPython(fill, empty)]
