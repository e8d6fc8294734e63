"""Which model to ask, with which key."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationInfo, field_validator

from automations.graph.fields import Integer, Number, SecretName, Seldom, Verbatim, as_validator
from automations.net.urls import parse_target
from automations.values import Json

COMPATIBLE = "openai_compatible"

_PROVIDERS: Json = {
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "google": "Google",
    COMPATIBLE: "OpenAI-compatible server",
}


def _base_url(text: str) -> str:
    url = parse_target(text)
    if url.query or url.fragment:
        raise ValueError("leave out the query and the fragment")
    return url.url.rstrip("/")


def _model_name(text: str) -> str:
    # Google takes the name as part of a path.
    if not re.fullmatch(r"[\w.:/@+-]{1,200}", text) or ".." in text:
        raise ValueError("Input should be a model's name, of letters, digits and . : / @ + - _")
    return text


class ModelSettings(BaseModel):
    provider: Annotated[Literal["openai", "anthropic", "google", "openai_compatible"], Verbatim()] = Field(
        json_schema_extra={"x-labels": _PROVIDERS}
    )
    model: Annotated[str, AfterValidator(_model_name), Field(description="As the provider names it.")]
    api_key: SecretName = Field(
        default="", validate_default=True, title="API key", description="The secret that holds the key."
    )
    base_url: Annotated[Annotated[str, as_validator(_base_url)] | None, Verbatim()] = Field(
        default=None,
        validate_default=True,
        title="Base URL",
        description="Such as http://localhost:11434/v1. A key goes there only if its secret lists the host.",
    )
    max_tokens: Annotated[Integer, Seldom()] = Field(
        default=4_096, ge=1, description="Of one answer, its reasoning included."
    )
    temperature: Annotated[Number | None, Seldom()] = Field(default=None, ge=0, le=2)
    timeout_seconds: Annotated[Number, Seldom()] = Field(
        default=120, gt=0, le=600, description="For one whole call of the model."
    )
    json_mode: Annotated[Literal["auto", "native", "tool", "prompted"], Seldom()] = Field(
        default="auto",
        title="JSON mode",
        description="How an object is asked for. Change it if the server turns the request down.",
    )

    @field_validator("api_key", "base_url")
    @classmethod
    def _given_if_needed(cls, value: str | None, info: ValidationInfo) -> str | None:
        provider = info.data.get("provider")
        needed = "base_url" if provider == COMPATIBLE else "api_key"
        if provider and info.field_name == needed and not value:
            raise ValueError(f"the provider {provider} needs it")
        return value


class Usage(BaseModel):
    input_tokens: int = 0
    output_tokens: int = 0
    requests: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in self})
