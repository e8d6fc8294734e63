from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from automations.models.access import ORGANIZATION
from automations.models.flows import Flow
from automations.models.runs import Run
from automations.models.times import Moment


class Listener(models.Model):
    """What an enabled flow waits for: an event, by its topic, or a time."""

    flow = models.ForeignKey(Flow, models.CASCADE, related_name="listeners")
    # The flow's, repeated so that one index probe finds who listens, however many flows there are.
    organization = models.ForeignKey(ORGANIZATION, models.CASCADE, related_name="+", db_index=False)
    topic = models.CharField(max_length=200, blank=True)
    timing = models.TextField(blank=True, help_text="The settings that `next_at` was worked out from.")
    next_at = Moment(null=True)
    since = Moment(null=True, help_text="Dates that came due before this start nothing.")

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["topic", "organization"], name="automations_listener_topic"),
            models.Index(fields=["next_at"], condition=Q(next_at__isnull=False), name="automations_listener_due"),
        ]

    def __str__(self) -> str:
        return self.topic or self.timing


class Subscription(models.Model):
    """An outgoing webhook. Its deliveries are the runs of a hidden flow, which gives them the queue's guarantees."""

    flow = models.OneToOneField(Flow, models.CASCADE, primary_key=True)
    url = models.TextField()
    events = models.TextField()
    ciphertext = models.TextField(help_text="The signing secret.")

    class Meta:
        verbose_name, verbose_name_plural = _("outgoing webhook"), _("outgoing webhooks")
        default_permissions = ("add",)

    def __str__(self) -> str:
        return self.url


class Memory(models.Model):
    """What a flow remembers between its runs. A row with a run is only that run's, until the run succeeds."""

    flow = models.ForeignKey(Flow, models.CASCADE, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="+", db_constraint=False, db_index=False)
    key = models.CharField(max_length=64)
    value = models.TextField(default="null")
    seen_at = Moment(null=True, help_text="Only on a key that goes when it has not been seen for long.")

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["flow", "key"], name="automations_memory_key"),
            models.Index(fields=["run"], condition=Q(run__isnull=False), name="automations_memory_run"),
            models.Index(fields=["seen_at"], condition=Q(seen_at__isnull=False), name="automations_memory_seen"),
        ]

    def __str__(self) -> str:
        return self.key
