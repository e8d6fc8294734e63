"""The HTTP trigger: its settings, and what a request to it does."""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple, Self
from uuid import UUID

from django.http import HttpRequest
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from automations.access import credentials, secrets
from automations.errors import Error, NotFound, Unauthenticated
from automations.graph.fields import Filter, OnTrigger, SecretName
from automations.models import Webhook
from automations.runs import clock
from automations.runs.plans import compiled
from automations.runs.starting import Target
from automations.triggers import bodies, signatures
from automations.triggers.answers import RESPOND
from automations.triggers.firing import fire

Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"],
    BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value),
]

_PATH = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*(/[A-Za-z0-9_][A-Za-z0-9_.-]*)*")
_CREDENTIAL = re.compile(r"authorization|cookie|secret|password|signature|(?<!idempotency-)key$|token$|-jwt")
_CREDENTIAL_IN_QUERY = ("access_token", "api_key", "apikey")


def _path(text: str) -> str:
    if not _PATH.fullmatch(path := text.strip("/")):
        raise ValueError('a path is letters, digits, "_", "-" and ".", in parts joined by "/"')
    return path


class HttpSettings(BaseModel):
    path: Annotated[str, Field(max_length=200), AfterValidator(_path)]
    methods: list[Method] = Field(default=["POST"], min_length=1)
    auth: Literal["bearer", "header", "github", "stripe", "slack", "standard_webhooks", "none"] = "bearer"
    header: str = Field(
        default="", pattern=r"^[A-Za-z0-9-]*$", description='With auth "header": the one that carries the token.'
    )
    secret: SecretName = Field(default="", description="A stored secret. Without one, publishing makes a token.")
    when: Filter = ""
    dedupe_key: Annotated[str, OnTrigger()] = Field(default="", description="Requests with the same key start one run.")

    @model_validator(mode="after")
    def _auth_is_complete(self) -> Self:
        if (self.auth == "header") != bool(self.header):
            raise ValueError('header goes with "auth": "header", and names the header that carries the token')
        if self.auth in signatures.STYLES and not self.secret:
            raise ValueError(f"secret is missing: name the stored secret with which {self.auth} signs")
        if self.auth == "none" and self.secret:
            raise ValueError('secret would not be checked with "auth": "none"')
        return self


class MethodNotAllowed(Error):
    code = "method-not-allowed"

    def __init__(self, allowed: list[Method]) -> None:
        super().__init__(f"This webhook takes {', '.join(allowed)}.")
        self.allowed = allowed


class Received(NamedTuple):
    run_id: UUID | None  # None if the trigger's filter turned the request down
    responders: list[str]


def receive(request: HttpRequest, path: str) -> Received:
    webhook, target = _find(path.rstrip("/"))
    version = compiled(target.version_id)
    settings = version.plan.trigger_settings
    assert isinstance(settings, HttpSettings)
    if request.method not in settings.methods:
        raise MethodNotAllowed(settings.methods)
    headers = {name.lower(): value for name, value in request.headers.items() if value}
    stored = _stored_secrets(settings.secret, version.organization_id) if settings.secret else []
    if settings.auth in ("bearer", "header"):
        sent = headers.pop(settings.header.lower() or "authorization", "")
        token = credentials.bearer(sent) if settings.auth == "bearer" else sent
        credentials.check_secret(token, list(map(credentials.digest, stored)) or webhook.accepted(clock.now()))
    raw = bodies.read(request)
    if settings.auth in signatures.STYLES:
        signatures.verify(settings.auth, headers, raw, stored, clock.now())

    query = request.META.get("QUERY_STRING", "").encode("latin-1", errors="replace").decode(errors="replace")
    payload = {
        "body": bodies.parse(request, raw),
        "query": {name: value for name, value in bodies.parse_form(query).items() if name not in _CREDENTIAL_IN_QUERY},
        "headers": {name: value for name, value in headers.items() if not _CREDENTIAL.search(name)},
        "method": request.method,
    }
    key = headers.get("webhook-id" if settings.auth == "standard_webhooks" else "idempotency-key", "")
    return Received(fire(target, payload, "webhook", key=key, refuse_if_full=True), version.plan.names_of(RESPOND))


def _find(path: str) -> tuple[Webhook, Target]:
    listening = Webhook.objects.filter(path=path).values_list(
        "digest", "previous_digest", "previous_until", "flow", "flow__published", "flow__owner"
    )
    rows: Iterable[Any] = () if "\0" in path else listening.filter(flow__enabled=True)
    for digest, previous, until, *target in rows:
        return Webhook(digest=digest, previous_digest=previous, previous_until=until), Target(*target)
    raise NotFound("No flow listens at this address.")


def _stored_secrets(name: str, organization_id: object) -> list[str]:
    try:
        return secrets.accepted_values(secrets.find(organization_id, name), clock.now())
    except Error:
        raise Unauthenticated("The webhook's secret cannot be read. Its owner has to store it again.") from None
