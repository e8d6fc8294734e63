"""Queues the runs whose worker has stopped renewing their lease."""

import logging

from django.db.models import Q

from automations.models import Run
from automations.runs import transitions
from automations.runs.worker import leases

logger = logging.getLogger(__name__)


def rescue(*only: Q) -> int:
    # Not this process's own: on SQLite, one long write keeps the renewal waiting as long as it keeps us.
    count = transitions.rescue(Run.objects.filter(*only).exclude(lease__in=list(leases.live())))
    if count:
        logger.warning("%d runs lost their worker and are queued again.", count)
    return count
