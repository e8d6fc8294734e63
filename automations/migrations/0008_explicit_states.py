from typing import Any

from django.conf import settings
from django.db import migrations, models

# How the errors for the queue's own reasons were worded, as JSON text.
CODES = {
    "cancelled": ("cancelled", r'^"Cancelled by '),
    "orphaned": ("cancelled", r'^"Cancelled, as the run that called it'),
    "dropped": ("cancelled", r'^"Dropped: '),
    "debounced": ("cancelled", r'^"Debounced: '),
    "timed-out": ("failed", r'^"The run took longer than its flow'),
    "worker-lost": ("failed", r'^"The run lost its worker '),
    "owner-gone": ("failed", r"""^"([^:]*: )?Denied: the flow's owner[^"]*\."$"""),
}


def fill(apps: Any, editor: Any) -> None:
    flows = apps.get_model("automations", "Flow").objects.using(editor.connection.alias)
    runs = apps.get_model("automations", "Run").objects.using(editor.connection.alias)

    hidden = flows.filter(archived=True, revision=0)  # a person's flow has had a draft saved
    hidden.filter(published=None).update(kind="file", archived=False)
    hidden.update(kind="subscription", archived=False)

    waiting = runs.filter(status="waiting")
    waiting.filter(awaits="").update(waits_for="time")
    waiting.filter(awaits__in=["approval", "flow"]).update(waits_for=models.F("awaits"))
    waiting.filter(awaits__startswith="signal:").update(waits_for="signal", signal_key=models.F("awaits"))
    runs.filter(awaits__startswith="rate:").update(throttled=True)

    for code, (status, wording) in CODES.items():
        runs.filter(status=status, error__regex=wording).update(error_code=code)
    runs.filter(status__in=["failed", "cancelled"], error_code="").update(error_code=models.F("status"))
    if editor.connection.vendor == "postgresql":
        editor.connection.check_constraints()  # or it refuses to alter a table with deferred checks pending


class Migration(migrations.Migration):
    dependencies = [
        ("automations", "0007_trace"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="flow",
            name="automations_flow_name",
        ),
        migrations.RemoveIndex(
            model_name="run",
            name="automations_run_awaits",
        ),
        migrations.RemoveIndex(
            model_name="run",
            name="automations_run_call_failed",
        ),
        migrations.AddField(
            model_name="flow",
            name="kind",
            field=models.CharField(
                choices=[
                    ("flow", "Flow"),
                    ("file", "Holds the test runs of a file"),
                    ("subscription", "Delivers an outgoing webhook"),
                ],
                default="flow",
                max_length=12,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="error_code",
            field=models.CharField(blank=True, max_length=40),
        ),
        migrations.AddField(
            model_name="run",
            name="signal_key",
            field=models.CharField(blank=True, help_text="Of the signal that it waits for.", max_length=80),
        ),
        migrations.AddField(
            model_name="run",
            name="throttled",
            field=models.BooleanField(default=False, help_text="Whether it is in line for its flow's rate limit."),
        ),
        migrations.AddField(
            model_name="run",
            name="waits_for",
            field=models.CharField(
                blank=True,
                choices=[("time", "Time"), ("approval", "Approval"), ("signal", "Signal"), ("flow", "Flow")],
                max_length=8,
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="unsettled",
            field=models.BooleanField(
                default=False, help_text="Ended, with its parent, children or owner not yet told."
            ),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
        migrations.RemoveField(
            model_name="run",
            name="awaits",
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("signal_key__gt", "")),
                fields=["signal_key", "created_at"],
                name="automations_run_signal",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("finished_at__isnull", True), ("throttled", True)),
                fields=["flow", "created_at"],
                name="automations_run_throttled",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    ("call__isnull", False), models.Q(("status", "failed"), ("status", "cancelled"), _connector="OR")
                ),
                fields=["parent", "call"],
                name="automations_run_call_failed",
            ),
        ),
        migrations.AddConstraint(
            model_name="flow",
            constraint=models.UniqueConstraint(
                condition=models.Q(("archived", False), ("kind", "flow")),
                fields=("organization", "name"),
                name="automations_flow_name",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("finished_at__isnull", True), ("status__in", ["pending", "running", "waiting"])),
                    models.Q(
                        ("finished_at__isnull", False),
                        ("status__in", ["succeeded", "succeeded_with_errors", "failed", "cancelled"]),
                    ),
                    _connector="OR",
                ),
                name="automations_run_known_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status", "waiting"), ("waits_for__gt", "")),
                    models.Q(models.Q(("status", "waiting"), _negated=True), ("waits_for", "")),
                    _connector="OR",
                ),
                name="automations_run_wait",
            ),
        ),
    ]
