"""Why a published flow cannot work, in sentences. Pages, commands, the chore and publishing all ask here."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from time import monotonic
from typing import NamedTuple
from uuid import UUID

from django.utils.text import Truncator

from automations import values
from automations.access import rules
from automations.chunks import chunks
from automations.conf import config
from automations.flows import bindings
from automations.flows.checking import Checker
from automations.flows.needs import Callee, Needed, Permission, needs_of, to_hear
from automations.graph.compiler import compile_flow
from automations.graph.issues import LONGEST_MESSAGE, InvalidFlow, Issue, Issues
from automations.graph.order import reach
from automations.models import Diagnosis, Flow, Subscription, Version
from automations.runs import plans

MOST = 20  # sentences for one flow
BATCH = 100
LIST_SECONDS = 1.0
# What a version needs never changes, but whether it compiles may depend on data.
REREAD_SECONDS, MOST_HELD = 600, 20_000
_ONLY_HERE = ("unknown-type", "missing-extra")


class _Reading(NamedTuple):
    """All that is kept of a version: whole plans of 10,000 flows would crowd out those that run."""

    good_until: float
    needs: Sequence[Needed] = ()
    errors: Sequence[Issue] = ()
    has_queue: bool = False


_readings: dict[UUID, _Reading] = {}
forget = _readings.clear


def of_each(flows: Sequence[Flow]) -> dict[UUID, list[str]]:
    """Empty if healthy or unpublished. Those that there is no time to check have what the chore last found."""
    found, ends = {}, monotonic() + LIST_SECONDS
    for flow, sentences in check(flows):
        found[flow.id] = sentences
        if monotonic() > ends:
            break
    for some in chunks(flow.id for flow in flows if flow.id not in found):
        found |= {flow_id: [] for flow_id in some} | last_found(some)
    return found


def last_found(flow_ids: Collection[UUID]) -> dict[UUID, list[str]]:
    rows = Diagnosis.objects.filter(flow__in=flow_ids).values_list("flow", "problems")
    return {flow_id: values.decode(text) for flow_id, text in rows}


def check(flows: Sequence[Flow], *, in_worker: bool = False) -> Iterator[tuple[Flow, list[str]]]:
    """Lazily, so that a caller can stop when its time is up.

    A worker may lack the node types of a flow that has a queue of its own, and `in_worker` allows for that.
    """
    checker = Checker()
    for start in range(0, len(flows), BATCH):
        batch = flows[start : start + BATCH]
        deliveries = _deliveries(batch)
        # The flow of an outgoing webhook that was deleted stays, for its runs.
        in_use = (
            flow for flow in batch if not flow.archived and (flow.kind == Flow.Kind.FLOW or flow.id in deliveries)
        )
        published = {flow.id: flow.published_id for flow in in_use if flow.published_id}
        versions = Version.objects.filter(pk__in=published.values())
        calls = {pk: values.decode(text) for pk, text in versions.values_list("pk", "calls")}
        checker.load_callees(flow_id for each in calls.values() for flow_id in each.values())
        checker.load_owners(flow for flow in batch if flow.id in published)
        held = {pk: each for pk in calls if (each := _readings.get(pk)) and each.good_until > monotonic()}
        texts = dict(Version.objects.filter(pk__in=calls.keys() - held.keys()).values_list("pk", "document"))
        for flow in batch:
            if (pk := published.get(flow.id)) and (pk in held or pk in texts):
                reading = held.get(pk) or _read(pk, texts[pk], calls[pk])
                excused = _ONLY_HERE if in_worker and reading.has_queue else ()
                errors = [issue for issue in reading.errors if issue.code not in excused]
                yield flow, _sentences([*checker.unmet(flow, deliveries.get(flow.id, reading.needs)), *errors])
            else:
                yield flow, []


def require_none(flow: Flow, needs: Sequence[Needed], along_with: Collection[UUID]) -> None:
    """At publishing. The flow may call itself, those `along_with` it, and drafts that wait for it in turn."""
    callees = [need.id for _, need in needs if isinstance(need, Callee) and need.id]
    checker = Checker({flow.id, *along_with, *_in_a_circle(flow, set(map(UUID, callees)) - set(along_with))})
    checker.load_callees(callees)
    if unmet := list(checker.unmet(flow, needs)):
        raise type(unmet[0])(f'"{flow}" cannot be published. {" ".join(_sentences(unmet))}')


def _in_a_circle(flow: Flow, callees: set[UUID]) -> set[UUID]:
    """The unpublished flows whose drafts lead back to this one. Of such a circle, one has to be published first."""
    callers, seen, due = defaultdict[str, set[str]](set), {flow.id}, callees - {flow.id}
    while due:
        seen |= due
        drafts, due = Flow.objects.live().filter(pk__in=due, published=None, revision__gt=0), set()
        for draft in drafts:
            for called in filter(None, bindings.bind(draft, values.decode(draft.draft), None).values()):
                callers[called].add(str(draft.id))
                due |= {UUID(called)} - seen
    return set(map(UUID, reach([str(flow.id)], callers)))


def _read(version_id: UUID, text: str, calls: bindings.Bindings) -> _Reading:
    try:
        with plans.compiling():
            plan = compile_flow(values.decode(text), config(), warnings := Issues())
            reading = _Reading(monotonic() + REREAD_SECONDS, needs_of(plan, warnings, calls))
    except InvalidFlow as error:
        has_queue = bool(plans.entrance(version_id).settings.queue)
        reading = _Reading(monotonic() + plans.BROKEN_SECONDS, (), error.issues.errors[: MOST + 1], has_queue)
    if len(_readings) >= MOST_HELD:
        forget()
    _readings[version_id] = reading
    return reading


def _deliveries(flows: Sequence[Flow]) -> dict[UUID, list[Needed]]:
    """The needs of those that are outgoing webhooks."""
    ids = [flow.id for flow in flows if flow.kind == Flow.Kind.SUBSCRIPTION]
    may_subscribe = Needed("", Permission(rules.SUBSCRIBE))
    return {
        flow_id: [may_subscribe, *(Needed("", need) for topic in values.decode(events) for need in to_hear(topic))]
        for flow_id, events in Subscription.objects.filter(pk__in=ids).values_list("flow", "events")
    }


def _sentences(problems: Iterable[object]) -> list[str]:
    unique = list(dict.fromkeys(Truncator(str(each)).chars(LONGEST_MESSAGE) for each in problems))
    return unique if len(unique) <= MOST else [*unique[:MOST], "There are more problems."]
