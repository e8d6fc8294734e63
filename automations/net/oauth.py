"""OAuth2 access tokens, shared by all workers and bought once however many runs need one."""

import base64
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal
from urllib.parse import quote_plus, urlencode

from pydantic import BaseModel, Field, ValidationError

from automations import values
from automations.access.credentials import digest
from automations.access.encryption import decrypt, encrypt
from automations.errors import PermanentError
from automations.models import Grant, Secret
from automations.net import http
from automations.references.secrets import Secrets

# Shorter than a transaction may stay idle, as the secret's row is locked meanwhile.
TOKEN_SECONDS = 10
EARLY_SECONDS = 30


class OAuth2(BaseModel):
    type: Literal["oauth2"]
    token_url: str
    client_id: str
    secret: str
    refresh_token: str = ""
    scope: str = ""
    client_auth: Literal["basic", "body"] = "basic"


class _Answer(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$")
    expires_in: float | None = None
    refresh_token: str | None = None


@dataclass
class _Tokens:
    access: str = ""
    expires: float = 0
    refresh: str = ""


def access_token(auth: OAuth2, row: Secret, used: Secrets, now: datetime, refused: str = "") -> str:
    """A token other than `refused`. Call it in a transaction, in which others wait for the one who buys it."""
    used.get(auth.secret)
    first_refresh = used.get(auth.refresh_token) if auth.refresh_token else ""
    key = digest(values.encode([auth, first_refresh]))
    Secret.objects.select_for_update(no_key=True).filter(pk=row.pk).exists()
    stored = row.grants.filter(key=key).first()
    tokens = _Tokens(**values.decode(decrypt(stored.ciphertext))) if stored else _Tokens(refresh=first_refresh)
    used.conceal(tokens.refresh)
    used.conceal(tokens.access)
    if tokens.access in ("", refused) or tokens.expires <= now.timestamp():
        answer = _buy(auth, used, tokens.refresh)
        lifetime = answer.expires_in or 3600
        # Some services spend a refresh token on use, and send the next one along.
        refresh = (answer.refresh_token or tokens.refresh) if auth.refresh_token else ""
        tokens = _Tokens(answer.access_token, now.timestamp() + lifetime - min(EARLY_SECONDS, lifetime / 2), refresh)
        used.conceal(tokens.access)
        Grant.objects.update_or_create(
            secret=row, key=key, defaults={"ciphertext": encrypt(values.encode(asdict(tokens)))}
        )
    return tokens.access


def basic(user: str, password: str, used: Secrets) -> str:
    encoded = base64.b64encode(f"{user}:{password}".encode()).decode()
    used.conceal(encoded)
    return f"Basic {encoded}"


def _buy(auth: OAuth2, used: Secrets, refresh: str) -> _Answer:
    form = (
        {"grant_type": "refresh_token", "refresh_token": refresh} if refresh else {"grant_type": "client_credentials"}
    )
    headers = {"content-type": "application/x-www-form-urlencoded", "accept": "application/json"}
    if auth.scope:
        form["scope"] = auth.scope
    if auth.client_auth == "basic":
        headers["authorization"] = basic(quote_plus(auth.client_id), quote_plus(used.get(auth.secret)), used)
    else:
        form |= {"client_id": auth.client_id, "client_secret": used.get(auth.secret)}
    response = http.request("POST", auth.token_url, headers, urlencode(form).encode(), TOKEN_SECONDS, used)
    response.raise_for_status()
    try:
        return _Answer.model_validate_json(response.body)
    except ValidationError:
        raise PermanentError(f"{response.url.host} answered without an access token.") from None
