import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("automations", "0003_admin_permissions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Mark",
            fields=[
                ("name", models.CharField(max_length=20, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("hour", models.IntegerField(help_text="Since 1970.")),
                ("succeeded", models.BigIntegerField(default=0)),
                ("failed", models.BigIntegerField(default=0)),
                ("cancelled", models.BigIntegerField(default=0)),
                ("seconds", models.FloatField(default=0, help_text="What those that succeeded took, in all.")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AlterModelOptions(
            name="auditentry",
            options={"default_permissions": ("view",), "verbose_name_plural": "audit entries"},
        ),
        migrations.AlterModelOptions(
            name="membership",
            options={"verbose_name": "member"},
        ),
        migrations.AlterModelOptions(
            name="subscription",
            options={"default_permissions": ("add",), "verbose_name": "outgoing webhook"},
        ),
        migrations.AlterModelOptions(
            name="webhook",
            options={"default_permissions": (), "verbose_name": "incoming webhook"},
        ),
        migrations.AddField(
            model_name="run",
            name="successor",
            field=models.UUIDField(help_text="The run that started it over.", null=True),
        ),
        migrations.AlterField(
            model_name="receipt",
            name="signal",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="receipts",
                to="automations.signal",
            ),
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(fields=["signal", "run"], name="automations_receipt_signal"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["owner"], name="automations_run_owner"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("status", "succeeded"), _negated=True),
                fields=["status", "flow"],
                name="automations_run_status",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("finished_at__isnull", False)), fields=["finished_at"], name="automations_run_ended"
            ),
        ),
        migrations.AddField(
            model_name="tally",
            name="flow",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="automations.flow"
            ),
        ),
        migrations.AddField(
            model_name="tally",
            name="owner",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.CreateModel(
            name="Overview",
            fields=[],
            options={
                "verbose_name_plural": "overview",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("automations.tally",),
        ),
        migrations.AddIndex(
            model_name="tally",
            index=models.Index(fields=["hour", "flow"], name="automations_tally_hour"),
        ),
    ]
