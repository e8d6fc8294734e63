"""A flow's history."""

import difflib
import re
from collections.abc import Iterable, Iterator

from django.db.models import QuerySet

from automations import values
from automations.conf import config
from automations.errors import Invalid, NotFound
from automations.graph.compiler import compile_flow
from automations.graph.file import canonical
from automations.models import Draft, Flow, Version
from automations.runs import clock
from automations.triggers.schedules import ScheduleSettings
from automations.values import Json


def history(flow: Flow) -> QuerySet[Version]:
    return flow.versions.exclude(number=None).select_related("author").defer("document").order_by("-number")


def summary(version: Version) -> dict[str, Json]:
    author = version.author and version.author.get_username()
    return {"version": version.number, "author": author, "created_at": version.created_at}


def find_version(flow: Flow, number: int) -> Version:
    version = flow.versions.filter(number=number).first() if 0 < number < 2**31 else None
    if version is None:
        raise NotFound(f'"{flow}" has no version {number}.')
    return version


def diff(flow: Flow, old: int | None = None, new: int | None = None) -> str:
    """A unified diff: by default, from the published version to the draft. Where nodes are drawn does not count."""
    before = flow.published
    if old is not None:
        before = find_version(flow, old) if old else None  # 0 is before the first
    after = None if new is None else find_version(flow, new)
    texts = (before.document if before else "{}", after.document if after else flow.draft)
    return _diff(texts, (str(before or "Nothing"), str(after or f"Draft, revision {flow.revision}")))


def diff_to_earlier(flow: Flow, earlier: Draft) -> str:
    """What restoring an earlier draft would change."""
    return _diff((flow.draft, earlier.document), (f"Draft, revision {flow.revision}", str(earlier)))


def diff_of_merge(flow: Flow, sent: Json) -> str:
    """What a merge has added to the file that was sent."""
    return _diff((values.encode(sent), flow.draft), ("Yours", f"Draft, revision {flow.revision}"))


def _diff(texts: tuple[str, str], labels: tuple[str, str]) -> str:
    old_lines, new_lines = (values.pretty(_without_layout(values.decode(text))).split("\n") for text in texts)
    return "\n".join(_with_node_names(difflib.unified_diff(old_lines, new_lines, *labels, lineterm=""), new_lines))


def _with_node_names(diff: Iterable[str], lines: list[str]) -> Iterator[str]:
    """Each hunk's heading names the node in which it begins, as git names the function."""
    nodes = [""]
    for line in lines:
        if found := re.fullmatch(r' {6}"name": (".*"),?', line):
            nodes.append(f" {found[1]}")
        else:
            nodes.append("" if line.startswith("    }") else nodes[-1])
    for line in diff:
        hunk = re.match(r"@@ \S+ \+(\d+)", line)
        yield line + nodes[min(int(hunk[1]) + 2, len(lines))] if hunk else line


def _without_layout(document: Json) -> Json:
    for node in document.get("nodes", ()):
        node.pop("position", None)
    return canonical(document)


def next_times(document: Json, count: int) -> list[str]:
    """When a flow file's schedule would fire, in its own time zone."""
    settings = compile_flow(document, config()).trigger_settings
    if not isinstance(settings, ScheduleSettings):
        raise Invalid("The flow's trigger is no schedule.")
    return settings.next_times(clock.now(), count)
