from collections.abc import Callable, Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from automations.admin.base import ScopedAdmin
from automations.admin.formats import duration
from automations.approvals.reading import list_approvals
from automations.links import link
from automations.runs import clock
from automations.runs.monitoring.overview import Period, overview

# How many bars, and how many hours to each.
SPANS = {"24 hours": (24, 1), "7 days": (28, 6), "30 days": (30, 24)}


class OverviewAdmin(ScopedAdmin):
    def get_urls(self) -> list[Any]:
        return super().get_urls()[:1]  # only the list's

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        span = request.GET.get("span", "")
        span = span if span in SPANS else next(iter(SPANS))
        made = overview(request.user, *SPANS[span])
        number = "{:,.0f}".format
        charts = [
            _chart("Runs", made.periods, number, succeeded="succeeded", cancelled="cancelled", failed="failed"),
            _chart("Failures", made.periods, number, failed="failed"),
            _chart("Mean duration of those that succeeded", made.periods, duration, running="mean_seconds"),
        ]
        return self.render(
            request,
            "overview",
            "Overview",
            made=made,
            spans=list(SPANS),
            span=span,
            charts=charts,
            mean=made.total.succeeded and duration(made.total.mean_seconds),
            oldest=made.oldest_ready and duration((clock.now() - made.oldest_ready).total_seconds()),
            approvals=list_approvals(request.user, mine=True).count(),
            inbox=link("automations:inbox"),
            runs=self.url("run_changelist"),
        )


def _chart(title: str, periods: Sequence[Period], show: Callable[[float], str], **figures: str) -> dict[str, Any]:
    """`figures` goes from a colour's name to the figure that is drawn in it."""
    top = max(sum(getattr(period, name) for name in figures.values()) for period in periods)
    legend = list(figures) if len(figures) > 1 else []
    bars = []
    for period in periods:
        amounts = {colour: getattr(period, name) for colour, name in figures.items()}
        when = f"{timezone.localtime(period.start):%b %d, %H:%M}"
        text = ", ".join(f"{show(amount)} {colour}" if legend else show(amount) for colour, amount in amounts.items())
        parts = [(colour, f"{100 * amount / top:.2f}") for colour, amount in amounts.items() if amount]
        bars.append({"when": when, "text": text, "parts": parts})
    return {"title": title, "top": top and show(top), "bars": bars, "legend": legend}
