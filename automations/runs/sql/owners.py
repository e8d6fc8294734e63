"""Whether a run's owner is still there. Asked before every effect, where the ORM would cost as much as a fast call."""

from functools import lru_cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS

from automations.access import rules
from automations.access.backends import AccessBackend, backend
from automations.runs.sql.database import fetch


def require_owner(user_id: object, organization_id: object) -> None:
    """Raises OwnerGone as `rules.run_owner` does, which also says why."""
    if not is_surely_there(user_id, organization_id):
        rules.run_owner(user_id, organization_id)


def is_surely_there(user_id: object, organization_id: object) -> bool:
    statement = _statement(backend(), user_id, organization_id)
    return bool(statement and fetch(*statement))


@lru_cache(maxsize=4_096)
def _statement(access: AccessBackend, user_id: object, organization_id: object) -> tuple[Any, ...] | None:
    members = access.active_members(organization_id)
    if user_id is None or members is None or members.db != DEFAULT_DB_ALIAS:
        return None
    sql, parameters = members.filter(pk=user_id).order_by().values("pk").query.sql_with_params()
    return sql, *parameters
