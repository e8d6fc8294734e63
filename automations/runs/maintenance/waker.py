"""Queues the runs whose backoff or wait is over."""

from django.db.models import Q

from automations.models import Run
from automations.runs import transitions


def wake_due(*only: Q) -> int:
    return transitions.wake_due(Run.objects.filter(*only))
