"""Waiting, for a while, for a run's `http.respond` step."""

from collections.abc import Collection
from contextlib import closing
from typing import NamedTuple
from uuid import UUID

from automations import values
from automations.conf import config
from automations.models import Run, Step
from automations.runs.polling import watch
from automations.values import Json

RESPOND = "http.respond"


class Waited(NamedTuple):
    answer: Json | None  # the step's output
    has_succeeded: bool = False  # the run, without an answer


def wait_for_answer(run_id: UUID, nodes: Collection[str]) -> Waited:
    answers = Step.objects.filter(run=run_id, node__in=nodes, status="succeeded").order_by("number")

    def look(status: str | None) -> Waited:
        output = answers.values_list("output", flat=True).first()
        return Waited(values.decode(output) if output else None, status in ("succeeded", "succeeded_with_errors"))

    seen = None
    with closing(watch(run_id, config().respond_seconds)) as runs:
        for run in runs:
            if (seen := look(run.status)).answer:
                break
    # Even a caller who cannot be held gets an answer that is there, as for a repeat.
    return seen or look(Run.objects.filter(pk=run_id).values_list("status", flat=True).first())
