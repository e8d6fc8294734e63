from datetime import datetime
from typing import Self
from uuid import UUID

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from automations.models.flows import Flow, Version
from automations.models.ids import new_id
from automations.models.times import Moment

# The conditions of the partial indexes. A query must repeat one as it stands, or SQLite does not use the index.
_READY = Q(status="pending", due_at__isnull=True, queued_at__isnull=False)
_RUNNING = Q(status="running")
_NOT_SUCCEEDED = ~Q(status="succeeded")
_HELD_BACK = Q(status="pending") & (Q(due_at__isnull=False) | Q(queued_at__isnull=True))
_IN_A_LANE = Q(lane__gt="", finished_at__isnull=True)
_THROTTLED = Q(throttled=True, finished_at__isnull=True)
_SIGNALLED = Q(signal_key__gt="")
_AWAITED = Q(awaited=True, finished_at__isnull=True)
_CALL_FAILED = Q(call__isnull=False) & (Q(status="failed") | Q(status="cancelled"))
_UNSETTLED = Q(unsettled=True)
_TIMED = Q(deadline__isnull=False, finished_at__isnull=True)

_UNFINISHED = ["pending", "running", "waiting"]
_FINAL = ["succeeded", "succeeded_with_errors", "failed", "cancelled"]


def with_status(status: str) -> Q:
    return Q(status=status) if status == "succeeded" else Q(status=status) & _NOT_SUCCEEDED


class RunQuerySet(models.QuerySet["Run"]):
    def ready(self) -> Self:
        """Those that a worker may claim."""
        return self.filter(_READY)

    def held_back(self) -> Self:
        """Pending, but in a backoff or behind a limit."""
        return self.filter(_HELD_BACK)

    def running(self) -> Self:
        return self.filter(_RUNNING)

    def unfinished(self) -> Self:
        return self.filter(_NOT_SUCCEEDED, status__in=_UNFINISHED)

    def delayed(self) -> Self:
        return self.filter(status="waiting", waits_for="time")

    def waiting_for_signal(self, key: str) -> Self:
        return self.filter(_SIGNALLED, signal_key=key)

    def in_lane(self, lane: str) -> Self:
        return self.filter(_IN_A_LANE, lane=lane)

    def parked(self) -> Self:
        """Out of the queue until their lane has a place for them."""
        return self.filter(_IN_A_LANE, status="pending", queued_at=None, admitted__in=[False])

    def throttled(self, flow_id: UUID) -> Self:
        """In line for the flow's rate limit."""
        return self.filter(_THROTTLED, flow=flow_id)

    def awaited(self) -> Self:
        """Unfinished children whose parents want their results."""
        return self.filter(_AWAITED)

    def failed_calls(self) -> Self:
        """Children that have failed or were cancelled."""
        return self.filter(_CALL_FAILED)

    def in_flight(self, now: datetime) -> Self:
        """Those on which a worker may be executing a node, even if they have been ended meanwhile."""
        return self.filter(lease__isnull=False, lease_expires_at__gt=now)

    def unsettled(self) -> Self:
        return self.filter(_UNSETTLED)

    def timed(self) -> Self:
        return self.filter(_TIMED)


