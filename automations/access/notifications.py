"""In-app notifications, which only their recipient sees."""

from django.db.models import QuerySet
from django.db.models.functions import Now

from automations.access.backends import User, backend
from automations.models import Notification
from automations.values import Json


def inbox(user: User) -> QuerySet[Notification]:
    return Notification.objects.filter(user=user, organization__in=backend().organizations(user)).order_by("-id")


def mark_read(notifications: QuerySet[Notification]) -> int:
    return notifications.filter(read_at=None).update(read_at=Now())


def summary(notification: Notification) -> dict[str, Json]:
    return {name: getattr(notification, name) for name in ("id", "title", "text", "sender", "created_at", "read_at")}
