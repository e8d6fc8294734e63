from typing import Self

from django.conf import settings
from django.db import models

from automations.models.flows import Flow
from automations.models.records import LeftByRun
from automations.models.runs import Run
from automations.models.times import Moment

_UNMATCHED = models.Q(matched_at__isnull=True)


class SignalQuerySet(models.QuerySet["Signal"]):
    def unmatched(self) -> Self:
        return self.filter(_UNMATCHED)


class Signal(LeftByRun):
    key = models.CharField(max_length=80, help_text="Stands for the organization and the key as it was sent.")
    # No constraint, as checking one would lock the user's row in the sender's transaction.
    sender = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_constraint=False,
        db_index=False,
        help_text="Null if the project's code sent it.",
    )
    sent_at = Moment(db_index=True)
    matched_at = Moment(null=True, help_text="When, after its commit, every run that waited for it had got it.")
    payload = models.TextField()

    objects = SignalQuerySet.as_manager()

    class Meta:
        default_permissions = ()
        permissions = [("receive_signal", "Can read the payloads of others' signals")]
        indexes = [
            models.Index(fields=["key", "sent_at"], name="automations_signal_key"),
            models.Index(fields=["id"], condition=_UNMATCHED, name="automations_signal_new"),
            models.Index(fields=["key", "sent_at"], condition=_UNMATCHED, name="automations_signal_new_key"),
            models.Index(fields=["root"], condition=models.Q(root__isnull=False), name="automations_signal_chain"),
        ]

    def __str__(self) -> str:
        return self.key


class Receipt(models.Model):
    """A signal has reached a run, and so never does again."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_constraint=False, db_index=False)
    signal = models.ForeignKey(Signal, models.CASCADE, related_name="receipts", db_constraint=False, db_index=False)
    read = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["run", "read"], name="automations_receipt_run"),
            models.Index(fields=["signal", "run"], name="automations_receipt_signal"),
        ]

    def __str__(self) -> str:
        return str(self.run_id)


class NewWait(models.Model):
    """A run has begun to wait, and has yet to look for a signal that was committed at the same moment."""

    run = models.UUIDField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.run)


class Start(models.Model):
    """A recent start, which counts against its flow's rate limit."""

    flow = models.ForeignKey(Flow, models.CASCADE, related_name="+", db_index=False)
    at = Moment()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["flow", "at"], name="automations_start_time")]

    def __str__(self) -> str:
        return str(self.at)
