from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from automations.models.access import ORGANIZATION
from automations.models.records import LeftByRun
from automations.models.times import Moment


class AuditEntry(models.Model):
    """Names are copied, so that an entry outlives whoever and whatever it speaks of."""

    organization = models.ForeignKey(ORGANIZATION, models.CASCADE, related_name="+", verbose_name=_("organization"))
    user = models.TextField(verbose_name=_("user"))
    action = models.CharField(max_length=50, verbose_name=_("action"))
    target = models.TextField(verbose_name=_("target"))
    details = models.TextField(verbose_name=_("details"))
    at = Moment(auto_now_add=True, verbose_name=_("at"))

    class Meta:
        verbose_name, verbose_name_plural = _("audit entry"), _("audit entries")
        default_permissions = ("view",)

    def __str__(self) -> str:
        return f"{self.user}: {self.action} {self.target}"


class Notification(LeftByRun):
    organization = models.ForeignKey(ORGANIZATION, models.CASCADE, related_name="+")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    title = models.CharField(max_length=200, verbose_name=_("title"))
    text = models.TextField(blank=True, verbose_name=_("text"))
    sender = models.CharField(max_length=200, help_text="The flow that sent it.", verbose_name=_("sender"))
    created_at = Moment(auto_now_add=True, verbose_name=_("created at"))
    read_at = Moment(null=True, verbose_name=_("read at"))
    link = models.TextField(blank=True)
    topic = models.CharField(max_length=80, blank=True, help_text="While it is unread, no other has this topic.")
    mail_at = Moment(null=True, help_text="When to try sending it by email.")

    class Meta:
        verbose_name, verbose_name_plural = _("notification"), _("notifications")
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
