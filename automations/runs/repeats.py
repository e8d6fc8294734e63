"""What starting runs over would do a second time."""

from collections import Counter
from functools import cache
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Coalesce

from automations import values
from automations.access import rules
from automations.access.backends import User
from automations.graph.registry import NODE_TYPES
from automations.models import Run, Step, Version
from automations.runs.reading import find_run


class Repeat(NamedTuple):
    flow: str
    node: str
    type: str
    done: int  # steps that succeeded
    tried: int  # steps that failed or were cut short, and may have acted first


def of_run(user: User, run_id: UUID | str) -> list[Repeat]:
    return of_runs(user, Run.objects.filter(pk=find_run(rules.runs(user) | rules.runs_to_drive(user), run_id).id))


def of_runs(user: User, runs: QuerySet[Run]) -> list[Repeat]:
    """The nodes with an effect that have run in them, and in the runs that they led to which the user may see."""
    ids, roots = runs.values("pk"), runs.values(top=Coalesce("root", "pk"))
    led_to = rules.runs(user).filter(Q(root__in=ids) | Q(parent__in=ids), root__in=roots)
    acting = cache(_acting_nodes)
    counts: dict[tuple[str, str, str], Counter[bool]] = {}
    for some in (ids, led_to.exclude(pk__in=ids).values("pk")):
        steps = Step.objects.filter(run__in=some).exclude(status="skipped")
        groups = steps.values_list("run__flow__name", "run__version", "node", "status").annotate(count=Count("*"))
        for flow, version_id, node, status, count in groups.order_by("run__flow__name", "node"):
            if kind := acting(version_id).get(node):
                counts.setdefault((flow, node, kind), Counter())[status == "succeeded"] += count
    return [Repeat(*key, done=each[True], tried=each[False]) for key, each in counts.items()]


def _acting_nodes(version_id: UUID) -> dict[str, str]:
    """Each one's type. A type that is gone counts, as nothing says that it had no effect."""
    nodes = values.decode(Version.objects.values_list("document", flat=True).get(pk=version_id))["nodes"]
    return {
        node["name"]: node["type"]
        for node in nodes
        if not (kind := NODE_TYPES.get(node["type"])) or (kind.effect != "pure" and kind.kind != "trigger")
    }
