import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import automations_site.modules.data.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTOMATIONS_ORGANIZATION_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Model",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                (
                    "access",
                    models.JSONField(
                        blank=True, default=dict, validators=[automations_site.modules.data.models.validate_roles]
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        max_length=60,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[a-z](_?[a-z0-9])*\\Z", 'Use small letters, digits and single "_", as in first_name.'
                            )
                        ],
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTOMATIONS_ORGANIZATION_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": ("change",),
            },
        ),
        migrations.CreateModel(
            name="Field",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                (
                    "name",
                    models.CharField(
                        max_length=60,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[a-z](_?[a-z0-9])*\\Z", 'Use small letters, digits and single "_", as in first_name.'
                            )
                        ],
                    ),
                ),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("text", "text"),
                            ("number", "number"),
                            ("boolean", "boolean"),
                            ("date", "date"),
                            ("time", "time"),
                            ("choice", "choice"),
                        ],
                        max_length=10,
                    ),
                ),
                ("required", models.BooleanField(default=False)),
                (
                    "choices",
                    models.JSONField(
                        blank=True, default=list, validators=[automations_site.modules.data.models.validate_names]
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTOMATIONS_ORGANIZATION_MODEL,
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="fields", to="data.model"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Record",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                (
                    "access",
                    models.JSONField(
                        blank=True, default=dict, validators=[automations_site.modules.data.models.validate_roles]
                    ),
                ),
                ("stored", models.JSONField(blank=True, default=dict)),
                ("sortable", models.JSONField(blank=True, default=dict)),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="records", to="data.model"
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTOMATIONS_ORGANIZATION_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddConstraint(
            model_name="model",
            constraint=models.UniqueConstraint(
                fields=("organization", "name"), name="data_model_name", violation_error_message="That name is taken."
            ),
        ),
        migrations.AddConstraint(
            model_name="field",
            constraint=models.UniqueConstraint(
                fields=("model", "name"), name="data_field_name", violation_error_message="That name is taken."
            ),
        ),
    ]
