"""The events that tell of a run's beginning and end."""

from uuid import UUID

from automations.events.bus import Event, publish
from automations.models import Flow


def announce(name: str, run_id: UUID, flow_id: UUID, status: str) -> None:
    payload = {"run_id": str(run_id), "flow_id": str(flow_id), "status": status}
    organization_id = Flow.objects.values_list("organization", flat=True).get(pk=flow_id)
    publish(Event(name, payload, organization_id, actor=None))
