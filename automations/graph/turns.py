"""The concurrency limit that a flow gets by itself if its runs read a state and then write it."""

from itertools import product

from automations.graph.file import Concurrency, FlowFile
from automations.references.templates import JsonTemplate
from automations.values import to_text


def taking_turns(file: FlowFile) -> FlowFile:
    """Two such runs at once would read the same cursor or count, and one's write would be lost."""
    pairs = product(_keys(file, "state.get"), _keys(file, "state.set"))
    if file.settings.concurrency or not (shared := {key for pair in pairs if _may_meet(*pair) for key in pair}):
        return file
    key = shared.pop()
    limit = Concurrency(key=key if not shared and _is_known_before_run(key) else "")
    return file.model_copy(update={"settings": file.settings.model_copy(update={"concurrency": limit})})


def _keys(file: FlowFile, node_type: str) -> set[str]:
    return {to_text(node.settings.get("key")) for node in file.nodes if node.type == node_type and not node.disabled}


def _may_meet(one: str, other: str) -> bool:
    """Two references may give the same text, as `$json.id` and `trigger.id` do, so only what precedes them counts."""
    pairs = ((one, other), (other, one))
    return one == other or any("{{" in a and b.startswith(a.partition("{{")[0]) for a, b in pairs)


def _is_known_before_run(key: str) -> bool:
    (template := JsonTemplate()).add("key", key)
    return not template.problems and {path.root for path in template.reads} == {"trigger"}
