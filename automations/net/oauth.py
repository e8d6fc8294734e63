"""OAuth2 access tokens, shared by all workers and bought once however many runs need one."""

import base64
from contextlib import suppress
from datetime import datetime
from typing import Literal
from urllib.parse import quote_plus, urlencode

from pydantic import BaseModel, Field, ValidationError

from automations import values
from automations.access.credentials import digest
from automations.access.encryption import decrypt, encrypt
from automations.errors import PermanentError
from automations.graph.fields import SecretName
from automations.models import Grant, Secret
from automations.net import http
from automations.references.secrets import Secrets
from automations.values import Json

# Shorter than a transaction may stay idle, as the secret's row is locked meanwhile.
TOKEN_SECONDS = 10
EARLY_SECONDS = 30
_LATEST_REFRESH = "refresh"
_TARGETS = ("audience", "resource")


class OAuth2(BaseModel):
    type: Literal["oauth2"]
    token_url: str = Field(title="Token URL")
    client_id: str = Field(title="Client ID")
    secret: SecretName
    refresh_token: SecretName = ""
    scope: str = ""
    audience: str = Field(default="", description="The API that the token is for, as Auth0 asks.")
    resource: str = Field(default="", description="The same, as Microsoft's older endpoints and RFC 8707 name it.")
    client_auth: Literal["basic", "body"] = "basic"


class _Answer(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$")
    expires_in: float | None = None
    refresh_token: str | None = None


class _Refusal(BaseModel):
    error: str = Field(min_length=1)
    error_description: str | None = None


def access_token(auth: OAuth2, row: Secret, used: Secrets, now: datetime, refused: str = "") -> str:
    """A token other than `refused`. Call it in a transaction, in which others wait for the one who buys it.

    `row` is the refresh token's secret if there is one, else the client's.
    """
    used.get(auth.secret)
    first_refresh = used.get(auth.refresh_token) if auth.refresh_token else ""
    Secret.objects.select_for_update(no_key=True).filter(pk=row.pk).exists()
    # Without the unused newer fields, so that tokens which were stored before them are still found.
    key = digest(values.encode(auth.model_dump(exclude={name for name in _TARGETS if not getattr(auth, name)})))
    token, expires = _load(row, key) or ("", 0)
    used.conceal(token)
    if token in ("", refused) or expires <= now.timestamp():
        # Some services spend a refresh token on use and send the next, which then serves every scope.
        refresh = first_refresh and (_load(row, _LATEST_REFRESH) or first_refresh)
        used.conceal(refresh)
        answer = _buy(auth, used, refresh)
        token, lifetime = answer.access_token, answer.expires_in or 3600
        used.conceal(token)
        _store(row, key, [token, now.timestamp() + lifetime - min(EARLY_SECONDS, lifetime / 2)])
        if refresh and answer.refresh_token:
            _store(row, _LATEST_REFRESH, answer.refresh_token)
    return str(token)


def _load(row: Secret, key: str) -> Json:
    grant = row.grants.filter(key=key).first()
    return grant and values.decode(decrypt(grant.ciphertext))


def _store(row: Secret, key: str, value: Json) -> None:
    Grant.objects.update_or_create(secret=row, key=key, defaults={"ciphertext": encrypt(values.encode(value))})


def basic(user: str, password: str, used: Secrets) -> str:
    encoded = base64.b64encode(f"{user}:{password}".encode()).decode()
    used.conceal(encoded)
    return f"Basic {encoded}"


def _buy(auth: OAuth2, used: Secrets, refresh: str) -> _Answer:
    form = {"grant_type": "client_credentials"}
    if refresh:
        form = {"grant_type": "refresh_token", "refresh_token": refresh}
    headers = {"content-type": "application/x-www-form-urlencoded", "accept": "application/json"}
    form |= {name: value for name in ("scope", *_TARGETS) if (value := getattr(auth, name))}
    if auth.client_auth == "basic":
        headers["authorization"] = basic(quote_plus(auth.client_id), quote_plus(used.get(auth.secret)), used)
    else:
        form |= {"client_id": auth.client_id, "client_secret": used.get(auth.secret)}
    response = http.request("POST", auth.token_url, headers, urlencode(form).encode(), TOKEN_SECONDS, used)
    text = response.text()
    with suppress(ValidationError):  # GitHub and Slack refuse with the status 200
        refusal = _Refusal.model_validate_json(text)
        if response.status < 500 and response.status not in (408, 429):
            reason = used.mask_text(": ".join(filter(None, [refusal.error, refusal.error_description])))
            raise PermanentError(f"{response.url.host} gave no access token: {' '.join(reason[:500].split())}")
    response.raise_for_status()
    try:
        return _Answer.model_validate_json(text)
    except ValidationError:
        raise PermanentError(f"{response.url.host} answered without an access token.") from None
