"""Encryption at rest. The first key encrypts, and any of them decrypts."""

import base64
import hashlib
from functools import lru_cache

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.db import transaction

from automations.conf import config
from automations.errors import Error
from automations.models import Grant, Secret, Subscription

_ENCRYPTED = [(Secret, "ciphertext"), (Secret, "previous"), (Grant, "ciphertext"), (Subscription, "ciphertext")]


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def decrypt(ciphertext: str) -> str:
    try:
        return _cipher().decrypt(ciphertext).decode()
    except InvalidToken:
        raise Error("No key decrypts the secret. Put its key back in AUTOMATIONS_ENCRYPTION_KEYS.") from None


@transaction.atomic
def rotate_keys() -> int:
    """Encrypt everything again with the first key, after which the others can go."""
    count = 0
    for model, field in _ENCRYPTED:
        rows = model._default_manager
        for pk, ciphertext in rows.exclude(**{field: ""}).select_for_update(no_key=True).values_list("pk", field):
            count += rows.filter(pk=pk).update(**{field: encrypt(decrypt(ciphertext))})
    return count


def count_unreadable() -> int:
    count = 0
    for model, field in _ENCRYPTED:
        for ciphertext in model._default_manager.exclude(**{field: ""}).values_list(field, flat=True):
            try:
                decrypt(ciphertext)
            except Error:
                count += 1
    return count


def _cipher() -> MultiFernet:
    # SECRET_KEY stays last, so that what it encrypted is still read once keys of their own are set.
    return _from_keys((*config().encryption_keys, settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS))


@lru_cache(maxsize=1)
def _from_keys(keys: tuple[str, ...]) -> MultiFernet:
    derived = (hashlib.sha256(f"automations.secrets:{key}".encode()).digest() for key in keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in derived])
