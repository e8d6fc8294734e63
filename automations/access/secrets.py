"""Secrets: people write them, and only runs read them."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from automations import values
from automations.access import audit, rules
from automations.access.backends import AnyOrganization, User, backend
from automations.access.encryption import decrypt, encrypt
from automations.errors import Denied, Invalid, NotFound
from automations.models import Secret
from automations.references.secrets import Revealed
from automations.values import Json

MAX_LENGTH = 16_384
MAY_LIST = (rules.ADD_FLOW, rules.CHANGE_SECRET)

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,99}")
_HOST = re.compile(r"(http://)?((\*\.)?[a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?")


@transaction.atomic
def set_secret(
    user: User,
    organization: AnyOrganization,
    name: str,
    value: str,
    *,
    hosts: Sequence[str] | None = None,
    roles: Sequence[str] | None = None,
    signing: bool | None = None,
    keep_old_until: datetime | None = None,
) -> Secret:
    """Hosts, roles and `signing` stay unless given. They change only along with the value, or anyone could use it."""
    rules.require(user, rules.CHANGE_SECRET, organization)
    if not _NAME.fullmatch(name):
        raise Invalid('A secret\'s name is up to 100 letters, digits, "_" and "-", and starts with no digit.')
    if not 0 < len(value) <= MAX_LENGTH or values.storable(value) != value:
        raise Invalid(f"A secret is text of 1 to {MAX_LENGTH:,} characters.")
    secret, created = Secret.objects.select_for_update(no_key=True).get_or_create(
        organization=organization, name=name, defaults={"hosts": "[]", "roles": "[]"}
    )
    if hosts is not None:
        secret.hosts = values.encode([_host(each) for each in hosts])
    if roles is not None:
        secret.roles = values.encode(roles)
    if signing is not None:
        secret.signing = signing
    secret.previous, secret.previous_until = (secret.ciphertext, keep_old_until) if keep_old_until else ("", None)
    secret.ciphertext = encrypt(value)
    secret.save()
    secret.grants.all().delete()
    details = {key: value for key, value in summary(secret).items() if key != "name"}
    audit.note(user, organization.pk, "secret.created" if created else "secret.changed", name, **details)
    return secret


def _host(text: str) -> str:
    if not _HOST.fullmatch(host := text.lower().strip().removeprefix("https://").rstrip("/")):
        raise Invalid(f'"{text}" is not a host. Write it like api.example.com, *.example.com or example.com:8443.')
    return host


@transaction.atomic
def delete_secret(user: User, organization: AnyOrganization, name: str) -> None:
    rules.require(user, rules.CHANGE_SECRET, organization)
    find(organization.pk, name).delete()
    audit.note(user, organization.pk, "secret.deleted", name)


def list_secrets(user: User, organization: AnyOrganization) -> QuerySet[Secret]:
    """Names and limits, for those who build flows or look after secrets."""
    if not any(rules.allowed(user, permission, organization) for permission in MAY_LIST):
        rules.require(user, rules.CHANGE_SECRET, organization)
    return Secret.objects.filter(organization=organization).order_by("name")


def summary(secret: Secret) -> dict[str, Json]:
    hosts, roles = values.decode(secret.hosts), values.decode(secret.roles)
    return {"name": secret.name, "hosts": hosts, "roles": roles, "signing": secret.signing}


def find(organization_id: Any, name: str) -> Secret:
    secret = _NAME.fullmatch(name) and Secret.objects.filter(name=name, organization=organization_id).first()
    if not secret:
        raise NotFound(f'There is no secret called "{name}".')
    return secret


def may_use(user: User, organization: AnyOrganization, secret: Secret) -> bool:
    roles = values.decode(secret.roles)
    return not roles or backend().has_any_role(user, roles, organization)


def usable(user: User, organization: AnyOrganization, name: str) -> Secret:
    require_usable(user, organization, secret := find(organization.pk, name))
    return secret


def require_usable(user: User, organization: AnyOrganization, secret: Secret) -> None:
    if not may_use(user, organization, secret):
        raise Denied(f'The secret "{secret.name}" is limited to roles that {user} does not have.')


def require_signing(secret: Secret) -> None:
    """A signature goes wherever the flow sends it, so the secret's hosts would not keep it from being forged."""
    if not secret.signing:
        raise Denied(f'The secret "{secret.name}" is not marked for signing. Store it again, marked so.')


def reveal(user: User, organization: AnyOrganization, name: str) -> Revealed:
    secret = usable(user, organization, name)
    return Revealed(name, decrypt(secret.ciphertext), tuple(values.decode(secret.hosts)))


def accepted_values(secret: Secret, now: datetime) -> list[str]:
    """For checking what a sender presents, which may still be the value before."""
    accepted = [decrypt(secret.ciphertext)]
    if secret.previous and secret.previous_until and now < secret.previous_until:
        accepted.append(decrypt(secret.previous))
    return accepted
