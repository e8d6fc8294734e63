"""Signatures on webhooks, in the styles of their senders."""

import base64
import hmac
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from automations.errors import Unauthenticated

TOLERANCE_SECONDS = 300
DISCORD_TOLERANCE_SECONDS = 900  # it repeats an event for ten minutes, and does not promise a new timestamp


class Signed(NamedTuple):
    """What a request claims, and how to work out what it should claim."""

    signatures: list[str]
    timestamp: str | None
    sign: Callable[[str], str]


def _hex(secret: str, *parts: str | bytes) -> str:
    message = b"".join(part if isinstance(part, bytes) else part.encode() for part in parts)
    return hmac.digest(secret.encode(), message, "sha256").hex()


def standard_signature(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    key = base64.b64decode(secret.removeprefix("whsec_") + "==")
    return "v1," + base64.b64encode(hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")).decode()


def _github(headers: Mapping[str, str], body: bytes) -> Signed:
    return Signed([headers.get("x-hub-signature-256", "")], None, lambda secret: f"sha256={_hex(secret, body)}")


def _stripe(headers: Mapping[str, str], body: bytes) -> Signed:
    parts = [part.strip() for part in headers.get("stripe-signature", "").split(",")]
    time = next((part.removeprefix("t=") for part in parts if part.startswith("t=")), "")
    return Signed(parts, time, lambda secret: f"v1={_hex(secret, time, '.', body)}")


def _slack(headers: Mapping[str, str], body: bytes) -> Signed:
    time = headers.get("x-slack-request-timestamp", "")
    return Signed(
        [headers.get("x-slack-signature", "")], time, lambda secret: f"v0={_hex(secret, f'v0:{time}:', body)}"
    )


def _standard(headers: Mapping[str, str], body: bytes) -> Signed:
    id, time, claimed = (headers.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature"))
    return Signed(claimed.split(), time, lambda secret: standard_signature(secret, id, time, body))


_HMAC_STYLES = {"github": _github, "meta": _github, "stripe": _stripe, "slack": _slack, "standard_webhooks": _standard}
STYLES = (*_HMAC_STYLES, "discord")


def verify(style: str, headers: Mapping[str, str], body: bytes, secrets: Iterable[str], now: datetime) -> None:
    time: str | None
    if style == "discord":
        time, tolerance = headers.get("x-signature-timestamp", ""), DISCORD_TOLERANCE_SECONDS
        is_genuine = _ed25519_holds(headers.get("x-signature-ed25519", ""), time.encode() + body, secrets)
    else:
        signed = _HMAC_STYLES[style](headers, body)
        time, tolerance, is_genuine = signed.timestamp, TOLERANCE_SECONDS, _hmac_holds(signed, secrets)
    if not is_genuine:
        raise Unauthenticated(f"The {style} signature is missing or wrong.")
    if time is not None and not (time.isdecimal() and abs(now.timestamp() - float(time)) <= tolerance):
        raise Unauthenticated(f"The signature's timestamp is more than {tolerance} s off.")


def _hmac_holds(signed: Signed, secrets: Iterable[str]) -> bool:
    try:
        expected = [signed.sign(secret).encode() for secret in secrets]
    except ValueError:
        raise Unauthenticated("The stored secret is not base64, as Standard Webhooks requires.") from None
    return any(hmac.compare_digest(claim.encode(), each) for claim in signed.signatures for each in expected)


def _ed25519_holds(signature: str, message: bytes, public_keys: Iterable[str]) -> bool:
    for text in public_keys:  # the newest first
        try:
            key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(text))
        except ValueError:
            raise Unauthenticated("The stored secret is not an application's public key of 64 hex digits.") from None
        with suppress(InvalidSignature, ValueError):
            key.verify(bytes.fromhex(signature), message)
            return True
    return False
