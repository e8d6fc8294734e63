import base64
from typing import Any

from automations.nodes.code.library.runtime import outside, remote

randbelow = remote("randbelow")


def token_bytes(nbytes: int | None = None) -> Any:
    return outside("token_bytes", nbytes)


def token_hex(nbytes: int | None = None) -> Any:
    return token_bytes(nbytes).hex()


def token_urlsafe(nbytes: int | None = None) -> str:
    return base64.urlsafe_b64encode(token_bytes(nbytes)).decode().rstrip("=")


def choice(seq: Any) -> Any:
    return seq[randbelow(len(seq) or 1)]
