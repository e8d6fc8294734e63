"""Which flow listens at a webhook's path. In SQL, as every request asks."""

from typing import NamedTuple

from django.contrib.auth import get_user_model

from automations.errors import NotFound
from automations.runs import clock
from automations.runs.plans import Target
from automations.runs.sql.database import as_uuid, fetch

_LISTENING = """
    SELECT flow.id, published_id, owner_id, digest, CASE WHEN previous_until > %s THEN previous_digest ELSE digest END
    FROM automations_webhook JOIN automations_flow flow ON flow.id = flow_id WHERE path = %s AND enabled
"""


class Address(NamedTuple):
    target: Target
    digests: list[str]  # of the tokens that it accepts


def find_address(path: str) -> Address:
    rows = [] if "\0" in path else fetch(_LISTENING, clock.now(), path)
    if not rows:
        raise NotFound("No flow listens at this address.")
    [(flow, version, owner, *digests)] = rows
    return Address(Target(as_uuid(flow), as_uuid(version), get_user_model()._meta.pk.to_python(owner)), digests)
