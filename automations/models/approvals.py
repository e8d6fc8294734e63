from collections.abc import Collection
from uuid import UUID

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from automations.models.access import ORGANIZATION
from automations.models.ids import new_id
from automations.models.runs import Run
from automations.models.times import Moment


class Review(models.Model):
    """What one `core.human_in_loop` step asks. Each of its items is an approval."""

    id = models.UUIDField(primary_key=True, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="reviews", db_constraint=False)
    organization = models.ForeignKey(ORGANIZATION, models.CASCADE, related_name="+", db_index=False)
    node = models.TextField()
    title = models.TextField()
    fields = models.TextField(help_text="Those that approvers see, or null for all.")
    editable = models.TextField()
    barred = models.TextField(blank=True, help_text="The id of the user who may not decide, having started the run.")
    created_at = Moment()
    expires_at = Moment(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.title


class Approver(models.Model):
    """A user, or whoever holds a role at the time of deciding."""

    review = models.ForeignKey(Review, models.CASCADE, related_name="approvers")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+", db_constraint=False)
    role = models.TextField(blank=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.role or str(self.user)


class ApprovalQuerySet(models.QuerySet["Approval"]):
    def withdraw(self, run_ids: Collection[UUID]) -> None:
        """Those that are still open, of runs that have ended."""
        self.filter(review__run__in=run_ids, status="pending").update(status="withdrawn")


class Approval(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending", _("Pending")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        WITHDRAWN = "withdrawn", _("Withdrawn")

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    review = models.ForeignKey(Review, models.CASCADE, related_name="approvals", db_index=False)
    index = models.IntegerField()
    status = models.CharField(max_length=9, choices=Status, default=Status.PENDING)
    timed_out = models.BooleanField(default=False)
    decided_by = models.TextField(blank=True, help_text="A name, so that the record outlives the account.")
    decided_at = Moment(null=True)
    comment = models.TextField(blank=True)
    edits = models.TextField(default="{}")
    item = models.TextField()

    objects = ApprovalQuerySet.as_manager()

    class Meta:
        verbose_name, verbose_name_plural = _("approval"), _("approvals")
        default_permissions = ()
        indexes = [
            models.Index(fields=["review", "status"], name="automations_approval_review"),
            models.Index(fields=["id"], condition=Q(status="pending"), name="automations_approval_open"),
        ]

    def __str__(self) -> str:
        return str(self.id)
