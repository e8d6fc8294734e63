"""A run laid over the graph of its version."""

from uuid import UUID

from django.db.models import Count

from automations import values
from automations.access import rules
from automations.access.backends import User
from automations.designing.outline import outputs, wiring_of
from automations.models import Run, Step
from automations.runs import reading, unknown
from automations.values import Json

# Not the settings, as seeing how a run went is no right to read its flow.
_SHAPE = ("name", "type", "position", "disabled", "on_error")


def run_map(user: User, run_id: UUID | str) -> dict[str, Json]:
    run = reading.record(user, run_id, most_steps=0)
    text, owner_id = Run.objects.values_list("version__document", "owner").get(pk=run["id"])
    document = values.decode(text)
    is_stopped = run["status"] in ("failed", "cancelled") and not run["successor"]
    return {
        "run": {name: value for name, value in run.items() if name not in ("steps", "trigger", "output")},
        "graph": {
            "name": document["name"],
            "nodes": [{key: node[key] for key in _SHAPE if key in node} for node in document["nodes"]],
            "edges": document.get("edges", []),
        },
        "outputs": outputs(wiring_of(document)),
        "nodes": _by_node(run),
        "unknown": unknown.unknown_calls(user, run["id"]) if is_stopped else [],
        "may": _may(user, run) | {"give_output": unknown.may_give_output(user, owner_id)},
    }


def _may(user: User, run: Json) -> dict[str, bool]:
    permitted = {
        "see_data": rules.runs_with_data(user),
        "cancel": rules.runs_to_cancel(user),
        "drive": rules.runs_to_drive(user).filter(successor=None),
        "inherit": rules.runs_to_inherit(user).filter(successor=None),
    }
    may = {name: runs.filter(pk=run["id"]).exists() for name, runs in permitted.items()}
    return may | {"see_flow": rules.flows(user).filter(pk=run["flow"]).exists()}


def _by_node(run: Json) -> dict[str, Json]:
    nodes: dict[str, Json] = {}
    groups = Step.objects.filter(run=run["id"]).values_list("node", "status", "fired").annotate(count=Count("*"))
    for name, stored, fired, count in groups:
        node = nodes.setdefault(name, {"counts": {}, "fired": []})
        status = reading.step_status(stored, run["status"])
        node["counts"][status] = node["counts"].get(status, 0) + count
        if stored != "waiting":
            node["fired"] += values.decode(fired) or []
    return nodes
