"""What differs between a run and its replay."""

from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import islice, pairwise, zip_longest

from automations import values
from automations.engine.records import Failed, Outcome, Step, Succeeded, latest
from automations.graph.plan import Plan
from automations.models import Run
from automations.references.templates import JsonTemplate
from automations.replay.walking import Place, Rehearsal, same
from automations.values import Json

Difference = dict[str, Json]

KINDS = {
    "filtered": "would not start",
    "trigger": "was started by another trigger than the draft's",
    "order": "would run after a node that it ran before",
    "branch": "would take another branch",
    "changed": "would be given another input",
    "new": "would run, and did not before",
    "dropped": "would no longer run",
    "unknown": "has no recorded answer, so the replay stops here",
    "fails": "would fail",
    "fixed": "would no longer fail",
    "output": "would have another output",
}
MOST_CHANGES = 20
LONGEST_VALUE = 2_000
_ABSENT: Json = object()


def differences(
    run: Run, effects: Collection[str], steps: Mapping[Place, Step], replay: Rehearsal, outcome: Outcome
) -> Iterator[Difference]:
    """`effects` names the nodes that had one in the run's own version."""
    before = replay.recorded
    after = latest(list(replay.steps.values()))
    for place, step in after.items():
        was = before.get(place)
        if was and _decides(was) and _decides(step) and was.fired != step.fired:
            yield difference("branch", place, before=was.fired, after=step.fired)
    for place, given in replay.calls.items():
        was = before.get(place)
        if not (was and _ran(was)):
            yield difference("new", place, after=_brief(values.decode(given)))
        elif was.input != "null" and not same(was.input, given):
            yield difference("changed", place, changes=_changes(was.settings, values.decode(given)))
    if replay.unknown:
        yield difference("unknown", replay.unknown)
        return

    both = [place for place in replay.calls if place[0] in effects and place in before and _ran(before[place])]
    if swapped := next((b for a, b in pairwise(both) if before[a].number > before[b].number), None):
        yield difference("order", swapped)
    for place, was in steps.items():
        has_pages = (was.node, (*was.iteration, 0)) in steps  # and they are its calls
        if was.node in effects and _ran(was) and not has_pages and not (place in replay.reached and place in before):
            yield difference("dropped", place, before=_brief(was.settings))
    error = values.decode(run.error)
    if isinstance(outcome, Failed) and outcome.error != error:
        text = "would still fail, with another error" if error else KINDS["fails"]
        yield difference("fails", before=_brief(error), after=_brief(outcome.error), text=text)
    elif isinstance(outcome, Succeeded) and error:
        yield difference("fixed", before=_brief(error))
    elif isinstance(outcome, Succeeded) and not same(run.output, values.encode(outcome.output)):
        yield difference("output", changes=_changes(values.decode(run.output), outcome.output))


def other_secrets(old: Plan, draft: Plan, called: Collection[Place]) -> Iterator[Difference]:
    """Recorded inputs cannot show this, as every secret is masked alike."""
    before, after = _secrets_named(old), _secrets_named(draft)
    for place in called:
        name = place[0]
        if before.get(name) and after.get(name) and before[name] != after[name]:
            yield difference("changed", place, changes=_changes(before[name], after[name]))


@lru_cache(maxsize=8)
def _secrets_named(plan: Plan) -> dict[str, dict[str, str]]:
    """By node and setting."""
    named: dict[str, dict[str, str]] = {}
    for node in plan.file.nodes:
        for key, value in node.settings.items():
            (template := JsonTemplate()).add(key, value)
            if names := {f"secrets.{path.keys[0]}" for path in template.reads if path.root == "secrets" and path.keys}:
                named.setdefault(node.name, {})[key] = ", ".join(sorted(names))
    return named


def difference(kind: str, place: Place | None = None, **details: Json) -> Difference:
    node, iteration = place or (None, ())
    return {"kind": kind, "text": KINDS[kind], "node": node, "iteration": iteration, **details}


def _ran(step: Step) -> bool:
    return step.status != "skipped"


def _decides(step: Step) -> bool:
    return _ran(step) and step.settled


def _changes(before: Json, after: Json) -> list[dict[str, Json]]:
    return list(islice(_compare(before, after, []), MOST_CHANGES))


def _compare(before: Json, after: Json, path: list[str]) -> Iterator[dict[str, Json]]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _compare(before.get(key, _ABSENT), after.get(key, _ABSENT), [*path, key])
    elif isinstance(before, list) and isinstance(after, list):
        for index, pair in enumerate(zip_longest(before, after, fillvalue=_ABSENT)):
            yield from _compare(*pair, [*path, str(index)])
    elif before != after or type(before) is not type(after):
        sides = {"before": before, "after": after}
        yield {"path": ".".join(path), **{side: _brief(each) for side, each in sides.items() if each is not _ABSENT}}


def _brief(value: Json) -> Json:
    text = values.to_text(value)
    return value if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}... ({len(text):,} characters)"
