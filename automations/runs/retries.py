"""Having a run that has ended go on, or start over. `control` has checked who asks."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any
from uuid import UUID

from automations.chunks import chunks
from automations.engine.calls import first_key, place_of
from automations.engine.records import Position
from automations.errors import Conflict, Denied
from automations.events.cause import Cause, caused_by
from automations.graph.order import reach
from automations.graph.plan import Plan
from automations.models import Run, Step
from automations.runs import files, history, transitions
from automations.runs.enqueue import Call, enqueue
from automations.runs.plans import Compiled, Target, compiled, compiled_if_valid, entrance
from automations.values import Json, decode


def go_on(run: Run, owner_id: Any, *, newest: bool) -> bool:
    """Whether it is queued. With `newest`, the runs that it has called move to their newest versions too."""
    version_id = newest_version(run, owner_id) if newest else run.version_id
    if version_id != run.version_id:
        _require_fit(run, version_id)
    version = compiled(version_id)
    changes = {"version": version_id, "owner": owner_id, "lane": version.key("concurrency", payload_for(run, version))}
    return bool(transitions.retry(Run.objects.filter(pk=run.id), on_newest=newest, **changes))


def replace(run: Run, target: Target, payload: Json, actor_id: Any, *, refuse_if_full: bool = False) -> UUID:
    """Start a run in this one's stead. Call it with the run locked.

    If a parent wants its result and it has none, the new run takes its place in the call.
    """
    old = Run.objects.filter(pk=run.id)
    if not (run.awaited and run.call and run.call_index is not None and run.status in ("failed", "cancelled")):
        new = enqueue(target, payload, "retry", actor_id=actor_id, refuse_if_full=refuse_if_full)
        old.update(successor=new)
        files.hand_over(run.id, new, payload)
        return new
    with caused_by(Cause(run_id=run.parent, root_id=run.root, depth=run.depth - 1)):
        call = Call(run.call, run.call_index, awaited=True)
        new = enqueue(target, payload, "retry", actor_id=actor_id, refuse_if_full=refuse_if_full, call=call)
    old.update(successor=new, call=None)
    return new


def newest_version(run: Run, owner_id: Any) -> UUID:
    flow = run.flow
    if run.version.number is None or flow.published_id is None:
        raise Conflict("A test has no newer version. Test the draft again.")
    if flow.archived:
        raise Conflict(f'"{flow}" has been archived.')
    if flow.owner_id != owner_id:
        raise Denied(f'"{flow}" has a new owner, whose versions must not run with the old one\'s rights.')
    return flow.published_id


def callers(run: Run) -> Iterator[Run]:
    """The run that wants this one's result, the one that wants that one's, and so on."""
    runs = Run.objects.only("parent", "awaited", "successor")
    while run.awaited and (parent := runs.filter(pk=run.parent).first() if run.parent else None):
        yield (run := parent)


def without_result(run_id: UUID) -> list[UUID]:
    """The runs that it has called and waited for, and theirs, as far as they have not succeeded."""
    found, generation = list[UUID](), [run_id]
    parts = Run.objects.awaited(), Run.objects.failed_calls().filter(awaited=True)
    while generation:
        children = (part.filter(parent__in=some) for some in chunks(generation) for part in parts)
        generation = [child for each in children for child in each.values_list("pk", flat=True)]
        found += generation
    return found


def has_called(run: Run) -> bool:
    """Whether the step at which it stands has started runs."""
    position = history.read_position(run.position)
    keys = [first_key(run.id, position.node, iteration) for iteration in position.iterations()]
    return bool(position.stages) or Run.objects.filter(call__in=keys, call__isnull=False).exists()


def unknown_call(run: Run) -> tuple[str, list[int]] | None:
    """The node and item at which the run stands, if its call went unanswered or its worker never came back from it."""
    position = history.read_position(run.position)
    for iteration in position.iterations():
        if call := position.calls.get(place_of(position.node, iteration)):
            if call.done:
                return None
            if call.is_unknown:
                return position.node, iteration
    if (run.lease or run.losses) and (version := compiled_if_valid(run.version_id)):
        for node, _ in version.plan.nodes():
            if node.name == position.node and node.type.effect == "external" and not position.stages:
                return node.name, position.iterations()[: node.depth + 1][-1]
    return None


def payload_for(run: Run, version: Compiled) -> Json:
    """The run's payload. One that never got past its trigger's filter has to now."""
    payload = decode(run.payload or Step.objects.values_list("output", flat=True).get(run=run.id, number=0))
    if run.started_at is None and run.status == "failed":
        if payload is None:
            raise Conflict("The run's trigger failed, so it has no payload.")
        if not version.hears(payload):
            raise Conflict("The trigger's filter turns the run's payload down.")
    return payload


def _require_fit(run: Run, version_id: UUID) -> None:
    """Going on in another version must not do again what the run has done."""
    if not run.position and entrance(run.version_id).issues:
        return  # it never began, as its version does not compile
    old, new = compiled(run.version_id).plan, compiled(version_id).plan
    if old.trigger.type is not new.trigger.type:
        raise Conflict("The newest version has another kind of trigger.")
    position = history.read_position(run.position)
    places = {node.name: (node.type, loops) for node, loops in new.nodes()}
    done = Step.objects.filter(run=run.id).exclude(status="skipped").exclude(fired="null")
    names = set(done.values_list("node", flat=True).distinct())
    # Under another name or in another loop, a call that may have gone through would get another idempotency key.
    names |= {decode(place)[0] for place, call in position.calls.items() if call.is_unknown}
    if unknown_call(run) or has_called(run):  # and the runs that a step has started are found by its key too
        names.add(position.node)
    for node, loops in old.nodes():
        harmless = node.name not in places and node.type.effect == "pure" and node.type.kind != "loop"
        if node.name in names and not harmless and places.get(node.name) != (node.type, loops):
            raise Conflict(f'"{node.name}" has run, but is renamed, moved or gone in the newest version.')
    _require_same_loops(run.id, position, old, new)


def _require_same_loops(run_id: UUID, position: Position, old: Plan, plan: Plan) -> None:
    """The position holds one open loop at each depth, so no other may start before it."""
    steps = history.live_steps(run_id, position) if position.count else []
    block = plan.top
    for depth in range(len(position.levels) - 1):
        recorded = {step.node: step for step in sorted(steps, key=attrgetter("number")) if len(step.iteration) == depth}
        loops = (node for node in block.nodes if node.type.kind == "loop")
        first = next(node for node in loops if node.name not in recorded or not recorded[node.name].settled)
        if first.name not in recorded or first.disabled:
            raise Conflict(f'The run is in the middle of a loop, and "{first.name}" is new or disabled.')
        if _edges_before(first.name, old) != _edges_before(first.name, plan):
            raise Conflict(f'The run is in the middle of "{first.name}", and the way there has changed.')
        block = first.body


def _edges_before(name: str, plan: Plan) -> set[tuple[str, str, str]]:
    sources = [(node.name, node) for node, _ in plan.nodes()] + [("", plan.trigger)]
    edges = {
        (source, output, to) for source, node in sources for output, all_to in node.targets.items() for to in all_to
    }
    parents: dict[str, set[str]] = {}
    for source, _, to in edges:
        parents.setdefault(to, set()).add(source)
    before = reach([name], parents)
    return {edge for edge in edges if edge[2] in before}
