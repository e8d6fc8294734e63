"""Hashes, signatures, UUIDs and base64."""

import base64
import hashlib
import hmac
from typing import Annotated, Literal
from uuid import uuid4

from pydantic import BaseModel, Field

import automations
from automations import Context, PermanentError
from automations.access import secrets
from automations.graph.fields import ForSigning, SecretName, Text, current_item
from automations.graph.registry import NoSettings


class OfText(BaseModel):
    text: Text = current_item()


class Hashing(OfText):
    algorithm: Literal["sha256", "sha512", "sha384", "sha1", "md5"] = "sha256"
    encoding: Literal["hex", "base64"] = "hex"

    def written(self, digest: bytes) -> "Result":
        return Result(value=digest.hex() if self.encoding == "hex" else base64.b64encode(digest).decode())


class Signing(Hashing):
    secret: Annotated[SecretName, ForSigning()] = Field(description="One that is marked for signing.")


class Result(BaseModel):
    value: str


@automations.node("crypto.hash", effect="pure", passes="value")
def hash_text(ctx: Context, settings: Hashing) -> Result:
    """Hash a text."""
    return settings.written(hashlib.new(settings.algorithm, settings.text.encode()).digest())


# These two are not pure, so that a replay, which has neither secrets nor the same chance, takes the recorded value.
@automations.node("crypto.hmac", effect="database", passes="value")
def sign(ctx: Context, settings: Signing) -> Result:
    """Sign a text with a secret."""
    key = ctx.secret(settings.secret).encode()
    secrets.require_signing(secrets.find(ctx.organization.pk, settings.secret))
    return settings.written(hmac.digest(key, settings.text.encode(), settings.algorithm))


@automations.node("crypto.uuid", effect="database", passes="value")
def new_uuid(ctx: Context, settings: NoSettings) -> Result:
    """Make a random UUID."""
    return Result(value=str(uuid4()))


class Encoding(OfText):
    url_safe: bool = False


@automations.node("base64.encode", effect="pure", passes="value")
def encode(ctx: Context, settings: Encoding) -> Result:
    """Write a text as base64."""
    return Result(value=base64.b64encode(settings.text.encode(), b"-_" if settings.url_safe else None).decode())


@automations.node("base64.decode", effect="pure", passes="value")
def decode(ctx: Context, settings: OfText) -> Result:
    """Read base64, of either alphabet, as text."""
    try:
        return Result(value=from_base64(settings.text).decode())
    except UnicodeError:
        raise PermanentError("It does not hold UTF-8 text. Use file.create for other content.") from None


def from_base64(text: str) -> bytes:
    bare = "".join(text.split()).rstrip("=").replace("-", "+").replace("_", "/")
    try:
        return base64.b64decode(bare + "=" * (-len(bare) % 4), validate=True)
    except ValueError as error:
        raise PermanentError(f"It is not base64: {error}.") from None
