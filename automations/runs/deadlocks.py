"""Finding lanes whose places are all held by runs that wait, through their children, for a place in the same lane."""

from uuid import UUID

from automations.chunks import chunks
from automations.models import Run

_FIELDS = ("status", "lane", "admitted", "queued_at", "depth", "created_at", "parent")


def awaited_by_all_holders(lane: str) -> UUID | None:
    """Follow the lane's holders down to the runs that they wait for. If all of those are stuck in a line, return
    the deepest one that is in this lane's line.
    """
    seen_lanes, seen, in_line = {lane}, set[UUID](), list[Run]()
    frontier = _holders(lane)
    while frontier:
        seen.update(run.id for run in frontier)
        parked = [run for run in frontier if run.lane and not run.admitted and not run.queued_at]
        callers = {run.id for run in frontier} - {run.id for run in parked}
        awaited = Run.objects.awaited().only(*_FIELDS)
        frontier = [child for some in chunks(callers) for child in awaited.filter(parent__in=some)]
        if callers - {child.parent for child in frontier}:
            return None  # one waits for no other run
        in_line += [run for run in parked if run.lane == lane]
        for other in {run.lane for run in parked} - seen_lanes:
            seen_lanes.add(other)
            if not (holders := _holders(other)):
                return None  # its line is being called up
            frontier += holders
        frontier = [run for run in frontier if run.id not in seen]
    return min(in_line, key=lambda run: (-run.depth, run.created_at, run.id)).id if in_line else None


def _holders(lane: str) -> list[Run]:
    return list(Run.objects.in_lane(lane).filter(admitted__in=[True]).only(*_FIELDS))
