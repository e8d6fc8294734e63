"""API tokens and webhook secrets: random, shown once, and stored as hashes."""

import hashlib
import hmac
import secrets
from collections.abc import Iterable
from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from automations.access import rules
from automations.access.backends import User
from automations.conf import config
from automations.errors import Denied, NotFound, Unauthenticated
from automations.models import Token

TOKEN_DAYS, MOST_TOKEN_DAYS = 90, 3_660
MOST_KEEP_OLD_HOURS = 720  # for which a replaced secret is still accepted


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


def check_secret(sent: str, accepted_digests: Iterable[str]) -> None:
    if not any(hmac.compare_digest(digest(sent), each) for each in accepted_digests):
        raise Unauthenticated("The secret is missing or wrong.")


def require_setting_secret(authorization: str, setting: str) -> None:
    """For a route that does not exist until the operator gives it a secret."""
    if not (secret := getattr(config(), setting)):
        raise NotFound(f"AUTOMATIONS_{setting.upper()} is not set.")
    check_secret(bearer(authorization), [digest(secret)])


def create_token(user: User, name: str = "", *, days: float = TOKEN_DAYS, read_only: bool = False) -> str:
    token, expires_at = new_secret("atk"), timezone.now() + timedelta(days=days)
    Token.objects.create(user=user, name=name[:100], digest=digest(token), expires_at=expires_at, read_only=read_only)
    return token


def tokens(user: User) -> QuerySet[Token]:
    rows = Token.objects.select_related("user").order_by("-id")
    return rows if rules.may_grant_rights(user) else rows.filter(user=user)


def summary(token: Token) -> dict[str, object]:
    return {
        "id": token.pk,
        "name": token.name,
        "user": token.user.get_username(),
        "read_only": token.read_only,
        "expires_at": token.expires_at,
    }


def revoke_token(user: User, token_id: int) -> None:
    deleted, _ = tokens(user).filter(pk=token_id).delete()
    if not deleted:
        raise NotFound(f"There is no token {token_id}.")


def token_user(authorization: str, *, writing: bool) -> User:
    valid = Token.objects.select_related("user").filter(expires_at__gt=Now())
    token = valid.filter(digest=digest(bearer(authorization))).first()
    if token is None or not token.user.is_active:
        raise Unauthenticated("The token is not valid, or has expired.")
    if writing and token.read_only:
        raise Denied("The token is read-only.")
    return token.user
