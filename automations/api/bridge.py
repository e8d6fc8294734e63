"""What the browser extension talks to. Its token opens nothing else."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe
from pydantic import BaseModel

from automations.access.credentials import bearer
from automations.api.responses import refuse, respond
from automations.browser import bridge, pairing
from automations.errors import Error
from automations.graph.issues import parse
from automations.triggers import bodies

# Any origin, so that the extension needs no right to any host. No cookie counts here.
_CROSS_ORIGIN = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "authorization, content-type",
    "Access-Control-Max-Age": "7200",
}


def _for_extension(function: Callable[[HttpRequest, str], object]) -> Callable[[HttpRequest], HttpResponse]:
    @transaction.non_atomic_requests  # a worker must see an answer before the request ends
    @csrf_exempt
    @login_not_required
    @require_http_methods(["POST", "OPTIONS"])
    def view(request: HttpRequest) -> HttpResponse:
        try:
            credential = request.headers.get("authorization", "")
            response = respond(function(request, bearer(credential)) if request.method == "POST" else None)
        except Error as error:
            response = refuse(error)
        for name, value in _CROSS_ORIGIN.items():
            response[name] = value
        return response

    return view


@_for_extension
def pair(request: HttpRequest, code: str) -> object:
    paired, token = pairing.accept(code)
    return {"token": token, "user": paired.user.get_username()}


class Poll(BaseModel):
    answer: bridge.Answer | None = None


@_for_extension
def poll(request: HttpRequest, token: str) -> object:
    paired = pairing.identify(token)
    sent = parse(Poll, bodies.parse_json(bodies.read(request)))
    return {"command": bridge.exchange(paired, sent.answer)}


@login_not_required
@require_safe
def extension(request: HttpRequest) -> HttpResponse:
    packed = BytesIO()
    with ZipFile(packed, "w", strict_timestamps=False) as archive:
        for file in sorted(Path(bridge.__file__).with_name("extension").iterdir()):
            archive.write(file, f"automations-bridge/{file.name}")
    return HttpResponse(packed.getvalue(), content_type="application/zip")
