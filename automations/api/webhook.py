"""Plain Django views for callers that are no users: the REST framework would add nothing here but time."""

from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from automations.access.credentials import require_setting_secret
from automations.api.responses import refuse, respond
from automations.errors import Error, Unavailable
from automations.graph.issues import InvalidFlow
from automations.runs.maintenance.chores import do_chores
from automations.runs.monitoring import tracing
from automations.runs.worker.notifier import wake
from automations.triggers import http
from automations.triggers.answers import wait_for_answer


@transaction.non_atomic_requests  # a run that is to answer must be committed before the request ends
@csrf_exempt
@login_not_required
def receive(request: HttpRequest, path: str) -> HttpResponse:
    try:
        with tracing.span("webhook", tracing.traceparent(request.headers)):
            run_id, responders = http.receive(request, path)
    except InvalidFlow:
        # The flow's issues are not the sender's business.
        return refuse(Unavailable("The flow at this address cannot run at present."))
    except Error as error:
        return refuse(error)
    if not (run_id and responders and (answer := wait_for_answer(run_id, responders))):
        return respond({"run_id": run_id}, 202)
    # A flow's page must not be able to run scripts on the origin of admin.
    safety = {"content-security-policy": "sandbox", "x-content-type-options": "nosniff", "x-run-id": str(run_id)}
    return HttpResponse(answer["body"].encode(), status=answer["status"], headers=answer["headers"] | safety)


@transaction.non_atomic_requests
@csrf_exempt
@login_not_required
@require_POST
def cron_tick(request: HttpRequest) -> HttpResponse:
    """Does what beat's tick does, for a project that has no beat or wants a second line."""
    try:
        require_setting_secret(request.headers.get("authorization", ""), "cron_secret")
    except Error as error:
        return refuse(error)
    count = do_chores(unless_done_within=0)
    wake(regardless=True)
    return respond({"due": count})
