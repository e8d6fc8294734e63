"""In-app notifications, which only their recipient sees."""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils.text import Truncator

from automations.access.backends import User, backend
from automations.conf import config
from automations.models import Flow, Notification
from automations.values import Json


def inbox(user: User) -> QuerySet[Notification]:
    return Notification.objects.filter(user=user, organization__in=backend().organizations(user)).order_by("-id")


def about(user: User, kind: str, flow_id: object = "") -> QuerySet[Notification]:
    return Notification.objects.filter(user=user, topic__gt="", topic__startswith=f"{kind}:{flow_id}")


def notify(users: Iterable[User], flow: Flow, kind: str, now: datetime, *, title: str, text: str, link: str) -> None:
    """Tell users of something that may happen a thousand times: once an hour, unless they have read the last."""
    Notification.objects.bulk_create(
        [
            Notification(
                organization_id=flow.organization_id,
                user=user,
                sender=flow.name,
                title=Truncator(title.replace("\0", "")).chars(200),
                text=Truncator(text.replace("\0", "")).chars(2_000),
                link=config().base_url.rstrip("/") + link if link else "",
                topic=f"{kind}:{flow.pk}:{now:%F %H}",
                mail_at=now if config().send_email else None,
            )
            for user in sorted(users, key=lambda user: user.pk)  # in one order, or two workers could deadlock
        ],
        ignore_conflicts=True,
    )


def mark_read(notifications: QuerySet[Notification]) -> int:
    return notifications.filter(read_at=None).update(read_at=Now())


def summary(notification: Notification) -> dict[str, Json]:
    names = ("id", "title", "text", "link", "sender", "created_at", "read_at")
    return {name: getattr(notification, name) for name in names}
