"""What a request to a webhook does."""

import re
from typing import NamedTuple
from uuid import UUID

from django.http import HttpRequest, HttpResponse

from automations.access import credentials, secrets
from automations.errors import Error, Invalid, Unavailable
from automations.limits import MB
from automations.models import Run
from automations.models.ids import new_id
from automations.runs import clock
from automations.runs.enqueue import enqueue
from automations.runs.plans import Compiled, Target, entrance
from automations.triggers import bodies, cors, handshakes, paths, signatures
from automations.triggers.answers import RESPOND
from automations.triggers.firing import fire
from automations.triggers.http import Delivery, HttpSettings, MethodNotAllowed, ServiceSettings, WebhookSettings
from automations.triggers.old_uploads import add_old_keys
from automations.values import Json

ORIGIN = "webhook"
GITHUB_BYTES = 25 * MB  # the most that it sends

_CREDENTIAL = re.compile(r"authorization|cookie|secret|password|signature|(?<!idempotency-)key$|token$|-jwt")
_CREDENTIAL_IN_QUERY = ("access_token", "api_key", "apikey")


class Hook(NamedTuple):
    """The flow that a request has come to."""

    target: Target
    version: Compiled
    settings: WebhookSettings
    digests: list[str]  # of the tokens that it accepts
    params: dict[str, str]

    @property
    def origins(self) -> list[str]:
        return self.settings.cors if isinstance(self.settings, HttpSettings) else []

    def secret_values(self, name: str) -> list[str]:
        try:
            return secrets.accepted_values(secrets.find(self.version.organization_id, name), clock.now())
        except Error:
            raise Unavailable("The webhook's secret cannot be read. Its owner has to store it again.") from None


class Received(NamedTuple):
    run_id: UUID | None  # None if the trigger's filter turned the request down
    status: int
    responders: list[str]


def find(path: str) -> Hook:
    target, digests, params = paths.find(path.rstrip("/"))
    version = entrance(target.version_id)
    version.require_trigger()  # without it, nothing says how the sender proves who it is
    settings = version.plan.trigger_settings
    assert isinstance(settings, WebhookSettings)
    return Hook(target, version, settings, digests, params)


def receive(request: HttpRequest, hook: Hook) -> Received | HttpResponse:
    """A browser's preflight and a service's check of the address get their whole answer here."""
    settings = hook.settings
    if isinstance(settings, HttpSettings):
        if settings.cors and "OPTIONS" not in settings.methods and cors.is_preflight(request):
            return cors.preflight(settings.cors, settings.methods, request)
        if settings.verify_token and handshakes.is_from_meta(request):
            return handshakes.answer_meta(request, hook.secret_values(settings.verify_token))
    if request.method not in settings.methods:
        raise MethodNotAllowed(settings.methods)
    headers = {name.lower(): value for name, value in request.headers.items() if value}
    raw = _verified_body(hook, request, headers)
    try:
        if isinstance(settings, ServiceSettings):
            delivery = settings.accept(request, headers, raw)
            return _start(hook, delivery) if delivery else Received(None, 200, [])
        body = bodies.parse(request, raw)
        if answer := handshakes.answer(settings.auth, body.value):
            return answer
        return _start(hook, _delivery(hook, settings, request, headers, body))
    except Invalid as error:
        if settings.is_github:  # it never sends a delivery again by itself, so the flow's owner has to hear of this
            which = headers.get("x-github-delivery", "without an id")[:100]
            enqueue(hook.target, None, ORIGIN, error=Invalid(f"GitHub's delivery {which} was refused. {error}"))
        raise


def _verified_body(hook: Hook, request: HttpRequest, headers: dict[str, str]) -> bytes:
    settings = hook.settings
    stored = hook.secret_values(settings.secret) if settings.secret else []
    if isinstance(settings, ServiceSettings):
        return settings.verified_body(request, headers, stored)
    if settings.auth in signatures.STYLES:
        return signed_body(settings.auth, request, headers, stored)
    if settings.auth in ("bearer", "header"):
        sent = headers.pop(settings.header.lower() or "authorization", "")
        token = credentials.bearer(sent) if settings.auth == "bearer" else sent
        credentials.check_secret(token, list(map(credentials.digest, stored)) or hook.digests)
    return bodies.read(request)


def signed_body(style: str, request: HttpRequest, headers: dict[str, str], stored: list[str]) -> bytes:
    raw = bodies.read(request, at_least=GITHUB_BYTES if style == "github" else 0)
    signatures.verify(style, headers, raw, stored, clock.now())
    return raw


def _delivery(
    hook: Hook, settings: HttpSettings, request: HttpRequest, headers: dict[str, str], body: bodies.Body
) -> Delivery:
    if body.files and request.content_type == "multipart/form-data":
        add_old_keys(hook.target.version_id, body.value, body.files)
    query = request.META.get("QUERY_STRING", "").encode("latin-1", errors="replace")
    payload: Json = {
        "body": body.value,
        "query": {name: value for name, value in bodies.parse_form(query).items() if name not in _CREDENTIAL_IN_QUERY},
        "headers": {name: value for name, value in headers.items() if not _CREDENTIAL.search(name)},
        "method": request.method,
    }
    if hook.params:
        payload["params"] = hook.params
    key = headers.get("webhook-id" if settings.auth == "standard_webhooks" else "idempotency-key", "")
    wants_no_body = settings.auth == "discord" and handshakes.is_discord_event(body.value)
    status = 204 if wants_no_body and "status" not in settings.model_fields_set else settings.status
    return Delivery(payload, key, body.files, status)


def _start(hook: Hook, delivery: Delivery) -> Received:
    version, new = hook.version, new_id()
    run_id = fire(
        hook.target,
        delivery.payload,
        ORIGIN,
        key=delivery.key,
        refuse_if_full=not hook.settings.is_github,  # it would not come back
        run_id=new,
        files=delivery.files,
    )
    if run_id not in (None, new):  # a repeat gets the first answer, whatever has been published since
        first = Run.objects.filter(pk=run_id).values_list("version", flat=True).first()
        version = entrance(first) if first else version
    return Received(run_id, delivery.status, version.plan.names_of(RESPOND))
