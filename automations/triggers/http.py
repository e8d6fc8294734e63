"""The HTTP trigger: its settings, its address, and what a request to it does."""

import re
from typing import Annotated, Literal
from uuid import UUID

from django.http import HttpRequest
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from automations.access.credentials import check_secret
from automations.errors import Error, NotFound
from automations.graph.fields import Filter, OnTrigger
from automations.models import Webhook
from automations.runs.plans import compiled
from automations.triggers import bodies
from automations.triggers.firing import fire

Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"],
    BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value),
]

_PATH = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*(/[A-Za-z0-9_][A-Za-z0-9_.-]*)*")
_CREDENTIAL = re.compile(r"authorization|cookie|secret|password|api-?key|token$|-jwt")


def _path(text: str) -> str:
    if not _PATH.fullmatch(path := text.strip("/")):
        raise ValueError('a path is letters, digits, "_", "-" and ".", in parts joined by "/"')
    return path


class HttpSettings(BaseModel):
    path: Annotated[str, Field(max_length=200), AfterValidator(_path)]
    methods: list[Method] = Field(default=["POST"], min_length=1)
    auth: Literal["bearer", "none"] = "bearer"
    when: Filter = ""
    dedupe_key: Annotated[str, OnTrigger()] = ""


class MethodNotAllowed(Error):
    code = "method-not-allowed"

    def __init__(self, allowed: list[Method]) -> None:
        super().__init__(f"This webhook takes {', '.join(allowed)}.")
        self.allowed = allowed


def receive(request: HttpRequest, path: str) -> UUID | None:
    """Start the run that a request asks for. None if the trigger's filter turned it down."""
    path = path.rstrip("/")
    listening = Webhook.objects.filter(path=path, flow__enabled=True, flow__archived=False)
    found = "\0" not in path and listening.values_list("digest", "flow", "flow__published", "flow__owner")[:1]
    if not found:
        raise NotFound("No flow listens at this address.")
    digest, flow_id, version_id, owner_id = found[0]
    settings = compiled(version_id).plan.trigger_settings
    assert isinstance(settings, HttpSettings)
    if request.method not in settings.methods:
        raise MethodNotAllowed(settings.methods)
    if settings.auth == "bearer":
        check_secret(request.headers.get("authorization", ""), digest)

    headers = {name.lower(): value for name, value in request.headers.items() if value}
    query = request.META.get("QUERY_STRING", "").encode("latin-1", errors="replace").decode(errors="replace")
    payload = {
        "body": bodies.parse(request, bodies.read(request)),
        "query": bodies.parse_form(query),
        "headers": {name: value for name, value in headers.items() if not _CREDENTIAL.search(name)},
        "method": request.method,
    }
    return fire(flow_id, version_id, owner_id, payload, key=headers.get("idempotency-key", ""))
