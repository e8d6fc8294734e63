"""Which workers serve a flow: those that read its queue, and know all of its node types."""

import logging
from contextlib import suppress
from datetime import timedelta

from automations.conf import config
from automations.errors import Error
from automations.models import Run
from automations.runs import clock
from automations.runs.claims import Head
from automations.runs.plans import entrance
from automations.runs.process import process

logger = logging.getLogger(__name__)


def queue_of(head: Head) -> str:
    """Empty for the usual one, which also takes over from a queue that is no longer listed."""
    with suppress(Error):
        if config().queues and (queue := entrance(head.version_id).settings.queue) in config().queues:
            return str(queue)
    return ""


def is_left_to_others(head: Head) -> bool:
    """For a version that this process cannot run. If nobody else can either, it is time for its runs to fail."""
    if entrance(head.version_id).has_broken_type:
        return False
    if head.version_id not in process.unable_since:
        logger.warning("This worker cannot run flow %s, and leaves it to the others.", head.flow_id)
    since = process.unable_since.setdefault(head.version_id, clock.now())
    long_ago = clock.now() - timedelta(seconds=config().deploy_seconds)
    return since > long_ago or not Run.objects.ready().filter(flow=head.flow_id, queued_at__lt=long_ago).exists()
