"""Which flow listens at a webhook's path. In SQL, as every request asks."""

from typing import NamedTuple

from django.contrib.auth import get_user_model
from django.db import connection

from automations.runs import clock
from automations.runs.plans import Target
from automations.runs.sql.database import as_uuid, fetch

_LONGEST_PATH = 300
_ADDRESSES = """
    SELECT path, enabled, flow.id, published_id, owner_id,
        digest, CASE WHEN previous_until > %s THEN previous_digest ELSE digest END
    FROM automations_webhook JOIN automations_flow flow ON flow.id = flow_id WHERE
"""


class Address(NamedTuple):
    path: str
    target: Target | None  # None while the flow is disabled
    digests: list[str]  # of the tokens that it accepts


def at_path(path: str) -> list[Address]:
    return _addresses("path = %s", path)


def patterns_under(stem: str) -> list[Address]:
    """Those with a parameter, whose path starts with `stem`."""
    if len(stem) > _LONGEST_PATH:
        return []
    return _addresses(r"path LIKE %s ESCAPE '\'", connection.ops.prep_for_like_query(stem) + "%:%")


def _addresses(condition: str, text: str) -> list[Address]:
    rows = [] if "\0" in text else fetch(_ADDRESSES + condition, clock.now(), text)
    user_id = get_user_model()._meta.pk.to_python
    return [
        Address(path, Target(as_uuid(flow), as_uuid(version), user_id(owner)) if enabled else None, digests)
        for path, enabled, flow, version, owner, *digests in rows
    ]
