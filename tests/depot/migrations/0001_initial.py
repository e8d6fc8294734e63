import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Item",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("name", models.TextField(default="")),
                ("stock", models.IntegerField(default=0)),
                ("secret", models.TextField(default="")),
                ("hidden", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Cell",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey("x", "y", blank=True, editable=False, primary_key=True, serialize=False),
                ),
                ("x", models.IntegerField()),
                ("y", models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Code",
            fields=[
                ("id", models.CharField(max_length=9, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Crate",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("name", models.TextField(blank=True)),
                ("stock", models.IntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Rate",
            fields=[
                ("id", models.DecimalField(decimal_places=2, max_digits=5, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Sample",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("text", models.TextField(db_column="odd ' name", default="")),
                ("ratio", models.FloatField(null=True)),
                ("price", models.DecimalField(decimal_places=3, default=0, max_digits=12)),
                ("big", models.BigIntegerField(null=True)),
                ("flag", models.BooleanField(null=True)),
                ("data", models.JSONField(null=True)),
                ("moment", models.DateTimeField(null=True)),
                ("day", models.DateField(null=True)),
                ("clock", models.TimeField(null=True)),
                ("span", models.DurationField(null=True)),
                ("address", models.GenericIPAddressField(null=True)),
                ("file", models.FileField(blank=True, upload_to="")),
            ],
        ),
        migrations.CreateModel(
            name="Slot",
            fields=[
                ("id", models.DateTimeField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Tag",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Book",
            fields=[
                (
                    "item_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="depot.item",
                    ),
                ),
                ("pages", models.IntegerField(default=0)),
            ],
            bases=("depot.item",),
        ),
        migrations.CreateModel(
            name="Folder",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("name", models.TextField(default="")),
                ("private", models.BooleanField(default=False)),
                ("rank", models.IntegerField(default=0)),
                (
                    "parent",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="depot.folder"),
                ),
            ],
            options={
                "ordering": ["-rank"],
            },
        ),
        migrations.AddField(
            model_name="item",
            name="label",
            field=models.ForeignKey(
                blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="depot.tag"
            ),
        ),
        migrations.AddField(
            model_name="item",
            name="tags",
            field=models.ManyToManyField(blank=True, to="depot.tag"),
        ),
    ]
