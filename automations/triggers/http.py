"""The settings of the triggers that listen at a webhook. `receiving` has what a request to one does."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

from django.http import HttpRequest
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from automations.errors import Error
from automations.graph.fields import Filter, Integer, OnTrigger, SecretName, Seldom
from automations.runs.files import NewFile
from automations.triggers import paths, signatures
from automations.triggers.cors import Origin
from automations.values import Json

Method = Annotated[
    Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"],
    BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value),
]


class HttpSettings(BaseModel):
    path: paths.Pattern
    methods: list[Method] = Field(default=["POST"], min_length=1)
    auth: Literal["bearer", "header", "github", "stripe", "slack", "meta", "discord", "standard_webhooks", "none"] = (
        "bearer"
    )
    header: str = Field(
        default="", pattern=r"^[A-Za-z0-9-]*$", description='With auth "header": the one that carries the token.'
    )
    secret: SecretName = Field(default="", description="A stored secret. Without one, publishing makes a token.")
    verify_token: Annotated[SecretName, Seldom()] = Field(
        default="", description="A stored secret that holds the token with which Meta checks the address."
    )
    when: Filter = ""
    dedupe_key: Annotated[str, OnTrigger()] = Field(default="", description="Requests with the same key start one run.")
    status: Annotated[Integer, Seldom()] = Field(
        default=200, ge=200, le=299, description="Of the answer, unless the flow gives its own."
    )
    cors: Annotated[list[Origin], Seldom()] = Field(
        default=[],
        title="CORS",
        description='The origins whose pages may call it, such as https://example.com, or "*".',
    )

    @model_validator(mode="after")
    def _auth_is_complete(self) -> Self:
        if (self.auth == "header") != bool(self.header):
            raise ValueError('header goes with "auth": "header", and names the header that carries the token')
        if self.auth in signatures.STYLES and not self.secret:
            raise ValueError(f"secret is missing: name the stored secret with which {self.auth} signs")
        if self.auth == "none" and self.secret:
            raise ValueError('secret would not be checked with "auth": "none"')
        if self.auth == "meta" and not self.verify_token:
            raise ValueError("verify_token is missing: name the stored secret that holds the token you give to Meta")
        return self

    @property
    def is_github(self) -> bool:
        return self.auth == "github"

    def sample(self) -> Json:
        params = dict.fromkeys(paths.parameters(self.path), "")
        return {"body": {}, "query": {}, "headers": {}, "method": self.methods[0]} | (
            {"params": params} if params else {}
        )


class Delivery(NamedTuple):
    payload: Json
    key: str  # the same for a repeat
    files: Sequence[NewFile] = ()  # those that the payload refers to
    status: int = 200


class ServiceSettings(BaseModel):
    """A webhook for one service, which has its own way to prove who it is and to mark a repeat."""

    methods: ClassVar[list[Method]] = ["POST"]
    is_github: ClassVar[bool] = False

    path: paths.FixedPath
    secret: SecretName = Field(min_length=1, description="A stored secret, which the service is given too.")
    when: Filter = ""

    @abstractmethod
    def verified_body(self, request: HttpRequest, headers: dict[str, str], stored: list[str]) -> bytes:
        """Check the request against the secret's values."""

    @abstractmethod
    def accept(self, request: HttpRequest, headers: dict[str, str], raw: bytes) -> Delivery | None:
        """None if it is not what the flow listens for."""

    @abstractmethod
    def sample(self) -> Json:
        """A payload of the right shape."""


WebhookSettings = HttpSettings | ServiceSettings


class MethodNotAllowed(Error):
    code = "method-not-allowed"

    def __init__(self, allowed: list[Method]) -> None:
        super().__init__(f"This webhook takes {', '.join(allowed)}.")
        self.allowed = allowed
