"""JSON responses, and the status that each error gets."""

from collections.abc import Iterable
from tempfile import SpooledTemporaryFile

from django.http import FileResponse, HttpResponse, HttpResponseBase

from automations import values
from automations.errors import BacklogFull, Conflict, Denied, Error, NotFound, Unauthenticated, Unavailable
from automations.extras import MissingExtra
from automations.limits import MB
from automations.triggers.bodies import BodyTooLarge
from automations.triggers.http import MethodNotAllowed

_STATUSES = {
    Unauthenticated: 401,
    Denied: 403,
    NotFound: 404,
    MethodNotAllowed: 405,
    Conflict: 409,
    BodyTooLarge: 413,
    BacklogFull: 429,
    MissingExtra: 501,
    Unavailable: 503,
}
RETRY_AFTER_SECONDS = 10


def respond(data: object, status: int = 200) -> HttpResponse:
    body = values.encode(data).encode()
    return HttpResponse(body, "application/json", status, headers={"Content-Length": len(body)})


def respond_with_pieces(pieces: Iterable[str]) -> HttpResponseBase:
    """JSON text of any length. It is all read first, so that a slow client holds no database cursor."""
    file = SpooledTemporaryFile(MB)  # noqa: SIM115 (the response closes it)
    size = sum(file.write(piece.encode()) for piece in pieces)
    file.seek(0)
    if size > MB:
        return FileResponse(file, content_type="application/json")
    with file:
        return HttpResponse(file.read(), content_type="application/json")


def refuse(error: Error) -> HttpResponse:
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 400)
    response = respond(error.report(), status)
    if isinstance(error, Unauthenticated):
        response["WWW-Authenticate"] = "Bearer"
    if isinstance(error, MethodNotAllowed):
        response["Allow"] = ", ".join(error.allowed)
    if isinstance(error, BacklogFull):
        response["Retry-After"] = RETRY_AFTER_SECONDS
    return response
