import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import automations.models.ids


class Migration(migrations.Migration):
    dependencies = [
        ("automations", "0013_earlier_records"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="approval",
            options={"default_permissions": (), "verbose_name": "approval", "verbose_name_plural": "approvals"},
        ),
        migrations.AlterModelOptions(
            name="auditentry",
            options={
                "default_permissions": ("view",),
                "verbose_name": "audit entry",
                "verbose_name_plural": "audit entries",
            },
        ),
        migrations.AlterModelOptions(
            name="flow",
            options={
                "permissions": [
                    ("run_flow", "Can run another's flow"),
                    ("emit_event", "Can emit events"),
                    ("send_signal", "Can send signals"),
                    ("send_email", "Can send email from flows"),
                ],
                "verbose_name": "flow",
                "verbose_name_plural": "flows",
            },
        ),
        migrations.AlterModelOptions(
            name="membership",
            options={"verbose_name": "member", "verbose_name_plural": "members"},
        ),
        migrations.AlterModelOptions(
            name="notification",
            options={
                "default_permissions": ("add",),
                "verbose_name": "notification",
                "verbose_name_plural": "notifications",
            },
        ),
        migrations.AlterModelOptions(
            name="organization",
            options={"verbose_name": "organization", "verbose_name_plural": "organizations"},
        ),
        migrations.AlterModelOptions(
            name="overview",
            options={"default_permissions": (), "verbose_name": "overview", "verbose_name_plural": "overview"},
        ),
        migrations.AlterModelOptions(
            name="pairing",
            options={
                "default_permissions": (),
                "verbose_name": "paired browser",
                "verbose_name_plural": "paired browsers",
            },
        ),
        migrations.AlterModelOptions(
            name="role",
            options={"verbose_name": "role", "verbose_name_plural": "roles"},
        ),
        migrations.AlterModelOptions(
            name="run",
            options={
                "default_permissions": ("view",),
                "permissions": [("view_run_data", "Can view the data of another's run")],
                "verbose_name": "run",
                "verbose_name_plural": "runs",
            },
        ),
        migrations.AlterModelOptions(
            name="secret",
            options={"default_permissions": ("change",), "verbose_name": "secret", "verbose_name_plural": "secrets"},
        ),
        migrations.AlterModelOptions(
            name="subscription",
            options={
                "default_permissions": ("add",),
                "verbose_name": "outgoing webhook",
                "verbose_name_plural": "outgoing webhooks",
            },
        ),
        migrations.AlterModelOptions(
            name="token",
            options={"verbose_name": "token", "verbose_name_plural": "tokens"},
        ),
        migrations.AlterModelOptions(
            name="webhook",
            options={
                "default_permissions": (),
                "verbose_name": "incoming webhook",
                "verbose_name_plural": "incoming webhooks",
            },
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="action",
            field=models.CharField(max_length=50, verbose_name="action"),
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="at",
            field=models.DateTimeField(auto_now_add=True, verbose_name="at"),
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="details",
            field=models.TextField(verbose_name="details"),
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="organization",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTOMATIONS_ORGANIZATION_MODEL,
                verbose_name="organization",
            ),
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="target",
            field=models.TextField(verbose_name="target"),
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="user",
            field=models.TextField(verbose_name="user"),
        ),
        migrations.AlterField(
            model_name="flow",
            name="enabled",
            field=models.BooleanField(default=True, verbose_name="enabled"),
        ),
        migrations.AlterField(
            model_name="flow",
            name="name",
            field=models.CharField(max_length=200, verbose_name="name"),
        ),
        migrations.AlterField(
            model_name="flow",
            name="organization",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTOMATIONS_ORGANIZATION_MODEL,
                verbose_name="organization",
            ),
        ),
        migrations.AlterField(
            model_name="flow",
            name="owner",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
                verbose_name="owner",
            ),
        ),
        migrations.AlterField(
            model_name="flow",
            name="updated_at",
            field=models.DateTimeField(auto_now=True, verbose_name="updated at"),
        ),
        migrations.AlterField(
            model_name="membership",
            name="is_service",
            field=models.BooleanField(
                default=False, editable=False, help_text="A user made to own flows.", verbose_name="is service"
            ),
        ),
        migrations.AlterField(
            model_name="membership",
            name="organization",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTOMATIONS_ORGANIZATION_MODEL,
                verbose_name="organization",
            ),
        ),
        migrations.AlterField(
            model_name="membership",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
                verbose_name="user",
            ),
        ),
        migrations.AlterField(
            model_name="notification",
            name="created_at",
            field=models.DateTimeField(auto_now_add=True, verbose_name="created at"),
        ),
        migrations.AlterField(
            model_name="notification",
            name="read_at",
            field=models.DateTimeField(null=True, verbose_name="read at"),
        ),
        migrations.AlterField(
            model_name="notification",
            name="sender",
            field=models.CharField(help_text="The flow that sent it.", max_length=200, verbose_name="sender"),
        ),
        migrations.AlterField(
            model_name="notification",
            name="text",
            field=models.TextField(blank=True, verbose_name="text"),
        ),
        migrations.AlterField(
            model_name="notification",
            name="title",
            field=models.CharField(max_length=200, verbose_name="title"),
        ),
        migrations.AlterField(
            model_name="organization",
            name="id",
            field=models.UUIDField(
                default=automations.models.ids.new_id,
                editable=False,
                primary_key=True,
                serialize=False,
                verbose_name="id",
            ),
        ),
        migrations.AlterField(
            model_name="organization",
            name="name",
            field=models.CharField(max_length=200, unique=True, verbose_name="name"),
        ),
        migrations.AlterField(
            model_name="pairing",
            name="name",
            field=models.CharField(max_length=100, verbose_name="name"),
        ),
        migrations.AlterField(
            model_name="pairing",
            name="organization",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTOMATIONS_ORGANIZATION_MODEL,
                verbose_name="organization",
            ),
        ),
        migrations.AlterField(
            model_name="role",
            name="name",
            field=models.CharField(max_length=100, verbose_name="name"),
        ),
        migrations.AlterField(
            model_name="role",
            name="organization",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTOMATIONS_ORGANIZATION_MODEL,
                verbose_name="organization",
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="origin",
            field=models.CharField(
                help_text="What started it, such as a webhook or an event's name.",
                max_length=220,
                verbose_name="origin",
            ),
        ),
        migrations.AlterField(
            model_name="secret",
            name="name",
            field=models.CharField(max_length=100, verbose_name="name"),
        ),
        migrations.AlterField(
            model_name="secret",
            name="organization",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTOMATIONS_ORGANIZATION_MODEL,
                verbose_name="organization",
            ),
        ),
        migrations.AlterField(
            model_name="secret",
            name="signing",
            field=models.BooleanField(
                default=False, help_text="Whether flows may sign any text with it.", verbose_name="signing"
            ),
        ),
        migrations.AlterField(
            model_name="token",
            name="expires_at",
            field=models.DateTimeField(verbose_name="expires at"),
        ),
        migrations.AlterField(
            model_name="token",
            name="read_only",
            field=models.BooleanField(default=False, verbose_name="read only"),
        ),
        migrations.AlterField(
            model_name="token",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
                verbose_name="user",
            ),
        ),
    ]
