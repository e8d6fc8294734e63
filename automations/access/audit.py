"""Who did what. An entry is written in the same transaction as the deed."""

from django.db.models import QuerySet

from automations import values
from automations.access import rules
from automations.access.backends import User
from automations.models import AuditEntry
from automations.values import Json


def note(user: User | None, organization_id: object, action: str, target: object, **details: object) -> None:
    name = "(code)" if user is None else user.get_username()
    entry = AuditEntry(user=name, action=action, target=str(target), details=values.encode(details))
    entry.organization_id = organization_id  # type: ignore[assignment]
    entry.save()


def entries(user: User) -> QuerySet[AuditEntry]:
    return AuditEntry.objects.filter(organization__in=rules.where(user, rules.VIEW_AUDIT)).order_by("-id")


def summary(entry: AuditEntry) -> dict[str, Json]:
    details = values.decode(entry.details)
    return {"at": entry.at, "user": entry.user, "action": entry.action, "target": entry.target, "details": details}
