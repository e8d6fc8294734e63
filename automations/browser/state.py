"""Sign-in state, kept as a secret in the form that Playwright saves."""

from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from automations.errors import Invalid
from automations.references.secrets import Secrets
from automations.values import Json

# A shorter value, such as a language or a flag, is no credential, and masking it would garble the page's text.
SHORTEST_MASKED = 8


class Entry(BaseModel):
    name: str
    value: str


class Cookie(Entry):
    domain: str
    path: str = "/"
    expires: float = -1
    secure: bool = False
    http_only: bool = Field(default=False, alias="httpOnly")
    same_site: Literal["Strict", "Lax", "None"] = Field(default="Lax", alias="sameSite")


class Origin(BaseModel):
    origin: str = Field(pattern=r"^https?://")
    entries: list[Entry] = Field(default=[], alias="localStorage")


class State(BaseModel):
    cookies: list[Cookie]
    origins: list[Origin] = []


def read_state(secrets: Secrets, name: str) -> Json:
    try:
        state = State.model_validate_json(secrets.get(name))
    except ValidationError:  # its message would quote the secret
        raise Invalid(f'The secret "{name}" is not what "playwright open --save-storage" writes.') from None
    entries = [*state.cookies, *(entry for origin in state.origins for entry in origin.entries)]
    secrets.conceal(*(each.value for each in entries if len(each.value) >= SHORTEST_MASKED))
    return state.model_dump(by_alias=True)
