from django.conf import settings
from django.db import models
from django.db.models import Q

from automations.models.access import ORGANIZATION
from automations.models.records import LeftByRun
from automations.models.times import Moment


class AuditEntry(models.Model):
    """Names are copied, so that an entry outlives whoever and whatever it speaks of."""

    organization = models.ForeignKey(ORGANIZATION, models.CASCADE, related_name="+")
    user = models.TextField()
    action = models.CharField(max_length=50)
    target = models.TextField()
    details = models.TextField()
    at = Moment(auto_now_add=True)

    class Meta:
        default_permissions = ("view",)
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return f"{self.user}: {self.action} {self.target}"


class Notification(LeftByRun):
    organization = models.ForeignKey(ORGANIZATION, models.CASCADE, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    title = models.CharField(max_length=200)
    text = models.TextField(blank=True)
    sender = models.CharField(max_length=200, help_text="The flow that sent it.")
    created_at = Moment(auto_now_add=True)
    read_at = Moment(null=True)
    link = models.TextField(blank=True)
    topic = models.CharField(max_length=80, blank=True, help_text="While it is unread, no other has this topic.")
    mail_at = Moment(null=True, help_text="When to try sending it by email.")

    class Meta:
        default_permissions = ("add",)
        indexes = [
            models.Index(fields=["mail_at"], condition=Q(mail_at__isnull=False), name="automations_mail_due"),
            models.Index(fields=["root"], condition=Q(root__isnull=False), name="automations_notice_chain"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["user", "topic"], condition=Q(topic__gt="", read_at=None), name="automations_notice_once"
            )
        ]

    def __str__(self) -> str:
        return self.title
