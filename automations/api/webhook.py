"""A plain Django view: the REST framework would add nothing here but time."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from automations.api.responses import refuse, respond
from automations.errors import Error
from automations.graph.issues import InvalidFlow
from automations.triggers import http


@csrf_exempt
@login_not_required
def receive(request: HttpRequest, path: str) -> HttpResponse:
    try:
        return respond({"run_id": http.receive(request, path)}, 202)
    except InvalidFlow:
        # Not the sender's fault, so it should try again, and the issues are not its business.
        return respond({"error": "The flow at this address cannot run at present.", "code": "unavailable"}, 503)
    except Error as error:
        return refuse(error)
