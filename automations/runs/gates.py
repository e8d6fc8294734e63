"""What a flow's settings may put between a claimed run and its first step."""

from datetime import timedelta

from automations.models import Run
from automations.runs import changes, clock, lanes, pacing
from automations.runs.changes import Change
from automations.runs.claims import Claim
from automations.runs.database import write_turn
from automations.runs.plans import Compiled


def hold_back(claim: Claim, version: Compiled) -> Change | None:
    """None if the run may start."""
    settings, is_new = version.settings, claim.attempt == 1 and not claim.position
    if settings.debounce and is_new and (newer := _newer_in_burst(claim, settings.debounce.seconds)):
        return changes.refused(claim, f"Debounced: run {newer} came after it.", "cancelled")
    if claim.lane and not claim.admitted:
        if is_new and settings.concurrency and settings.concurrency.when_full == "drop":
            if not lanes.enter_at_once(claim):
                return changes.refused(claim, lanes.DROPPED, "cancelled")
        elif not lanes.enter(claim):
            return changes.set_aside(claim)
    # Last, so that what is counted is when runs really start.
    if settings.rate_limit and not version.is_test and (held := pacing.hold_back(claim, settings.rate_limit)):
        return held
    if settings.rate_limit or settings.timeout_seconds:
        with write_turn():
            claim.row().update(
                cleared=True, deadline=settings.timeout_seconds and clock.after(settings.timeout_seconds)
            )
    return None


def _newer_in_burst(claim: Claim, seconds: float) -> Run | None:
    """Decided here and not at the insert, where requests would wait for each other's locks."""
    burst, came = Run.objects.values_list("burst", "created_at").get(pk=claim.id)
    same = Run.objects.filter(burst=burst, burst__gt="", created_at__range=(came, came + timedelta(seconds=seconds)))
    return same.exclude(created_at=came, pk__lte=claim.id).only("pk").order_by("created_at").first()
