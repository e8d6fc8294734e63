"""Replaying a flow's last runs."""

from collections import Counter
from collections.abc import Callable, Iterator
from time import monotonic
from uuid import UUID

from automations import values
from automations.access import rules
from automations.access.backends import User
from automations.conf import config
from automations.engine.records import Paused, latest
from automations.errors import Error
from automations.graph.compiler import compile_flow
from automations.graph.plan import Plan
from automations.models import Flow, Run
from automations.replay.comparing import Difference, difference, differences, other_secrets
from automations.replay.walking import Rehearsal
from automations.runs import history
from automations.runs.plans import Compiled, compiled_if_valid
from automations.values import Json

MOST_RUNS = 10_000
MOST_DIFFERENCES = 50
_BY_HAND = ("manual", "call", "failure", "retry")


class _OutOfTime(Exception):
    pass


def replay(user: User, flow: Flow, document: Json = None, *, last: int = 100, seconds: float | None = None) -> Json:
    """The newest real runs whose data the user may see, through `document` or else the draft."""
    rules.require_edit(user, flow)
    plan = compile_flow(values.decode(flow.draft) if document is None else document, config())
    draft = Compiled(plan, flow.id, flow.organization_id, is_test=True, is_delivery=False, pins={})
    ends = monotonic() + (config().replay_seconds if seconds is None else seconds)
    past = rules.runs_with_data(user).filter(flow=flow, version__number__isnull=False, payload="")
    past = past.filter(status__in=["succeeded", "succeeded_with_errors", "failed"]).order_by("-id")
    ids = list(past.values_list("id", flat=True)[:last])
    replayed, passed_over, differing, kinds = 0, 0, [], Counter[str]()
    for run in _still_finished(ids):
        try:
            found = _replay_one(user, flow, draft, run, lambda: monotonic() > ends)
        except _OutOfTime:
            break
        if found is None:
            passed_over += 1
            continue
        replayed += 1
        kinds.update({each["kind"] for each in found})
        if found:
            shown = {"differences": found[:MOST_DIFFERENCES], "difference_count": len(found)}
            differing.append({"run": run.id, "status": run.status, "created_at": run.created_at, **shown})
    return {
        "found": len(ids) - passed_over,
        "replayed": replayed,
        "same": replayed - len(differing),
        "different": len(differing),
        "kinds": dict(kinds),
        "runs": differing,
    }


def _still_finished(ids: list[UUID]) -> Iterator[Run]:
    """One at a time, as each may be large. Meanwhile, some may be retried or pruned."""
    for run_id in ids:
        yield from Run.objects.filter(pk=run_id).exclude(finished_at=None)


def _replay_one(
    user: User, flow: Flow, draft: Compiled, run: Run, out_of_time: Callable[[], bool]
) -> list[Difference] | None:
    """None for a run that was ended from outside, whose record does not say how it would have gone on."""
    steps = history.all_steps(run.id)
    last_node = history.read_position(run.position).node
    if run.status == "failed" and not values.decode(run.error).startswith(f"{last_node}: "):
        return None
    if out_of_time():
        raise _OutOfTime
    try:
        if run.origin not in _BY_HAND and not draft.hears(steps[0].value, run.created_at):
            return [difference("filtered")]
    except Error as error:
        return [difference("fails", before=values.decode(run.error), after=f"{draft.plan.trigger.name}: {error}")]
    old, before = compiled_if_valid(run.version_id), latest(steps)
    # What another type of node answered is no answer for this one.
    types = {node.name: node.type for node in old.plan.file.nodes} if old else {}
    retyped = {node.name for node in draft.plan.file.nodes if types.get(node.name, node.type) != node.type}
    answers = {place: step for place, step in before.items() if step.node not in retyped}
    rehearsal = Rehearsal(draft.plan, draft.scope(run.id, run.actor_id), answers, user, flow.organization, out_of_time)
    outcome = rehearsal.walk(steps[0])
    if isinstance(outcome, Paused) and not rehearsal.unknown:
        raise _OutOfTime
    effects = {node.name for node, _ in old.plan.nodes() if node.type.effect != "pure"} if old else set()
    found = list(differences(run, effects, before, rehearsal, outcome))
    if old:
        found += other_secrets(old.plan, draft.plan, [place for place in rehearsal.calls if place in answers])
    if old and run.origin not in _BY_HAND and _listens_to(old.plan) != _listens_to(draft.plan):
        found.insert(0, difference("trigger"))
    return found


def _listens_to(plan: Plan) -> object:
    settings = next(node.settings for node in plan.file.nodes if node.name == plan.trigger.name)
    return plan.trigger.type.name, {key: value for key, value in settings.items() if key != "when"}
