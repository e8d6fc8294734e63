"""Waiting, for a while, for a run's `http.respond` step."""

from collections.abc import Collection
from contextlib import closing
from uuid import UUID

from automations import values
from automations.conf import config
from automations.models import Step
from automations.runs.polling import watch
from automations.values import Json

RESPOND = "http.respond"


def wait_for_answer(run_id: UUID, nodes: Collection[str]) -> Json | None:
    """The step's output. None if the run ends without one, or will not have one in time."""
    answers = Step.objects.filter(run=run_id, node__in=nodes, status="succeeded").order_by("number")
    with closing(watch(run_id, config().respond_seconds)) as looks:
        for _ in looks:
            if output := answers.values_list("output", flat=True).first():
                return values.decode(output)
    return None
