from django.db import models

from automations.models.flows import Flow
from automations.models.runs import Run
from automations.models.times import Moment


class Signal(models.Model):
    key = models.CharField(max_length=80, help_text="Stands for the organization and the key as it was sent.")
    sent_at = Moment(db_index=True)
    payload = models.TextField()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["key", "sent_at"], name="automations_signal_key")]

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


class Start(models.Model):
    """A recent start, which counts against its flow's rate limit."""

    flow = models.ForeignKey(Flow, models.CASCADE, related_name="+", db_index=False)
    at = Moment()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["flow", "at"], name="automations_start_time")]

    def __str__(self) -> str:
        return str(self.at)
