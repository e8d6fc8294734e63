"""The inbox: plain forms, so that it works on any phone. Only a POST decides."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_deny
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods
from pydantic import BaseModel, Field

from automations import values
from automations.access import notifications
from automations.access.backends import User
from automations.approvals import deciding, reading
from automations.approvals.asking import NOTICE
from automations.approvals.deciding import Decision, Verdict
from automations.errors import Error, Invalid
from automations.graph.issues import parse
from automations.links import admin_link, link
from automations.models import Approval
from automations.outcome import Outcome
from automations.pages.cards import as_card, fitting, typed_edits
from automations.runs import clock

PAGE = 50
PAUSE_SECONDS = 300  # without a decision, after which the decided items give up their places
VERDICTS: dict[str, Verdict] = {"approve": "approved", "reject": "rejected"}


class Ids(BaseModel):
    ids: list[UUID] = Field(max_length=PAGE)


@never_cache
@xframe_options_deny
@csrf_protect
@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def inbox(request: HttpRequest) -> HttpResponse:
    done = problem = None
    if request.method == "POST":
        try:
            done = _act(request.user, request.POST)
        except Error as error:
            problem = str(error)
    page = _page(request)
    has_ticks = any(card["selected"] for card in page["cards"])
    is_comment_spent = done and not has_ticks and "selected" in request.POST
    page["comment"] = "" if is_comment_spent else request.POST.get("comment", "")
    if done:
        messages.success(request, done)
        # A redirect would lose what the user has prepared for other items.
        if not (has_ticks or page["comment"] or any(card["was_typed"] for card in page["cards"])):
            return redirect(request.get_full_path())
    return render(request, "automations/inbox.html", page | {"problem": problem}, status=400 if problem else 200)


def _page(request: HttpRequest) -> dict[str, Any]:
    user, decided = request.user, "decided" in request.GET
    mine = reading.list_approvals(user, status=reading.ANY_STATUS, mine=True)
    rows = waiting = reading.still_open(mine).order_by("id")
    since = None if decided else _deciding_since(request, mine)
    if decided:
        rows = mine.exclude(status="pending")
    elif since:
        # Decided items keep their places, or the next one would move under a finger that taps again.
        rows = mine.filter(Q(pk__in=waiting.values("pk")) | Q(decided_at__gte=since)).order_by("id")
    with suppress(ValueError):
        rows = rows.filter(**{"id__lt" if decided else "id__gt": UUID(request.GET.get("after", ""))})
    found = list(rows[: PAGE + 1])
    cards = list(fitting(as_card(reading.summary(row), request.POST, has_inputs=not decided) for row in found[:PAGE]))
    unread = notifications.inbox(user).filter(read_at=None).exclude(pk__in=notifications.about(user, NOTICE))
    query = request.GET.copy()
    query["since"] = str((since or clock.now()).timestamp())
    return {
        "query": query.urlencode(),
        "is_deciding": bool(since),
        "decided": decided,
        "cards": cards,
        "after": cards[-1]["id"] if len(found) > len(cards) else None,
        "count": None if decided else waiting.count(),
        "notices": unread[:20],
        "admin": admin_link(user, "automations_flow_changelist"),
        "sign_out": link("logout"),
    }


def _deciding_since(request: HttpRequest, mine: QuerySet[Approval]) -> datetime | None:
    """When the user opened the list on which they are now deciding."""
    with suppress(ValueError, OverflowError, OSError):
        since = datetime.fromtimestamp(float(request.GET.get("since", "")), UTC)
        if mine.filter(decided_at__gte=max(since, clock.after(-PAUSE_SECONDS))).exists():
            return since
    return None


def _act(user: User, form: QueryDict) -> str:
    if "dismiss" in form:
        notifications.mark_read(notifications.inbox(user))
        return _("The notifications are marked as read.")
    action, _space, one = str(form.get("action", "")).partition(" ")
    ticked = form.getlist("selected")
    ids = [one] if one else ticked
    if action not in VERDICTS or not ids:
        raise Invalid(_("Select something first."))
    verdict, decisions = VERDICTS[action], {}
    usual = Decision(comment=str(form.get("comment", "")))
    visible = reading.list_approvals(user, status=reading.ANY_STATUS).in_bulk(parse(Ids, {"ids": ids}).ids)
    for approval in map(reading.summary, visible.values()):
        edits = typed_edits(approval, form) if verdict == "approved" else {}
        shared = usual.comment if str(approval["id"]) in ticked else ""
        comment = form.get(f"{approval['id']}-comment") or shared
        decisions[approval["id"]] = Decision(edits=edits, comment=str(comment))
    alike = [approval_id for approval_id, decision in decisions.items() if decision == usual]
    outcome = deciding.decide_all(user, alike, verdict, usual.comment)
    for approval_id, decision in decisions.items():
        if decision != usual:
            outcome.attempt(approval_id, lambda each: deciding.decide(user, each, verdict, decisions[each]))
    _accept_repeats(user, outcome, verdict, decisions)
    if verdict == "approved":
        done = ngettext("%(count)s approved.", "%(count)s approved.", outcome.count) % {"count": outcome.count}
    else:
        done = ngettext("%(count)s rejected.", "%(count)s rejected.", outcome.count) % {"count": outcome.count}
    if outcome.refused:
        reasons = " ".join(str(each["error"]) for each in outcome.refused)
        raise Invalid(f"{done} {reasons}" if outcome.count else reasons)
    return done


def _accept_repeats(user: User, outcome: Outcome, verdict: Verdict, decisions: dict[UUID, Decision]) -> None:
    """The second request of a double tap finds its own decision made, which is no failure."""
    refused = Approval.objects.filter(pk__in=[str(each["id"]) for each in outcome.refused])
    repeats = {
        row.id
        for row in refused.filter(status=verdict, decided_by=user.get_username())
        if Decision(edits=values.decode(row.edits), comment=row.comment) == decisions[row.id]
    }
    outcome.count += len(repeats)
    outcome.refused = [each for each in outcome.refused if each["id"] not in repeats]
