"""The inbox: plain forms, so that it works on any phone. Only a POST decides."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_deny
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods
from pydantic import BaseModel, Field

from automations.access import notifications
from automations.access.backends import User
from automations.approvals import deciding, reading
from automations.approvals.asking import NOTICE
from automations.approvals.deciding import Decision, Verdict
from automations.errors import Error, Invalid
from automations.graph.issues import parse
from automations.links import admin_link, link
from automations.pages.cards import as_card, fitting, typed_edits

PAGE = 50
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
    if done:
        messages.success(request, done)
        if not any(card["was_typed"] for card in page["cards"]):  # which a redirect would lose
            return redirect(request.get_full_path())
    return render(request, "automations/inbox.html", page | {"problem": problem}, status=400 if problem else 200)


def _page(request: HttpRequest) -> dict[str, Any]:
    user, decided = request.user, "decided" in request.GET
    mine = reading.list_approvals(user, status=reading.ANY_STATUS if decided else "pending", mine=True)
    rows = mine.exclude(status="pending") if decided else mine.order_by("id")
    with suppress(ValueError):
        rows = rows.filter(**{"id__lt" if decided else "id__gt": UUID(request.GET.get("after", ""))})
    found = list(rows[: PAGE + 1])
    cards = list(fitting(as_card(reading.summary(row), request.POST) for row in found[:PAGE]))
    unread = notifications.inbox(user).filter(read_at=None).exclude(pk__in=notifications.about(user, NOTICE))
    return {
        "decided": decided,
        "cards": cards,
        "after": cards[-1]["id"] if len(found) > len(cards) else None,
        "count": None if decided else mine.count(),
        "notices": unread[:20],
        "admin": admin_link(user, "automations_flow_changelist"),
        "sign_out": link("logout"),
    }


def _act(user: User, form: QueryDict) -> str:
    if "dismiss" in form:
        notifications.mark_read(notifications.inbox(user))
        return _("The notifications are marked as read.")
    action, _space, one = str(form.get("action", "")).partition(" ")
    ids = [one] if one else form.getlist("selected")
    if action not in VERDICTS or not ids:
        raise Invalid(_("Select something first."))
    verdict, decisions = VERDICTS[action], {}
    visible = reading.list_approvals(user, status=reading.ANY_STATUS).in_bulk(parse(Ids, {"ids": ids}).ids)
    for approval in map(reading.summary, visible.values()):
        edits = typed_edits(approval, form) if verdict == "approved" else {}
        comment = form.get(f"{approval['id']}-comment") or form.get("comment", "")
        decisions[approval["id"]] = Decision(edits=edits, comment=str(comment))
    usual = Decision(comment=str(form.get("comment", "")))
    alike = [approval_id for approval_id, decision in decisions.items() if decision == usual]
    outcome = deciding.decide_all(user, alike, verdict, usual.comment)
    for approval_id, decision in decisions.items():
        if decision != usual:
            outcome.attempt(approval_id, lambda each: deciding.decide(user, each, verdict, decisions[each]))
    if verdict == "approved":
        done = ngettext("%(count)s approved.", "%(count)s approved.", outcome.count) % {"count": outcome.count}
    else:
        done = ngettext("%(count)s rejected.", "%(count)s rejected.", outcome.count) % {"count": outcome.count}
    if outcome.refused:
        reasons = " ".join(str(each["error"]) for each in outcome.refused)
        raise Invalid(f"{done} {reasons}" if outcome.count else reasons)
    return done
