from collections.abc import Callable, Iterator, Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import dateformat, timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext

from automations.admin.base import ScopedAdmin
from automations.admin.formats import duration, whole
from automations.approvals.reading import list_approvals
from automations.links import link
from automations.models import Run
from automations.runs import clock
from automations.runs.monitoring.overview import Period, overview

# How many bars, and how many hours to each.
SPANS = {"24 hours": (24, 1), "7 days": (28, 6), "30 days": (30, 24)}
SPAN_NAMES = [gettext_lazy("24 hours"), gettext_lazy("7 days"), gettext_lazy("30 days")]


class OverviewAdmin(ScopedAdmin):
    def get_urls(self) -> list[Any]:
        return super().get_urls()[:1]  # only the list's

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        span = request.GET.get("span", "")
        span = span if span in SPANS else next(iter(SPANS))
        made = overview(request.user, *SPANS[span])
        charts = [
            _chart(_("Runs"), made.periods, whole, succeeded="succeeded", cancelled="cancelled", failed="failed"),
            _chart(_("Failures"), made.periods, whole, failed="failed"),
            _chart(_("Mean duration of those that succeeded"), made.periods, duration, running="mean_seconds"),
        ]
        return self.render(
            request,
            "overview",
            _("Overview"),
            made=made,
            spans=list(zip(SPANS, SPAN_NAMES, strict=True)),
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
    legend = {colour: Run.Status(colour).label for colour in figures} if len(figures) > 1 else {}
    bars = []
    for period in periods:
        amounts = {colour: getattr(period, name) for colour, name in figures.items()}
        when = dateformat.format(timezone.localtime(period.start), pgettext("a format of the date filter", "M d, H:i"))
        texts = (f"{legend[colour]} {show(amount)}" if legend else show(amount) for colour, amount in amounts.items())
        bars.append({"when": when, "text": ", ".join(texts), "parts": list(_stacked(amounts, top))})
    return {"title": title, "top": top and show(top), "bars": bars, "legend": legend}


def _stacked(amounts: dict[str, float], top: float) -> Iterator[tuple[str, str, str]]:
    """Each part's colour, upper edge and height, in percent and as text, which no language's decimal comma changes."""
    edge = 100.0
    for colour, amount in amounts.items():
        if amount:
            height = max(100 * amount / top, 2)  # so that one failure among thousands shows
            edge -= height
            yield colour, f"{max(edge, 0):.2f}", f"{height:.2f}"
