"""Versions, compiled once per process."""

from dataclasses import dataclass
from functools import lru_cache
from uuid import UUID

from automations import values
from automations.conf import config
from automations.errors import Error
from automations.graph.compiler import compile_flow
from automations.graph.plan import Plan
from automations.models import Version
from automations.references.scope import Scope
from automations.runs import clock
from automations.values import Json


@dataclass
class Compiled:
    plan: Plan
    flow_id: UUID
    organization_id: object
    is_test: bool
    is_delivery: bool  # of an outgoing webhook
    # How many runs to claim at once, learnt from how long the last ones took.
    batch_size: int = 1

    def scope(self, run_id: UUID | None = None, actor_id: object = None) -> Scope:
        workflow = {"id": str(self.flow_id), "name": self.plan.file.name}
        execution = {"id": run_id and str(run_id), "actor": actor_id and values.copy(actor_id)}
        return Scope(config(), clock.now, workflow, execution, config().allow_env)

    def scope_before_run(self, payload: Json) -> Scope:
        scope = self.scope()
        scope.trigger, scope.item = payload, self.plan.trigger.type.passed_on(payload, None)
        return scope


@lru_cache(maxsize=2_048)
def compiled(version_id: UUID) -> Compiled:
    """Raises InvalidFlow if this process cannot run the version, as when a node type has been removed."""
    columns = ("document", "number", "flow", "flow__organization", "flow__subscription")
    document, number, flow_id, organization_id, subscription = Version.objects.values_list(*columns).get(pk=version_id)
    plan = compile_flow(values.decode(document), config())
    return Compiled(plan, flow_id, organization_id, is_test=number is None, is_delivery=subscription is not None)


def compiled_if_valid(version_id: UUID) -> Compiled | None:
    try:
        return compiled(version_id)
    except Error:
        return None
