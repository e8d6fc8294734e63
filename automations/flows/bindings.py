"""Which flow each name in a version means. It is fixed when the version is made, so that a rename redirects no call."""

from collections import Counter
from contextlib import suppress

from automations import values
from automations.errors import Conflict, NotFound
from automations.graph.picked import Place, places
from automations.graph.registry import NODE_TYPES
from automations.models import Flow, Version
from automations.models.flows import called
from automations.values import Json

# From a name to a flow's id. None where no flow had the name.
Bindings = dict[str, str | None]


def bind(flow: Flow, document: Json, before: Version | None) -> Bindings:
    """A name that the version `before` has bound keeps its meaning, whoever has that name now."""
    names = names_in(document)
    if not names:
        return {}
    kept: Bindings = values.decode(before.calls) if before else {}
    earlier = names_in(values.decode(before.document)) if before and kept else Counter()
    bound = {}
    for name, uses in names.items():
        holder = _holder(flow, name)
        bound[name] = kept.get(name) or holder
        if holder not in (None, bound[name]) and uses > earlier[name] > 0:
            raise Conflict(
                f'In this flow, "{name}" has meant a flow that no longer has that name, and another has it now.'
                f" Write the id of the one that you mean: {bound[name]} for the first, or {holder} for the other."
            )
    return bound


def names_in(document: Json) -> Counter[str]:
    """How many places name each flow. A node counts once."""
    return Counter(name for some in _places(document) for name in dict.fromkeys(str(at[key]) for at, key in some))


def _places(document: Json) -> list[list[Place]]:
    """Where the flow's settings, and each node, name flows. The file need not be valid."""
    settings = document.get("settings", {})
    found: list[list[Place]] = [[(settings, "failure_flow")]] if settings.get("failure_flow") else []
    for node in document["nodes"]:
        with suppress(Exception):  # a node type that is missing or broken, which validation reports
            found.append(places(NODE_TYPES[node["type"]], node.get("settings", {}), "flow"))
    return found


def with_current_names(document: Json, version: Version | None, *, of_drafts: bool = False) -> Json:
    """Changes a file to name the flows that `version` is bound to as they are called now, so that it means the same
    to a reader and in another installation.
    """
    calls: Bindings = values.decode(version.calls) if version else {}
    rows = Flow.objects.live().filter(pk__in=filter(None, calls.values())).values_list("pk", "name", "draft_name")
    now = {str(pk): (of_drafts and draft_name) or name for pk, name, draft_name in rows}
    renamed = {}
    for name, pk in calls.items():
        if pk in now and pk and name not in (pk, now[pk]):
            renamed[name] = now[pk] if calls.get(now[pk], pk) == pk else pk  # its new name may be bound to another
    found = [place for some in _places(document) for place in some] if renamed else []
    for holder, key, name in [(holder, key, str(holder[key])) for holder, key in found]:
        if name in renamed:
            holder[key] = renamed[name]
    return document


def _holder(flow: Flow, name: str) -> str | None:
    if "\0" in name:
        return None
    flows = Flow.objects.live().filter(organization=flow.organization_id)
    rows = flows.filter(called(name)).values_list("pk", "name") or flows.holding(name).values_list("pk", "name")
    found = {str(pk): held for pk, held in rows}
    # An id goes before a name that looks like it.
    return min(found, key=lambda pk: found[pk] == name, default=None)


def gone(name: str, *, is_archived: bool) -> NotFound:
    if is_archived:
        return NotFound(f'The flow "{name}" has been archived. To run another that now has its name, write its id.')
    return NotFound(f'There is no flow "{name}".')
