"""What load balancers and monitoring ask."""

from django.contrib.auth.decorators import login_not_required
from django.db import Error as DatabaseFailure
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from automations.access.credentials import require_setting_secret
from automations.api.responses import refuse, respond
from automations.errors import Error
from automations.extras import require_extra
from automations.runs.monitoring import health


@transaction.non_atomic_requests
@login_not_required
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    """Late runs do not fail it, or a load balancer would turn away the webhooks that we could still store."""
    try:
        ticks = health.ticks_arrive()
    except DatabaseFailure:
        return respond({"database": False, "ticks": None}, 503)
    return respond({"database": True, "ticks": ticks})


@login_not_required
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    try:
        require_setting_secret(request.headers.get("authorization", ""), "metrics_secret")
        require_extra("metrics", "/metrics")
    except Error as error:
        return refuse(error)
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    return HttpResponse(generate_latest(health.Metrics()), CONTENT_TYPE_PLAIN_0_0_4)
