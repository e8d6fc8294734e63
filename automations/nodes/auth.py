"""The ways in which a request carries a stored secret."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from automations import Context
from automations.access import secrets
from automations.graph.fields import SecretName
from automations.net import oauth
from automations.net.oauth import OAuth2
from automations.runs.sql.database import bounded_transaction


class Bearer(BaseModel):
    type: Literal["bearer"]
    secret: SecretName


class Basic(BaseModel):
    type: Literal["basic"]
    username: str
    secret: SecretName


class Named(BaseModel):
    type: Literal["header", "query"]
    name: str
    secret: SecretName


Auth = Annotated[Bearer | Basic | Named | OAuth2, Field(discriminator="type")]


def credentials(ctx: Context, auth: Auth | None, refused: str = "") -> tuple[dict[str, str], dict[str, str]]:
    """Headers and query fields. `refused` is an Authorization header that the server has just turned down."""
    match auth:
        case Bearer():
            return {"authorization": f"Bearer {ctx.secret(auth.secret)}"}, {}
        case Basic():
            return {"authorization": oauth.basic(auth.username, ctx.secret(auth.secret), ctx.scope.secrets)}, {}
        case Named():
            named = {auth.name: ctx.secret(auth.secret)}
            return (named, {}) if auth.type == "header" else ({}, named)
        case OAuth2():
            row, now = secrets.find(ctx.organization.pk, auth.refresh_token or auth.secret), ctx.now()
            with bounded_transaction():
                token = oauth.access_token(auth, row, ctx.scope.secrets, now, refused.removeprefix("Bearer "))
            return {"authorization": f"Bearer {token}"}, {}
    return {}, {}
