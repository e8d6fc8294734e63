"""API tokens and webhook secrets: random, shown once, and stored as hashes."""

import hashlib
import hmac
import secrets

from automations.access.backends import User
from automations.errors import Unauthenticated
from automations.models import Token


def digest(text: str) -> str:
    # A fast hash is enough, as 256 random bits cannot be guessed.
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def new_secret(prefix: str) -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def bearer(authorization: str) -> str:
    scheme, _, value = authorization.strip().partition(" ")
    if scheme.lower() != "bearer" or not value:
        raise Unauthenticated('Send the header "Authorization: Bearer ...".')
    return value.strip()


def check_secret(authorization: str, expected_digest: str) -> None:
    if not hmac.compare_digest(digest(bearer(authorization)), expected_digest):
        raise Unauthenticated("The secret is wrong.")


def create_token(user: User, name: str = "") -> str:
    token = new_secret("atk")
    Token.objects.create(user=user, name=name[:100], digest=digest(token))
    return token


def token_user(authorization: str) -> User:
    token = Token.objects.select_related("user").filter(digest=digest(bearer(authorization))).first()
    if token is None or not token.user.is_active:
        raise Unauthenticated("The token is not valid.")
    return token.user
