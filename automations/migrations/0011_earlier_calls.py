"""Notes in each run that can go on what its last call came to. The earlier release kept only the error's words."""

import json
import re
from functools import lru_cache
from hashlib import sha256
from typing import Any

from django.db import migrations
from pydantic_core import to_json

SENDING = re.compile(r"email\.send|x\.post|\w+\.send_message|github\.(create_\w+|update_issue|comment)")
NO_CONNECTION = r"Connection refused|Name or service|name resolution|No route|unreachable|certificate"
NO_ANSWER = r"HTTP 5(?!03)\d\d |did not answer within|No answer came|closed the connection"
LOST = re.compile(rf"{NO_ANSWER}|Cannot reach (?!.*({NO_CONNECTION}))")
REFUSED = re.compile(rf"HTTP (4\d\d|503) |{NO_CONNECTION}")


def fill(apps: Any, editor: Any) -> None:
    runs, steps, versions = (
        apps.get_model("automations", name).objects.using(editor.connection.alias)
        for name in ("Run", "Step", "Version")
    )

    @lru_cache(maxsize=256)
    def types(version_id: Any) -> dict[str, str]:
        text = versions.values_list("document", flat=True).get(pk=version_id)
        return {node["name"]: node["type"] for node in json.loads(text)["nodes"]}

    may_go_on = runs.filter(status__in=["pending", "running", "waiting", "failed", "cancelled"]).exclude(position="")
    for run_id in list(may_go_on.values_list("pk", flat=True)):
        run = runs.only("status", "attempt", "position", "version", "error_code").get(pk=run_id)
        position = json.loads(run.position) | {"attempt": run.attempt}
        last = steps.filter(run=run_id, number=position["count"] - 1, status="failed", fired="null").first()
        if last and last.input != "null" and (kind := types(run.version_id).get(last.node)):
            attempts = steps.filter(run=run_id, node=last.node, iteration=last.iteration, status="failed")
            call = _call(kind, last.input, list(attempts.values_list("error", flat=True)))
            if call:
                place = to_json([last.node, json.loads(last.iteration)]).decode()
                position["calls"] = {place: call | {"by_hand_from": run.attempt + 1}}
            if call and call["unanswered"] and run.error_code == "failed":
                run.error_code = "outcome-unknown"
        runs.filter(pk=run_id).update(position=json.dumps(position), error_code=run.error_code)


def _call(kind: str, given: str, errors: list[str]) -> dict[str, Any] | None:
    """None unless the node changes something outside."""
    settings = json.loads(given)
    changes = {
        "http.request": str(settings.get("method")).upper() in ("POST", "PATCH"),
        "sql.query": settings.get("read_only") is False,
    }
    if not changes.get(kind, SENDING.fullmatch(kind)):
        return None
    return {
        "request": sha256(given.encode()).hexdigest()[:32],
        "changes": True,
        "unanswered": any(map(LOST.search, errors)),
        "keeps_key": not all(map(REFUSED.search, errors)),
    }


class Migration(migrations.Migration):
    dependencies = [("automations", "0010_calls_and_problems")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
