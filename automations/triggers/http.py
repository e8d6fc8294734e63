"""The HTTP trigger: its settings, and what a request to it does."""

import re
from abc import abstractmethod
from typing import Annotated, ClassVar, Literal, NamedTuple, Self
from uuid import UUID

from django.http import HttpRequest
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from automations.access import credentials, secrets
from automations.errors import Error, Unavailable
from automations.graph.fields import Filter, OnTrigger, SecretName
from automations.runs import clock
from automations.runs.plans import entrance
from automations.runs.sql.webhooks import find_address
from automations.triggers import bodies, signatures
from automations.triggers.answers import RESPOND
from automations.triggers.firing import fire
from automations.values import Json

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


WebhookPath = Annotated[str, Field(max_length=200), AfterValidator(_path)]


class HttpSettings(BaseModel):
    path: WebhookPath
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


class Delivery(NamedTuple):
    payload: Json
    key: str  # the same for a repeat


class ServiceSettings(BaseModel):
    """A webhook for one service, which has its own way to prove who it is and to mark a repeat."""

    methods: ClassVar[list[Method]] = ["POST"]

    path: WebhookPath
    secret: SecretName = Field(min_length=1, description="A stored secret, which the service is given too.")
    when: Filter = ""

    @abstractmethod
    def accept(self, request: HttpRequest, headers: dict[str, str], stored: list[str]) -> Delivery | None:
        """Check the request against the secret's values. None if it is genuine, but not what the flow listens for."""

    @abstractmethod
    def sample(self) -> Json:
        """A payload of the right shape."""


WebhookSettings = HttpSettings | ServiceSettings


class MethodNotAllowed(Error):
    code = "method-not-allowed"

    def __init__(self, allowed: list[Method]) -> None:
        super().__init__(f"This webhook takes {', '.join(allowed)}.")
        self.allowed = allowed


class Received(NamedTuple):
    run_id: UUID | None  # None if the trigger's filter turned the request down
    responders: list[str]


def receive(request: HttpRequest, path: str) -> Received:
    target, digests = find_address(path.rstrip("/"))
    version = entrance(target.version_id)
    version.require_trigger()  # without it, nothing says how the sender proves who it is
    settings = version.plan.trigger_settings
    assert isinstance(settings, WebhookSettings)
    if request.method not in settings.methods:
        raise MethodNotAllowed(settings.methods)
    headers = {name.lower(): value for name, value in request.headers.items() if value}
    stored = _stored_secrets(settings.secret, version.organization_id) if settings.secret else []
    if isinstance(settings, ServiceSettings):
        delivery = settings.accept(request, headers, stored)
    else:
        delivery = _accept(settings, digests, request, headers, stored)
    run_id = fire(target, delivery.payload, "webhook", key=delivery.key, refuse_if_full=True) if delivery else None
    return Received(run_id, version.plan.names_of(RESPOND))


def _accept(
    settings: HttpSettings, digests: list[str], request: HttpRequest, headers: dict[str, str], stored: list[str]
) -> Delivery:
    if settings.auth in ("bearer", "header"):
        sent = headers.pop(settings.header.lower() or "authorization", "")
        token = credentials.bearer(sent) if settings.auth == "bearer" else sent
        credentials.check_secret(token, list(map(credentials.digest, stored)) or digests)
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
    return Delivery(payload, key)


def _stored_secrets(name: str, organization_id: object) -> list[str]:
    try:
        return secrets.accepted_values(secrets.find(organization_id, name), clock.now())
    except Error:
        raise Unavailable("The webhook's secret cannot be read. Its owner has to store it again.") from None
