"""HMAC-SHA256 signatures on webhooks, in the styles of their senders."""

import base64
import hmac
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from automations.errors import Unauthenticated

TOLERANCE_SECONDS = 300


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


STYLES = {"github": _github, "stripe": _stripe, "slack": _slack, "standard_webhooks": _standard}


def verify(style: str, headers: Mapping[str, str], body: bytes, secrets: Iterable[str], now: datetime) -> None:
    signed = STYLES[style](headers, body)
    try:
        expected = [signed.sign(secret).encode() for secret in secrets]
    except ValueError:
        raise Unauthenticated("The stored secret is not base64, as Standard Webhooks requires.") from None
    if not any(hmac.compare_digest(claim.encode(), each) for claim in signed.signatures for each in expected):
        raise Unauthenticated(f"The {style} signature is missing or wrong.")
    time = signed.timestamp
    if time is not None and not (time.isdecimal() and abs(now.timestamp() - float(time)) <= TOLERANCE_SECONDS):
        raise Unauthenticated(f"The signature's timestamp is more than {TOLERANCE_SECONDS} s off.")