class Run(models.Model):
    """A row of the queue while it is unfinished, and of the history afterwards."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Pending")
        RUNNING = "running", _("Running")
        WAITING = "waiting", _("Waiting")
        SUCCEEDED = "succeeded", _("Succeeded")
        SUCCEEDED_WITH_ERRORS = "succeeded_with_errors", _("Succeeded with errors")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    class Wait(models.TextChoices):
        TIME = "time"
        APPROVAL = "approval"
        SIGNAL = "signal"
        FLOW = "flow"

    class Code(models.TextChoices):
        """The queue's own reasons for ending a run. One that a step fails has the code of the step's error."""

        CANCELLED = "cancelled"
        ORPHANED = "orphaned"
        DROPPED = "dropped"
        DEBOUNCED = "debounced"
        TIMED_OUT = "timed-out"
        WORKER_LOST = "worker-lost"

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    flow = models.ForeignKey(Flow, models.CASCADE, related_name="runs", db_index=False)
    version = models.ForeignKey(Version, models.DO_NOTHING, related_name="+", db_index=False)
    # No constraints: deleting a user must neither rewrite history nor fail a transaction that starts a run.
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_constraint=False,
        db_index=False,
    )
    actor = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_constraint=False,
        db_index=False,
    )
    status = models.CharField(max_length=24, choices=Status, default=Status.PENDING)
    attempt = models.IntegerField(default=1)
    payload = models.TextField(blank=True, help_text="Emptied once the trigger's step holds it.")
    output = models.TextField(default="null")
    error = models.TextField(default="null")
    error_code = models.CharField(max_length=40, blank=True)
    dedupe_key = models.CharField(max_length=64, blank=True)
    origin = models.CharField(
        max_length=220, help_text="What started it, such as a webhook or an event's name.", verbose_name=_("origin")
    )
    # Plain ids, as a run outlives those that led to it.
    parent = models.UUIDField(null=True, help_text="The run that caused it.")
    root = models.UUIDField(null=True, help_text="The first run of its chain.")
    depth = models.IntegerField(default=0)
    ordinal = models.IntegerField(default=0, help_text="About how many runs its root had led to by then.")
    successor = models.UUIDField(null=True, help_text="The run that started it over.")
    on_newest = models.BooleanField(default=False, help_text="Whether its failed children go on in newer versions.")
    call = models.UUIDField(null=True, help_text="Shared by the runs that one step of its parent started.")
    call_index = models.IntegerField(null=True)
    awaited = models.BooleanField(default=False, help_text="Whether its parent waits for its result.")
    created_at = Moment()
    started_at = Moment(null=True)
    finished_at = Moment(null=True)

    queued_at = Moment(null=True, help_text="Its place in line. Null while a limit holds it back.")
    due_at = Moment(null=True, help_text="The end of its backoff or wait.")
    waits_for = models.CharField(max_length=8, blank=True, choices=Wait)
    signal_key = models.CharField(max_length=80, blank=True, help_text="Of the signal that it waits for.")
    throttled = models.BooleanField(default=False, help_text="Whether it is in line for its flow's rate limit.")
    deadline = Moment(null=True, help_text="When it times out.")
    # Kept when a run is ended from outside, until its worker has recorded the step that was in flight.
    lease = models.UUIDField(null=True)
    lease_expires_at = Moment(null=True)
    losses = models.SmallIntegerField(default=0, help_text="Workers lost since its last step.")
    lane = models.CharField(max_length=64, blank=True, help_text="Shared by runs under one concurrency limit.")
    admitted = models.BooleanField(default=False, help_text="Whether it holds a place in its lane.")
    burst = models.CharField(max_length=64, blank=True, help_text="Shared by runs that debounce each other.")
    burst_since = Moment(null=True, help_text="When its burst began, for the debounce's longest wait.")
    cleared = models.BooleanField(default=False, help_text="Whether it has passed all of its flow's limits.")
    unsettled = models.BooleanField(default=False, help_text="Ended, with its parent, children or owner not yet told.")
    position = models.TextField(blank=True)
    trace = models.CharField(max_length=55, null=True, help_text="Its trigger's span.")  # noqa: DJ001

    objects = RunQuerySet.as_manager()

    class Meta:
        verbose_name, verbose_name_plural = _("run"), _("runs")
        default_permissions = ("view",)
        permissions = [("view_run_data", "Can view the data of another's run")]
        # Partial, so that the queue costs the same beside a million finished runs.
        indexes = [
            models.Index(fields=["flow", "id"], name="automations_run_history"),
            models.Index(fields=["owner"], name="automations_run_owner"),
            models.Index(fields=["status", "flow"], condition=_NOT_SUCCEEDED, name="automations_run_status"),
            models.Index(fields=["finished_at"], condition=Q(finished_at__isnull=False), name="automations_run_ended"),
            models.Index(fields=["flow", "queued_at"], condition=_READY, name="automations_run_ready"),
            models.Index(fields=["root", "ordinal"], condition=Q(root__isnull=False), name="automations_run_chain"),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="automations_run_due"),
            models.Index(fields=["started_at"], condition=_RUNNING, name="automations_run_running"),
            models.Index(fields=["lane", "admitted", "created_at"], condition=_IN_A_LANE, name="automations_run_lane"),
            models.Index(fields=["flow"], condition=_HELD_BACK, name="automations_run_held"),
            models.Index(fields=["signal_key", "created_at"], condition=_SIGNALLED, name="automations_run_signal"),
            models.Index(fields=["flow", "created_at"], condition=_THROTTLED, name="automations_run_throttled"),
            models.Index(fields=["burst", "created_at"], condition=Q(burst__gt=""), name="automations_run_burst"),
            models.Index(fields=["deadline"], condition=_TIMED, name="automations_run_deadline"),
            models.Index(fields=["finished_at"], condition=_UNSETTLED, name="automations_run_unsettled"),
            models.Index(fields=["parent"], condition=_AWAITED, name="automations_run_awaited"),
            models.Index(fields=["call", "call_index"], condition=Q(call__isnull=False), name="automations_run_call"),
            models.Index(fields=["parent", "call"], condition=_CALL_FAILED, name="automations_run_call_failed"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(status__in=_UNFINISHED, finished_at__isnull=True)
                | Q(status__in=_FINAL, finished_at__isnull=False),
                name="automations_run_known_status",
            ),
            models.CheckConstraint(
                condition=Q(status="waiting", waits_for__gt="") | ~Q(status="waiting") & Q(waits_for=""),
                name="automations_run_wait",
            ),
            models.CheckConstraint(
                condition=Q(status="running", lease__isnull=False)
                | ~Q(status="running") & Q(lease__isnull=True)
                | Q(status__in=["cancelled", "failed"]),
                name="automations_run_lease",
            ),
            models.UniqueConstraint(
                fields=["flow", "dedupe_key"], condition=Q(dedupe_key__gt=""), name="automations_run_once"
            ),
        ]

    def __str__(self) -> str:
        return str(self.id)


class Step(models.Model):
    """One attempt at one node, for one item."""

    class Status(models.TextChoices):
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        SKIPPED = "skipped"
        WAITING = "waiting"

    # No constraint: a step is only ever inserted under its run's lease, which proves that the run exists.
    run = models.ForeignKey(Run, models.CASCADE, related_name="steps", db_constraint=False, db_index=False)
    number = models.IntegerField()
    node = models.TextField()
    iteration = models.TextField()
    attempt = models.IntegerField()
    status = models.CharField(max_length=9, choices=Status)
    fired = models.TextField(help_text="The outputs that fired, or null if the attempt settled nothing.")
    size = models.IntegerField()
    started_at = Moment()
    finished_at = Moment(null=True)
    # Last, because SQLite reads through a long value to reach any column after it.
    error = models.TextField()
    logs = models.TextField()
    input = models.TextField()
    output = models.TextField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="automations_step_number")]

    def __str__(self) -> str:
        return self.node
