"""What is allowed, but probably not meant."""

from collections.abc import Sequence
from itertools import islice

from automations.errors import suggestion
from automations.graph.inference import Shapes
from automations.graph.issues import MOST_OF_A_KIND, Issues
from automations.graph.nesting import ITEM_FIELDS, PAGED_FIELDS, RESULT_FIELDS, Nesting
from automations.graph.order import reach
from automations.graph.wiring import ERROR, Wiring


def warn(wiring: Wiring, nesting: Nesting, issues: Issues) -> None:
    if wiring.triggers:
        pulls = {name: {read.node for read in reads} & nesting.pulled for name, reads in wiring.reads.items()}
        used = reach(reach(wiring.triggers, wiring.children()), pulls)
        for name in wiring.specs:
            if name not in used:
                issues.add("unreachable", name, "No path leads here from the trigger, so the node never runs.")
    shapes = Shapes(wiring)
    mistakes = ((name, mistake) for name in wiring.specs for mistake in shapes.mistakes(name))
    for name, mistake in islice(mistakes, MOST_OF_A_KIND + 1):
        issues.add("unknown-field", name, mistake)
    for name, reads in wiring.reads.items():
        for other, field in reads:
            fields = _fields(wiring, other, from_inside=other in nesting.loops_around[name])
            # A step that fails has these in place of its own, and `code` only if its outcome is unknown.
            failure = (ERROR, "code") if other in wiring.types and wiring.types[other].effect != "pure" else (ERROR,)
            if fields is not None and field not in (*fields, *failure, None):
                hint = suggestion(str(field), fields)
                issues.add("unknown-field", name, f'"{other}" has no field "{field}".{hint}')


def _fields(wiring: Wiring, name: str, *, from_inside: bool) -> Sequence[str] | None:
    if wiring.is_loop(name):
        after = PAGED_FIELDS if wiring.types[name].is_paged else RESULT_FIELDS
        return ITEM_FIELDS if from_inside else after
    result = wiring.types[name].result if name in wiring.types else None
    if result is None or result.model_config.get("extra") == "allow":
        return None
    fields = [info.serialization_alias or key for key, info in result.model_fields.items()]
    return [*fields, *result.model_computed_fields]
