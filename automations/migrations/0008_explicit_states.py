from hashlib import sha256
from typing import Any
from uuid import uuid5

from django.conf import settings
from django.db import migrations, models
from django.db.models.functions import Now
from pydantic_core import from_json, to_json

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
    names = ("Flow", "Version", "Run", "Step", "Memory")
    flows, versions, runs, steps, memory = (
        apps.get_model("automations", name).objects.using(editor.connection.alias) for name in names
    )
    name_states(flows, runs)
    identify_calls_by_step(runs, steps)
    let_successors_answer_calls(runs)
    date_seen_keys(versions, memory)
    steps.filter(~models.Exists(runs.filter(pk=models.OuterRef("run")))).delete()  # left by deleted organizations
    if editor.connection.vendor == "postgresql":
        editor.connection.check_constraints()  # or it refuses to alter a table with deferred checks pending


def name_states(flows: Any, runs: Any) -> None:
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


def identify_calls_by_step(runs: Any, steps: Any) -> None:
    """A call's id depended on its settings too. The children of a step's last attempt become the step's."""
    may_go_on = runs.filter(status__in=["pending", "running", "waiting", "failed", "cancelled"])
    callers = may_go_on.filter(pk__in=runs.filter(call__isnull=False).values("parent"))
    for run_id in list(callers.values_list("pk", flat=True)):
        attempts = steps.filter(run=run_id, input__contains='"flow":').exclude(status="succeeded").order_by("-number")
        done = set()
        for node, iteration, text in attempts.values_list("node", "iteration", "input"):
            key, given = uuid5(run_id, to_json([node, from_json(iteration)]).decode()), from_json(text)
            if key in done or "flow" not in given:
                continue
            flow = given["flow"] if isinstance(given["flow"], str) else to_json(given["flow"]).decode()
            asked = [flow, given.get("items", [given.get("input", {})]), bool(given.get("wait", True))]
            if runs.filter(call=uuid5(key, sha256(to_json(asked)).hexdigest())).update(call=key):
                done.add(key)


def let_successors_answer_calls(runs: Any) -> None:
    replaced = runs.filter(call__isnull=False, awaited=True, status__in=["failed", "cancelled"])
    place = ("call", "call_index", "awaited", "parent", "root", "depth")
    while children := list(replaced.filter(successor__in=runs.values("pk")).values("pk", "successor", *place)):
        for child in children:
            runs.filter(pk=child["successor"]).update(**{name: child[name] for name in place})
            runs.filter(pk=child["pk"]).update(call=None)


def date_seen_keys(versions: Any, memory: Any) -> None:
    """Keys are hashes, so only where a flow remembers nothing else. The others get a date when next seen."""

    def using(node_type: str) -> Any:
        return versions.filter(document__contains=f'"{node_type}"').values("flow")

    keys = memory.filter(flow__in=using("list.only_new"), value="null")
    keys.exclude(flow__in=using("state.set")).exclude(flow__in=using("trigger.record_date")).update(seen_at=Now())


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
        migrations.AddField(
            model_name="memory",
            name="seen_at",
            field=models.DateTimeField(
                help_text="Only on a key that goes when it has not been seen for long.", null=True
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="burst_since",
            field=models.DateTimeField(help_text="When its burst began, for the debounce's longest wait.", null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="on_newest",
            field=models.BooleanField(default=False, help_text="Whether its failed children go on in newer versions."),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("seen_at__isnull", False)), fields=["seen_at"], name="automations_memory_seen"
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
