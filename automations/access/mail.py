"""Sending notifications by email. A mail only points at a page, so opening its link decides nothing."""

import logging
from datetime import datetime, timedelta

from django.core.mail import EmailMessage
from django.db.models import QuerySet

from automations.access.backends import backend
from automations.errors import OutcomeUnknown
from automations.mailing import deliver
from automations.models import Notification

logger = logging.getLogger(__name__)

AGAIN_AFTER = timedelta(minutes=5)
GIVE_UP_AFTER = timedelta(days=1)


def due(now: datetime) -> QuerySet[Notification]:
    return Notification.objects.filter(mail_at__lte=now).order_by("mail_at")


def send_next(now: datetime) -> bool:
    """Whether to go on with another."""
    if (notice := due(now).select_related("user").first()) is None:
        return False
    row = Notification.objects.filter(pk=notice.pk)
    if not row.filter(mail_at=notice.mail_at).update(mail_at=now + AGAIN_AFTER):
        return True  # another worker has it
    address = getattr(notice.user, notice.user.get_email_field_name(), "")
    is_member = notice.user.is_active and backend().is_member(notice.user, notice.organization_id)
    if address and is_member and not notice.read_at and now < notice.created_at + GIVE_UP_AFTER:
        subject = " ".join(notice.title.split())
        try:
            # Not the text, which may hold a run's data.
            deliver(EmailMessage(subject, f"{subject}.\n\n{notice.link}\n", to=[address]))
        except OutcomeUnknown as error:  # a slow server would otherwise get a copy every five minutes
            logger.warning("A notification's email is not sent again: %s", error)
        except Exception as error:
            logger.warning("Cannot send a notification by email: %s", error)
            return False
    row.update(mail_at=None)
    return True
