"""Whether a run that has ended can go on, or start over, in a given version."""

from operator import attrgetter
from uuid import UUID

from automations.engine.records import Position
from automations.errors import Conflict
from automations.graph.order import reach
from automations.graph.plan import Plan
from automations.models import Run, Step
from automations.runs import history
from automations.runs.plans import Compiled, compiled
from automations.values import Json, decode


def payload_for(run: Run, version: Compiled) -> Json:
    """The run's payload. One that never got past its trigger's filter has to now."""
    payload = decode(run.payload or Step.objects.values_list("output", flat=True).get(run=run.id, number=0))
    if run.started_at is None and run.status == "failed":
        if payload is None:
            raise Conflict("The run's trigger failed, so it has no payload.")
        if not version.hears(payload):
            raise Conflict("The trigger's filter turns the run's payload down.")
    return payload


def require_fit(run: Run, version_id: UUID) -> None:
    """Going on in another version must not do again what the run has done."""
    old, new = compiled(run.version_id).plan, compiled(version_id).plan
    if old.trigger.type is not new.trigger.type:
        raise Conflict("The newest version has another kind of trigger.")
    position = history.read_position(run.position)
    places = {node.name: (node.type, loops) for node, loops in new.nodes()}
    done = Step.objects.filter(run=run.id).exclude(status="skipped").exclude(fired="null")
    names = set(done.values_list("node", flat=True).distinct())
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
