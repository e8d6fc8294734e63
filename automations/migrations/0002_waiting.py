import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import automations.models.ids


class Migration(migrations.Migration):
    dependencies = [
        ("automations", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
        migrations.swappable_dependency(settings.AUTOMATIONS_ORGANIZATION_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Approval",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=automations.models.ids.new_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("index", models.IntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="pending",
                        max_length=9,
                    ),
                ),
                ("timed_out", models.BooleanField(default=False)),
                (
                    "decided_by",
                    models.TextField(blank=True, help_text="A name, so that the record outlives the account."),
                ),
                ("decided_at", models.DateTimeField(null=True)),
                ("comment", models.TextField(blank=True)),
                ("edits", models.TextField(default="{}")),
                ("item", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Approver",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", models.TextField(blank=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("read", models.BooleanField(default=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("id", models.UUIDField(editable=False, primary_key=True, serialize=False)),
                ("node", models.TextField()),
                ("title", models.TextField()),
                ("fields", models.TextField(help_text="Those that approvers see, or null for all.")),
                ("editable", models.TextField()),
                (
                    "barred",
                    models.TextField(
                        blank=True, help_text="The id of the user who may not decide, having started the run."
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Signal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.CharField(
                        help_text="Stands for the organization and the key as it was sent.", max_length=80
                    ),
                ),
                ("sent_at", models.DateTimeField(db_index=True)),
                ("payload", models.TextField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Start",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AlterModelOptions(
            name="flow",
            options={
                "permissions": [
                    ("run_flow", "Can run another's flow"),
                    ("emit_event", "Can emit events"),
                    ("send_signal", "Can send signals"),
                ]
            },
        ),
        migrations.RemoveConstraint(
            model_name="run",
            name="automations_run_lease",
        ),
        migrations.AddField(
            model_name="notification",
            name="link",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="notification",
            name="mail_at",
            field=models.DateTimeField(help_text="When to try sending it by email.", null=True),
        ),
        migrations.AddField(
            model_name="notification",
            name="topic",
            field=models.CharField(blank=True, help_text="While it is unread, no other has this topic.", max_length=80),
        ),
        migrations.AddField(
            model_name="run",
            name="awaited",
            field=models.BooleanField(default=False, help_text="Whether its parent waits for its result."),
        ),
        migrations.AddField(
            model_name="run",
            name="awaits",
            field=models.CharField(blank=True, help_text="What wakes it, besides time.", max_length=80),
        ),
        migrations.AddField(
            model_name="run",
            name="burst",
            field=models.CharField(blank=True, help_text="Shared by runs that debounce each other.", max_length=64),
        ),
        migrations.AddField(
            model_name="run",
            name="call",
            field=models.UUIDField(help_text="Shared by the runs that one step of its parent started.", null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="call_index",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="cleared",
            field=models.BooleanField(default=False, help_text="Whether it has passed all of its flow's limits."),
        ),
        migrations.AddField(
            model_name="run",
            name="deadline",
            field=models.DateTimeField(help_text="When it times out.", null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="unsettled",
            field=models.BooleanField(default=False, help_text="It has ended, and others have yet to hear of it."),
        ),
        migrations.AddField(
            model_name="version",
            name="pins",
            field=models.TextField(default="{}", help_text="In a test, the outputs that stand in for nodes."),
        ),
        migrations.AlterField(
            model_name="run",
            name="due_at",
            field=models.DateTimeField(help_text="The end of its backoff or wait.", null=True),
        ),
        migrations.AlterField(
            model_name="run",
            name="queued_at",
            field=models.DateTimeField(help_text="Its place in line. Null while a limit holds it back.", null=True),
        ),
        migrations.AddIndex(
            model_name="notification",
            index=models.Index(
                condition=models.Q(("mail_at__isnull", False)), fields=["mail_at"], name="automations_mail_due"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    ("status", "pending"),
                    models.Q(("due_at__isnull", False), ("queued_at__isnull", True), _connector="OR"),
                ),
                fields=["flow"],
                name="automations_run_held",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("awaits__gt", "")), fields=["awaits", "created_at"], name="automations_run_awaits"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("burst__gt", "")), fields=["burst", "created_at"], name="automations_run_burst"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("deadline__isnull", False), ("finished_at__isnull", True)),
                fields=["deadline"],
                name="automations_run_deadline",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("unsettled", True)), fields=["finished_at"], name="automations_run_unsettled"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("awaited", True), ("finished_at__isnull", True)),
                fields=["parent"],
                name="automations_run_awaited",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("call__isnull", False)), fields=["call", "call_index"], name="automations_run_call"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    ("call__isnull", False), models.Q(("status", "failed"), ("status", "cancelled"), _connector="OR")
                ),
                fields=["call"],
                name="automations_run_call_failed",
            ),
        ),
        migrations.AddConstraint(
            model_name="notification",
            constraint=models.UniqueConstraint(
                condition=models.Q(("read_at", None), ("topic__gt", "")),
                fields=("user", "topic"),
                name="automations_notice_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("lease__isnull", False), ("status", "running")),
                    models.Q(models.Q(("status", "running"), _negated=True), ("lease__isnull", True)),
                    ("status__in", ["cancelled", "failed"]),
                    _connector="OR",
                ),
                name="automations_run_lease",
            ),
        ),
        migrations.AddField(
            model_name="approver",
            name="user",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="receipt",
            name="run",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="automations.run",
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="organization",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTOMATIONS_ORGANIZATION_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="run",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="reviews",
                to="automations.run",
            ),
        ),
        migrations.AddField(
            model_name="approver",
            name="review",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="approvers", to="automations.review"
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="review",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="approvals",
                to="automations.review",
            ),
        ),
        migrations.AddIndex(
            model_name="signal",
            index=models.Index(fields=["key", "sent_at"], name="automations_signal_key"),
        ),
        migrations.AddField(
            model_name="receipt",
            name="signal",
            field=models.ForeignKey(
                db_constraint=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="receipts",
                to="automations.signal",
            ),
        ),
        migrations.AddField(
            model_name="start",
            name="flow",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="automations.flow"
            ),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(fields=["review", "status"], name="automations_approval_review"),
        ),
        migrations.AddIndex(
            model_name="approval",
            index=models.Index(
                condition=models.Q(("status", "pending")), fields=["id"], name="automations_approval_open"
            ),
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(fields=["run", "read"], name="automations_receipt_run"),
        ),
        migrations.AddIndex(
            model_name="start",
            index=models.Index(fields=["flow", "at"], name="automations_start_time"),
        ),
    ]
