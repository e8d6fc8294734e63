"""Plain Django views for callers that are no users: the REST framework would add nothing here but time."""

from http import HTTPStatus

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
from automations.triggers import cors, receiving
from automations.triggers.answers import wait_for_answer


@transaction.non_atomic_requests  # a run that is to answer must be committed before the request ends
@csrf_exempt
@login_not_required
def receive(request: HttpRequest, path: str) -> HttpResponse:
    origins: list[str] = []
    try:
        with tracing.span("webhook", tracing.traceparent(request.headers)):
            hook = receiving.find(path)
            origins = hook.origins
            outcome = receiving.receive(request, hook)
    except InvalidFlow:
        # The flow's issues are not the sender's business.
        response = refuse(Unavailable("The flow at this address cannot run at present."))
    except Error as error:
        response = refuse(error)
    else:
        response = _answer(outcome) if isinstance(outcome, receiving.Received) else outcome
    # Neither a flow's page nor an echoed challenge may run scripts on the origin of admin.
    response["Content-Security-Policy"], response["X-Content-Type-Options"] = "sandbox", "nosniff"
    cors.allow(origins, request, response)
    return response


def _answer(received: receiving.Received) -> HttpResponse:
    run_id, status, responders = received
    named = {"x-run-id": str(run_id)} if run_id else {}
    if run_id and responders:
        answer, has_succeeded = wait_for_answer(run_id, responders)
        if answer:
            return HttpResponse(answer["body"].encode(), status=answer["status"], headers=answer["headers"] | named)
        if not has_succeeded:
            status = HTTPStatus.ACCEPTED  # so that the caller can tell it from the answer that it waited for
    if status in (HTTPStatus.NO_CONTENT, HTTPStatus.RESET_CONTENT):
        return HttpResponse(status=status, content_type="text/plain", headers=named)
    return respond({"run_id": run_id}, status)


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
