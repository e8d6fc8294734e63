"""The limit on a flow's pending runs, for callers who can be told to come back."""

from time import monotonic
from typing import NamedTuple
from uuid import UUID

from automations.conf import config
from automations.errors import BacklogFull
from automations.models import Run
from automations.models.runs import HELD_BACK, READY
from automations.runs.plans import Compiled

# Counting a long backlog for every request would cost more than the request. So a process counts again only
# when it has used its share of the room that it last saw, and trusts for a moment that a long one is still full.
SHARES = 16
TRUST_SECONDS = 1.0
LONG = 2_000


class _Seen(NamedTuple):
    until: float
    share: int
    full: bool


_seen: dict[UUID, _Seen] = {}


def require_room(version: Compiled) -> None:
    limit = min(version.settings.backlog_limit or config().max_backlog, config().max_backlog)
    seen = _seen.get(version.flow_id)
    if not seen or monotonic() > seen.until or not (seen.share or (seen.full and limit >= LONG)):
        room = limit - _count(version.flow_id, limit)
        seen = _Seen(monotonic() + TRUST_SECONDS, max(room // SHARES, 1), room <= 0)
    _seen[version.flow_id] = seen._replace(share=0 if seen.full else seen.share - 1)
    if seen.full:
        source = "its backlog_limit" if limit == version.settings.backlog_limit else "AUTOMATIONS_MAX_BACKLOG"
        raise BacklogFull(f"The flow has {limit:,} runs pending, which is the limit ({source}). Try again later.")


def _count(flow_id: UUID, most: int) -> int:
    return sum(Run.objects.filter(part, flow=flow_id).values("flow")[:most].count() for part in (READY, HELD_BACK))
